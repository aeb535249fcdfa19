/* The native machine inside the engine's process: thread-local storage, and signals that become traps. */
#define _GNU_SOURCE
#include "native.h"
#include <asm/prctl.h>
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

void *__tls_get_addr(word *);

#pragma GCC visibility push(hidden)
extern char __ehdr_start[], __inspector_text_unprobed[], __inspector_text_end[];
void __inspector_preempt_unprobed(void);
__attribute__((weak)) int __inspector_is_in_host(void);
word __inspector_interrupted_at, __inspector_stack_bottom, __inspector_stack_top;
int64_t __inspector_ticks;
word __inspector_spills[2]; /* for the registers that a function's probe borrows */

enum { PAGE = 4096, PATIENT_TIMER_TICKS = 500, PATCHED_PAGES = 16 };
enum { LENDER_STACK = 4 << 20 }; /* static TLS comes out of it */
enum { STARTING, PARKED, RELEASED };

volatile char in_guest;
greg_t *volatile __inspector_calling;
gregset_t __inspector_last_registers;
static void *engine_tls;
static word engine_sp;
static int stop_signal;
static volatile word turns;
static int has_wrfsbase;
static pthread_mutex_t *loader_lock;
static int (*lock)(pthread_mutex_t *), (*unlock)(pthread_mutex_t *);
static struct sigaction earlier_actions[NSIG];
static char signal_stack[1 << 17] __attribute__((aligned(16)));

static void use_tls(void *tls) {
  if (has_wrfsbase)
    __asm__ volatile("wrfsbase %0" : : "r"(tls) : "memory");
  else
    raw_syscall(SYS_arch_prctl, ARCH_SET_FS, (long)tls, 0);
}

void __inspector_use_tls(void *tls) { use_tls(tls); }

static void await_change(_Atomic int *state, int from) {
  while (*state == from)
    raw_syscall(SYS_futex, (long)state, FUTEX_WAIT_PRIVATE, from);
}

static void announce(_Atomic int *state, int value) {
  *state = value;
  raw_syscall(SYS_futex, (long)state, FUTEX_WAKE_PRIVATE, 1);
}

static int note_tls_block(struct dl_phdr_info *module, size_t size, void *thread) {
  for (int i = 0; i < module->dlpi_phnum && module->dlpi_addr == (word)__ehdr_start; i++)
    if (module->dlpi_phdr[i].p_type == PT_TLS) /* asking for the block allocates it, off the guest's stack */
      ((struct thread *)thread)->tls_block = (word)__tls_get_addr((word[]){module->dlpi_tls_modid, 0});
  return 0;
}

__attribute__((noinline)) static void note_tls(struct thread *thread) {
  thread->errno_address = (word)&errno;
  dl_iterate_phdr(note_tls_block, thread);
}

/* A real thread that does nothing lends its errno, thread_local data, exception state and malloc cache. */
static void *lend_tls(void *borrower) {
  struct thread *thread = borrower;
  note_tls(thread);
  announce(&thread->lender, PARKED);
  await_change(&thread->lender, PARKED);
  return (void *)raw_syscall(SYS_exit, 0, 0, 0); /* returning would run the guest's destructors here */
}

/* These names are entries of the runtime, so the C library's functions must be looked up. */
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* For the threads that libraries start by themselves. Without it, static TLS could take all their stack. */
static void enlarge_default_stack(void) {
  pthread_attr_t attributes;
  size_t size;
  REAL(pthread_getattr_default_np)(&attributes);
  REAL(pthread_attr_getstacksize)(&attributes, &size);
  REAL(pthread_attr_setstacksize)(&attributes, size + LENDER_STACK);
  REAL(pthread_setattr_default_np)(&attributes);
}

EXPORTED int __inspector_adopt(struct thread *thread) {
  sigset_t all, before;
  pthread_attr_t attributes;
  REAL(pthread_attr_init)(&attributes);
  REAL(pthread_attr_setstacksize)(&attributes, LENDER_STACK);
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  int failed = REAL(pthread_create)((pthread_t *)&thread->tls, &attributes, lend_tls, thread);
  sigprocmask(SIG_SETMASK, &before, 0);
  if (!failed)
    await_change(&thread->lender, STARTING);
  return failed;
}

/* From a host's thread, which waits meanwhile. */
EXPORTED void __inspector_borrow(struct thread *thread, void *tls) {
  void *own;
  __asm__ volatile("movq %%fs:0, %0" : "=r"(own));
  use_tls(thread->tls = tls);
  note_tls(thread);
  use_tls(own);
}

EXPORTED void __inspector_release(struct thread *thread) {
  announce(&thread->lender, RELEASED);
  REAL(pthread_join)((pthread_t)thread->tls, 0);
}

/* A guest thread calls this as it ends. */
EXPORTED void __inspector_destroy_thread_locals(void) {
  void (*destroy)(void) = dlsym(RTLD_DEFAULT, "__call_tls_dtors");
  if (destroy)
    destroy();
}

/* A library's constructor runs under the loader's lock, and may crash, exit or call back. The engine needs that lock too. */
static void yield_loader(struct thread *thread) {
  while (loader_lock->__data.__owner && !unlock(loader_lock))
    thread->loader_depth++;
}

