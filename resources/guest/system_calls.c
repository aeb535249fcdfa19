/* Shows the native guest's system calls to the journal (inspector/machine/journal.py), by Linux's syscall user
   dispatch. Unlike a seccomp filter it holds for one thread, is not inherited, and can be turned off. */
#define _GNU_SOURCE
#include "native.h"
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SET_DISPATCH = 59, AUTODISARM = 1 << 31, SYSCALL_BYTES = 2, RESTORER_BYTES = 16, KNOWN_CALLS = 512 };
enum { PAGE = 4096, SIGNALS = 64 };

struct kernel_action { word handler, flags, restorer, mask; };

/* inspector/machine/native/system_calls.py mirrors it. */
EXPORTED struct dispatch {
  long (*journal)(void); /* notes the call or gives its result, and says whether the journal goes on */
  long is_replay, calls_left;
  long is_refused, number, arguments[6], result;
  word next_mapping; /* if it is not 0, memory is mapped from here up, and so at the same addresses each time */
  word kept_signals; /* a bit for each that the program may not handle */
  char is_journalled[KNOWN_CALLS];
} __inspector_dispatch;
#define dispatch __inspector_dispatch

static long make(long number, const long *arguments) {
  register long fourth __asm__("r10") = arguments[3], fifth __asm__("r8") = arguments[4];
  register long sixth __asm__("r9") = arguments[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                   : "rcx", "r11", "memory");
  return number;
}

/* Whether it neither changes nor learns anything outside this process, so that every run can make it. */
static int is_internal(long number, const long *arguments) {
  const struct kernel_action *action = (void *)arguments[1];
  switch (number) {
  case SYS_mmap:
    return arguments[3] & MAP_ANONYMOUS;
  case SYS_rt_sigaction: /* a handler that blocked SIGSYS would die of its first system call */
    return arguments[0] == SIGSYS || !(action && action->mask >> (SIGSYS - 1) & 1);
  case SYS_munmap: case SYS_mprotect: case SYS_mremap: case SYS_madvise: case SYS_brk:
  case SYS_futex: case SYS_sched_yield: case SYS_mbind:
    return 1;
  }
  return 0;
}

/* While the loader brings in an OMPT tool, this is its code. It only reads and maps, which every run does afresh. */
__attribute__((visibility("hidden"))) word __inspector_loader_start, __inspector_loader_size;

/* SIGSYS is ours until the journal ends, but every Fortran program sets a handler for it. */
static struct kernel_action programs_action;

static long exchange_action(const long *arguments) {
  struct kernel_action before = programs_action;
  if (arguments[1]) programs_action = *(struct kernel_action *)arguments[1];
  if (arguments[2]) *(struct kernel_action *)arguments[2] = before;
  return 0;
}

static long make_internal(long number, long *arguments) {
  if (number == SYS_rt_sigaction && arguments[0] == SIGSYS)
    return exchange_action(arguments);
  if (number == SYS_rt_sigaction && (word)arguments[0] < SIGNALS && dispatch.kept_signals >> arguments[0] & 1)
    arguments[1] = 0;
  int moves = number == SYS_mremap && arguments[3] == MREMAP_MAYMOVE;
  if (!dispatch.next_mapping || !(moves || (number == SYS_mmap && !arguments[0])))
    return make(number, arguments);
  long place = make(SYS_mmap, (long[6]){dispatch.next_mapping, arguments[moves ? 2 : 1], moves ? 0 : arguments[2],
                                        moves ? MAP_PRIVATE | MAP_ANONYMOUS : arguments[3], arguments[4], moves ? 0 : arguments[5]});
  if (place < 0)
    return place;
  dispatch.next_mapping += (arguments[moves ? 2 : 1] + 2 * PAGE - 1) & -PAGE;
  arguments[3] |= MREMAP_FIXED, arguments[4] = place;
  return moves ? make(number, arguments) : place;
}

__attribute__((weak, visibility("hidden"))) void __inspector_after_mapping(void) {} /* see stops.c */

static void on_system_call(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  static const int homes[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
  long number = dispatch.number = info->si_syscall, *arguments = dispatch.arguments;
  in_guest = 0;
  for (int i = 0; i < 6; i++)
    arguments[i] = registers[homes[i]];
  int is_made_always = is_internal(number, arguments) || registers[REG_RIP] - __inspector_loader_start < __inspector_loader_size;
  int is_printing = (number == SYS_write || number == SYS_writev) && (arguments[0] == 1 || arguments[0] == 2);
  int is_known = is_made_always || ((word)number < KNOWN_CALLS && dispatch.is_journalled[number]);
  dispatch.is_refused = !is_known || (!dispatch.is_replay && --dispatch.calls_left < 0);
  if (!dispatch.is_refused && (is_made_always || !dispatch.is_replay)) {
    __inspector_calling = registers;
    dispatch.result = is_made_always ? make_internal(number, arguments) : make(number, arguments);
    __inspector_calling = 0;
    if (is_made_always)
      __inspector_after_mapping();
  }
  int needs_journal = dispatch.is_refused || !(is_made_always || (is_printing && !dispatch.is_replay));
  int goes_on = !needs_journal || __inspector_call_engine(dispatch.journal) == 1;
  if (dispatch.is_replay && !goes_on)
    return __inspector_stop_guest(registers);
  if (!goes_on) {
    make(SYS_prctl, (long[6]){SET_DISPATCH, 0});
    make(SYS_rt_sigaction, (long[6]){SIGSYS, (long)&programs_action, 0, sizeof programs_action.mask});
  }
  if (dispatch.is_refused) /* the program makes it by itself, as it does all later ones */
    registers[REG_RIP] -= SYSCALL_BYTES;
  else
    registers[REG_RAX] = dispatch.result;
  in_guest = 1;
}

/* Gives 0, or an error number below that. */
EXPORTED long __inspector_begin_dispatch(void) {
  struct sigaction action = {.sa_sigaction = on_system_call, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigset_t ours;
  stack_t stack;
  sigaltstack(0, &stack);
  stack.ss_flags = AUTODISARM; /* the handler leaves this stack for the engine's */
  sigaltstack(&stack, 0);
  sigaddset(&action.sa_mask, SIGVTALRM);
  sigaction(SIGSYS, &action, 0);
  sigaction(SIGSYS, 0, &action);
  sigemptyset(&ours);
  sigaddset(&ours, SIGSYS);
  sigprocmask(SIG_UNBLOCK, &ours, 0);
  /* Only the C library's return from a handler is let through. */
  return make(SYS_prctl, (long[6]){SET_DISPATCH, 1, (long)action.sa_restorer, RESTORER_BYTES, (long)&in_guest});
}
