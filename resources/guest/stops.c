/* The native machine's breakpoints and watched memory. inspector/machine/native/stops.py sets them.

   A write is reported at the next instruction of the user's code, so a call of a library counts as one. */
#define _GNU_SOURCE
#include "native.h"
#include <sys/mman.h>
#include <sys/syscall.h>

enum { PAGE = 4096, BREAK = 0xCC, SINGLE_STEP = 0x100, PERF_TRAP = 6, AUTODISARM = 1 << 31 };
enum { COUNTERS = 4, RANGES = 4096, WIDEST_STORE = 64 };
enum { AT_BREAKPOINT, AFTER_WRITE };

/* On pages of its own, which watched memory never shares. */
EXPORTED struct __attribute__((aligned(PAGE))) {
  long (*report)(void);
  word cause;
  ucontext_t *context;
  const unsigned char *original; /* the user's code, without breakpoints */
  /* The processor's debug registers watch a few bytes. For more, their pages are protected. */
  long counter_count, counters[COUNTERS], counts[COUNTERS], range_count;
  struct range { unsigned char *start, *end; } ranges[RANGES];
  char is_written[RANGES]; /* by counter, or by range */
  /* The engine reads nothing below. */
  unsigned char *lifted; /* the breakpoint whose instruction is being stepped */
  struct range *compared;
  unsigned char before[WIDEST_STORE];
  long compared_bytes, is_open, has_written, awaits_user_code;
  struct sigaction on_fault;
} __inspector_stops;
#define stops __inspector_stops

static int is_users(greg_t address) { return address - control.user_code < control.user_code_size; }

static void protect(void *start, void *end, int rights) {
  word first = (word)start & -PAGE;
  raw_syscall(SYS_mprotect, first, (word)end - first, rights);
}

static void protect_code(int rights) {
  protect((void *)control.user_code, (void *)control.user_code + control.user_code_size, rights);
}

EXPORTED void __inspector_protect_watched(int is_protected) {
  for (struct range *range = stops.ranges; range < stops.ranges + stops.range_count; range++)
    protect(range->start, range->end, is_protected ? PROT_READ : PROT_READ | PROT_WRITE);
}

/* Watched pages may be new, or have new rights. */
void __inspector_after_mapping(void) { __inspector_protect_watched(!stops.awaits_user_code); }

/* Two reasons for one trap may come as one signal, so the counters tell, and not the signal. */
static void read_counters(void) {
  for (long i = 0; i < stops.counter_count; i++) {
    long before = stops.counts[i];
    raw_syscall(SYS_read, stops.counters[i], (long)&stops.counts[i], sizeof before);
    if (stops.counts[i] != before)
      stops.has_written = stops.is_written[i] = 1;
  }
}

static void report(word cause, ucontext_t *context) {
  stops.cause = cause, stops.context = context;
  __inspector_call_engine(stops.report);
}

static void after_write(ucontext_t *context, int by_guest) {
  greg_t *registers = context->uc_mcontext.gregs;
  word stack_pointer = registers[REG_RSP];
  if (by_guest && stack_pointer > control.thread->stub_stack_floor && stack_pointer <= control.thread->stub_stack_top)
    return; /* a probe clears stack that is not in use */
  if (by_guest && is_users(registers[REG_RIP]))
    return report(AFTER_WRITE, context);
  if (!stops.awaits_user_code) {
    __inspector_protect_watched(0);
    protect_code(PROT_READ | PROT_WRITE);
  }
  stops.awaits_user_code = 1;
}

static void after_step(greg_t *registers) {
  if (stops.lifted && (greg_t)stops.lifted != registers[REG_RIP]) /* a `rep` stays where it is */
    *stops.lifted = BREAK, stops.lifted = 0;
  if (!stops.lifted)
    registers[REG_EFL] &= ~SINGLE_STEP;
  for (; stops.compared_bytes; stops.compared_bytes--)
    if (stops.compared->start[stops.compared_bytes - 1] != stops.before[stops.compared_bytes - 1])
      stops.has_written = stops.is_written[stops.compared - stops.ranges] = 1;
  if (stops.is_open)
    __inspector_protect_watched(1);
  stops.is_open = 0;
}

/* Whether the trap is ours. */
static int on_trap(siginfo_t *info, ucontext_t *context, int by_guest) {
  greg_t *registers = context->uc_mcontext.gregs;
  unsigned char *place = (unsigned char *)registers[REG_RIP] - 1;
  if (info->si_code == SI_KERNEL && is_users((greg_t)place) && stops.original[(word)place - control.user_code] != BREAK) {
    registers[REG_RIP]--;
    report(AT_BREAKPOINT, context);
    if (*place == BREAK) {
      *place = stops.original[(word)place - control.user_code], stops.lifted = place;
      registers[REG_EFL] |= SINGLE_STEP;
    }
    return 1;
  }
  if (info->si_code != PERF_TRAP && !(registers[REG_EFL] & SINGLE_STEP))
    return 0;
  after_step(registers);
  read_counters();
  if (stops.has_written)
    stops.has_written = 0, after_write(context, by_guest);
  return 1;
}

static int on_protected(unsigned char *address, ucontext_t *context) {
  greg_t *registers = context->uc_mcontext.gregs;
  if (stops.awaits_user_code && is_users((greg_t)address)) {
    stops.awaits_user_code = 0;
    protect_code(PROT_READ | PROT_WRITE | PROT_EXEC);
    __inspector_protect_watched(1);
    report(AFTER_WRITE, context);
    return 1;
  }
  int is_ours = 0;
  for (struct range *range = stops.ranges; range < stops.ranges + stops.range_count; range++) {
    is_ours |= ((word)range->start & -PAGE) <= (word)address && (word)address <= (((word)range->end - 1) | (PAGE - 1));
    if (range->start <= address && address < range->end)
      stops.has_written = stops.is_written[range - stops.ranges] = 1;
    if (address < range->start && range->start < address + WIDEST_STORE) /* the store may reach into it */
      for (stops.compared = range, stops.compared_bytes = 0;
           stops.compared_bytes < WIDEST_STORE && range->start + stops.compared_bytes < range->end; stops.compared_bytes++)
        stops.before[stops.compared_bytes] = range->start[stops.compared_bytes];
  }
  if (is_ours) {
    protect(address, address + 1, PROT_READ | PROT_WRITE);
    stops.is_open = 1;
    registers[REG_EFL] |= SINGLE_STEP;
  }
  return is_ours;
}

static void on_signal(int signal, siginfo_t *info, void *context) {
  char by_guest = in_guest;
  in_guest = 0;
  int is_ours = signal == SIGTRAP ? on_trap(info, context, by_guest)
                                  : info->si_code == SEGV_ACCERR && on_protected(info->si_addr, context);
  in_guest = by_guest;
  if (!is_ours) {
    ((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~SINGLE_STEP;
    stops.on_fault.sa_sigaction(signal, info, context);
  }
}

EXPORTED void __inspector_attach_stops(void) {
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  stack_t stack;
  sigaltstack(0, &stack);
  stack.ss_flags = AUTODISARM; /* the handler leaves this stack for the engine's */
  sigaltstack(&stack, 0);
  sigaddset(&action.sa_mask, SIGVTALRM);
  sigaction(SIGTRAP, &action, 0);
  sigaction(SIGSEGV, &action, &stops.on_fault);
  protect_code(PROT_READ | PROT_WRITE | PROT_EXEC);
}
