/* What the code of inspector/passes/race_probes calls. */
#include "device.h"
#include "race_budgets.h"

enum { ENDLESS_LAPS = 10000, HOISTED_ACCESSES_IN_A_BATCH = 1 << 22 };
enum { LONG_RANGE = 1024 }; /* in bytes. To log it is cheaper than to filter it */
enum { MOST_LISTED_LOOPS = 1024, PASSES = 1 << 18 };

struct probe_log race_log;
uint32_t __inspector_resting_mark;
static uint64_t hoisted_accesses;

void __real___inspector_turn(void);

/* Logs which thread the next probes belong to. */
void __wrap___inspector_turn(void) {
  static uint64_t running, last_switch;
  if (!race_log.used) last_switch = 0;
  if (control.thread->id != running) {
    running = control.thread->id;
    if (last_switch && race_log.used == last_switch) race_log.used--; /* that thread wrote nothing */
    append(running << 16 | SWITCH, control.start);
    last_switch = race_log.used;
  }
  __inspector_resting_mark = ~running;
  __inspector_resume_calls();
  race_log.closed = race_log.used; /* the runtime may have taken a step */
  __inspector_filter_turn();
  IF_DEVICE(turn);
  __real___inspector_turn();
  __inspector_suspend_calls();
  end_stretch();
  __inspector_filter_turn_end();
}

void __inspector_access(const void *address, uint32_t how, const char *name) {
  record_access(address, how & ~UNALIGNED, place(CALLER, name));
}

void __inspector_atomic(const void *address, uint32_t how, const char *name) {
  record_atomic(address, how, place(CALLER, name));
}

static __attribute__((noinline)) void log_range(word first, int64_t stride, word count, uint32_t how, word where) {
  static uint64_t logged;
  uint64_t size = how >> 8, earlier = logged;
  hoisted_accesses += count;
  if (stride < 0) first += (count - 1) * stride, stride = -stride;
  word span = (count - 1) * stride + size;
  check_fences(first, span, stride, how, where);
  if (stride <= size && span >= LONG_RANGE) log_calls(), __inspector_note_logged(&first, 1, span, how);
  else if (stride <= 1 << LINE_BITS ? !needs_log(first, span, how, where)
                                    : !__inspector_admit_spaced(first, stride, count, size, how, site_of(where)))
    return;
  add_strided(first, stride, count, how, where);
  logged += count;
  /* Few probes can hold much work, on which the detector should start while the program goes on. */
  (earlier ^ logged) >= HOISTED_ACCESSES_IN_A_BATCH ? drain() : finish();
}

void __inspector_accesses(uintptr_t first, int64_t stride, uint64_t count, uint32_t how, const char *name) {
  if (count && !is_unlogged(first)) log_range(first, stride, count, how, place(CALLER, name));
}

void __inspector_bytes(const void *address, uint64_t size, uint32_t kind, const char *name) {
  record_bytes(address, size, kind, place(CALLER, name));
}

void __inspector_note(const void *address, uint32_t how, uint64_t tail) {
  if (how == SIMD_END) __inspector_filter_lanes(0);
  record(address, how, tail);
}

void __inspector_identify(void) { record(NULL, IDENTIFY, 0); }

void __inspector_loaded_library(void), *__real_dlopen(const char *name, int flags);

void *__wrap_dlopen(const char *name, int flags) {
  void *library = __real_dlopen(name, flags);
  if (library) __inspector_loaded_library();
  return library;
}

void __inspector_endless(void);

/* At the head of a loop that has no way out. */
void __inspector_lap(void) {
  static uint64_t laps;
  if (++laps % ENDLESS_LAPS == 0) __attribute__((musttail)) return __inspector_endless();
}

int64_t __inspector_spare_iterations; /* for any loop whose own budget is spent */

struct { word count, places[MOST_LISTED_LOOPS]; } __inspector_repeated_loops;

/* A loop and a thread that has been through it. To forget one only costs time. */
static word passes[PASSES];

INLINE word own_key(const struct budget *budget) { return (word)budget << 16 ^ control.thread->id; }
INLINE word *pass_of(word key) { return &passes[key * 0x9E3779B97F4A7C15 >> 40 & (PASSES - 1)]; }

int __inspector_is_affordable(struct budget *budget, const void *loop) {
  static struct budget *last_budget;
  static uint64_t paid;
  if (*pass_of(own_key(budget)) != own_key(budget)) return budget->first_of = control.thread->id + 1, 1;
  uint64_t work = budget == last_budget ? (hoisted_accesses - paid) / 64 : 0;
  last_budget = budget;
  paid = hoisted_accesses;
  int64_t *left = budget->later > 0 ? &budget->later : &__inspector_spare_iterations;
  if (*left > 0) return *left -= 1 + work, 1;
  if (!budget->is_listed && __inspector_repeated_loops.count < MOST_LISTED_LOOPS)
    __inspector_repeated_loops.places[__inspector_repeated_loops.count++] = (word)loop;
  budget->is_listed = 1;
  return 0;
}

void __inspector_leave_loop(struct budget *budget, uint32_t kind) {
  *pass_of(own_key(budget)) = own_key(budget);
  budget->first_of = 0;
  __inspector_note(NULL, kind, 0);
}

int __inspector_iteration(struct budget *budget) {
  int apart = affordable(budget, CALLER);
  record(NULL, apart ? ITERATION : ITERATIONS_END, 0);
  return apart;
}

int __inspector_simd_lane(struct budget *budget, uint64_t safelen) {
  int apart = affordable(budget, CALLER);
  const char *callers_frame = (char *)__builtin_frame_address(0) + 2 * sizeof(void *);
  __inspector_filter_lanes(apart);
  record(callers_frame, apart ? SIMD_LANE : SIMD_END, safelen);
  return apart;
}