static void reclaim_loader(struct thread *thread) {
  for (; thread->loader_depth; thread->loader_depth--)
    lock(loader_lock);
}

EXPORTED void __inspector_resume(void) {
  __asm__ volatile("movq %%fs:0, %0; movq %%rsp, %1" : "=r"(engine_tls), "=r"(engine_sp));
  if (control.signal) { /* the engine met a bad address of the guest's; see on_fault */
    control.trap = SIGNALLED;
    return;
  }
  turns++;
  __inspector_note_stack(control.thread);
  use_tls(control.thread->tls);
  reclaim_loader(control.thread);
  in_guest = 1;
  __inspector_turn();
  in_guest = 0;
  yield_loader(control.thread);
  use_tls(engine_tls);
}

/* From a signal's handler. Python needs its own thread-local storage, and its own stack below the turn's frames. */
long __inspector_call_engine(long (*function)(void)) {
  long result;
  use_tls(engine_tls);
  __asm__ volatile("xchg %%rsp, %%rbx; call *%%rax; mov %%rbx, %%rsp"
                   : "=a"(result), "+b"((word){(engine_sp - PAGE) & -16})
                   : "0"(function)
                   : "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "memory", "cc");
  use_tls(control.thread->tls);
  return result;
}

static int on_guest_stack(greg_t *registers) {
  word stack_pointer = registers[REG_RSP];
  return stack_pointer > control.thread->stub_stack_top && stack_pointer <= control.thread->stack_top;
}

/* Ends the thread's turn for good, once the handler has returned. */
static void abandon(int signal, int is_fault, word address, greg_t *registers) {
  for (int i = 0; i < NGREG; i++)
    __inspector_last_registers[i] = registers[i];
  control.signal = signal;
  control.fault_address = address;
  if (on_guest_stack(registers))
    __inspector_guest_sp = registers[REG_RSP];
  /* A stop may come in the middle of a probe, so it leaves the shadow stack alone. */
  registers[REG_RDI] = is_fault ? registers[REG_RIP] : SIGNALLED;
  registers[REG_RSI] = 0;
  registers[REG_RSP] = control.thread->stub_stack_floor - 8;
  registers[REG_RIP] = is_fault ? (greg_t)__inspector_abandon : (greg_t)__inspector_yield;
  registers[REG_EFL] &= ~0x400; /* the direction flag */
  in_guest = 0;
}

void __inspector_stop_guest(greg_t *registers) { abandon(stop_signal, 0, 0, registers); }

static void on_fault(int number, siginfo_t *info, void *context) {
  static int patched;
  if (__inspector_is_in_host && __inspector_is_in_host()) {
    sigaction(number, &earlier_actions[number], 0);
    return (void)raise(number);
  }
  if (in_guest)
    return abandon(number, 1, (word)info->si_addr, ((ucontext_t *)context)->uc_mcontext.gregs);
  /* The runtime followed a wild pointer. A blank page lets it finish; the next turn reports the crash. */
  void *page = (void *)((word)info->si_addr & -PAGE);
  if (number == SIGSEGV && info->si_code > 0 && page && patched++ < PATCHED_PAGES &&
      mmap(page, PAGE, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == page) {
    control.signal = number;
    control.fault_address = (word)info->si_addr;
    return;
  }
  signal(number, SIG_DFL);
  raise(number);
}

static void on_stop(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  if (__inspector_calling && on_guest_stack(__inspector_calling)) { /* it waits for input, say */
    registers[REG_RSP] = __inspector_calling[REG_RSP];
    __inspector_calling = 0;
    return abandon(number, 0, 0, registers);
  }
  /* On the stub's own stack the rows may be half written. The engine's parent asks again. */
  if (in_guest && on_guest_stack(registers))
    abandon(number, 0, 0, registers);
}

/* Object files have no probes. Preempt them only when they spin, or have run for seconds, so that runs repeat. */
static void on_timer(int number, siginfo_t *info, void *context) {
  static word turn, age, hashes[8];
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  char *place = (char *)registers[REG_RIP];
  word hash = 0, repeated = 0;
  if (!in_guest || place < __inspector_text_unprobed || place >= __inspector_text_end || !on_guest_stack(registers))
    return;
  if (turn != turns)
    turn = turns, age = 0;
  for (int i = 0; i < REG_RIP; i++)
    hash = hash * 1000003 + registers[i];
  for (word i = 0; i < 8 && i < age; i++)
    repeated |= hashes[i] == hash;
  hashes[age++ % 8] = hash;
  if (repeated || age > PATIENT_TIMER_TICKS) {
    set_ticks_left(-1);
    __inspector_interrupted_at = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)__inspector_preempt_unprobed;
  }
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *)) {
  struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
  sigfillset(&action.sa_mask);
  sigaction(number, &action, &earlier_actions[number]);
}

EXPORTED void __inspector_attach(int stop, pthread_mutex_t *loaders) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  loader_lock = loaders, lock = REAL(pthread_mutex_lock), unlock = REAL(pthread_mutex_unlock);
  has_wrfsbase = getauxval(AT_HWCAP2) & 2;
  sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, 0);
  for (unsigned i = 0; i < sizeof faults / sizeof *faults; i++)
    handle(faults[i], on_fault);
  handle(stop_signal = stop, on_stop);
  enlarge_default_stack();
  handle(SIGVTALRM, on_timer);
}
