/* Notes where the program crashed, and then lets it die as it would have. */
#include "recorder.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { SIGNAL_STACK_BYTES = 1 << 16, MOST_FRAMES = 64 };

static void on_crash(int signal, siginfo_t *info, void *context) {
  mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
  uint64_t instruction = registers->gregs[REG_RIP], stack_pointer = registers->gregs[REG_RSP];
#elif defined(__aarch64__)
  uint64_t instruction = registers->pc, stack_pointer = registers->sp;
#else
  uint64_t instruction = 0, stack_pointer = 0;
#endif
  if (spool && self.prepared) {
    append((struct record){0, instruction, .depth = depth_of(stack_pointer), CRASH, signal});
    void *frames[MOST_FRAMES]; /* only now, since unwinding a damaged stack may crash again */
    int count = backtrace(frames, MOST_FRAMES), index = 0;
    while (index < count && (uintptr_t)frames[index++] != instruction)
      ;
    while (index < count)
      append((struct record){0, (uintptr_t)frames[index++], .kind = FRAME});
  }
  raise(signal);
}

void watch_for_crashes(void) {
  static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP};
  backtrace(&(void *){NULL}, 1); /* its first call loads a library, which a handler must not */
  struct sigaction ours = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  struct sigaction theirs;
  for (size_t index = 0; index < sizeof signals / sizeof *signals; index++)
    if (!sigaction(signals[index], NULL, &theirs) && theirs.sa_handler == SIG_DFL)
      sigaction(signals[index], &ours, NULL);
}

/* After a stack overflow the handler has no room on the thread's own stack. */
void add_signal_stack(void) {
  stack_t stack;
  if (sigaltstack(NULL, &stack) || !(stack.ss_flags & SS_DISABLE))
    return;
  void *memory = mmap(NULL, SIGNAL_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED)
    sigaltstack(&(stack_t){.ss_sp = self.signal_stack = memory, .ss_size = SIGNAL_STACK_BYTES}, NULL);
}

void remove_signal_stack(void) {
  if (self.signal_stack && !sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL))
    munmap(self.signal_stack, SIGNAL_STACK_BYTES);
  self.signal_stack = NULL;
}
