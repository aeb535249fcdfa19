// Preloaded into an x86-64 program of one thread, it steps through it with the trap flag. At the end it
// writes to $DEPTHS, for each address that was called or jumped to, how deep the stack went from there.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

typedef unsigned long word;
enum { TRAP_FLAG = 0x100, LONGEST_INSTRUCTION = 15, SLOTS = 1 << 18 };
static struct { word entry, top, lowest; } frames[1 << 16];
static struct { word entry, depth; } depths[SLOTS];
static word count, last_ip, last_sp;

static void leave_frame(void) {
  word entry = frames[--count].entry, slot = entry % SLOTS, depth = frames[count].top + 8 - frames[count].lowest;
  while (depths[slot].entry && depths[slot].entry != entry) slot = (slot + 1) % SLOTS;
  depths[slot].entry = entry;
  if (depth > depths[slot].depth) depths[slot].depth = depth;
  if (count && frames[count].lowest < frames[count - 1].lowest) frames[count - 1].lowest = frames[count].lowest;
}

static int is_new_tail_call(word ip, word sp) {
  word at = count;
  for (; at && frames[at - 1].top == sp; at--)
    if (frames[at - 1].entry == ip) return 0;
  return at < count;
}

static void step(int signal, siginfo_t *details, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  word ip = registers[REG_RIP], sp = registers[REG_RSP];
  while (count && sp > frames[count - 1].top) leave_frame();
  int is_call = sp == last_sp - 8 && *(word *)sp - last_ip <= LONGEST_INSTRUCTION;
  if (is_call || (ip - last_ip > LONGEST_INSTRUCTION && sp == last_sp && is_new_tail_call(ip, sp)))
    frames[count].entry = ip, frames[count].top = frames[count].lowest = sp, count++;
  if (count && sp < frames[count - 1].lowest) frames[count - 1].lowest = sp;
  last_ip = ip, last_sp = sp;
}

__attribute__((constructor)) static void start(void) {
  static char room[1 << 17];
  sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof room}, 0);
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO | SA_ONSTACK}, 0);
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
}

__attribute__((destructor)) static void finish(void) {
  __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() & ~TRAP_FLAG);
  FILE *out = fopen(getenv("DEPTHS"), "w");
  Dl_info place;
  for (word slot = 0; slot < SLOTS; slot++)
    if (depths[slot].entry && dladdr((void *)depths[slot].entry, &place))
      fprintf(out, "%lu %lu %s\n", depths[slot].entry - (word)place.dli_fbase, depths[slot].depth, place.dli_fname);
  fclose(out);
}
