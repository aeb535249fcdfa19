/* What the code of inspector/passes/race_probes calls. */
#include "race_log.h"

enum { ENDLESS_LAPS = 10000, RANGED_ACCESSES_IN_A_BATCH = 1 << 22 };

struct probe_log race_log;
static uint64_t ranged_accesses;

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
  race_log.closed = race_log.used; /* the runtime may have taken a step */
  __real___inspector_turn();
}

void __inspector_access(const void *address, uint32_t how, const char *name) {
  record_access(address, how, place(CALLER, name));
}

void __inspector_atomic(const void *address, uint32_t how, const char *name) {
  record_atomic(address, how, place(CALLER, name));
}

/* `count` accesses at equal steps, of which the last is at `last`. */
void __inspector_accesses(const char *first, const char *last, int64_t count, uint32_t how, const char *name) {
  int64_t size = how >> 8, span = last - first;
  uint64_t where = place(CALLER, name), earlier = ranged_accesses;
  ranged_accesses += count;
  /* Few probes can hold much work, on which the detector should start while the program goes on. */
  int is_due = earlier / RANGED_ACCESSES_IN_A_BATCH != ranged_accesses / RANGED_ACCESSES_IN_A_BATCH;
  if (span == (count - 1) * size)
    record_bytes(first, span + size, how & WRITES, where);
  else
    record_range(first, how | RANGE, where, count, span / (count - 1));
  if (is_due) drain();
}

void __inspector_listed(const uintptr_t *addresses, uint64_t count, uint32_t how, const char *name) {
  uint64_t where = place(CALLER, name), size = how >> 8, used = race_log.used;
  for (const uintptr_t *end = addresses + count; addresses < end;) {
    uintptr_t start = *addresses++, length = size;
    for (uint64_t offset; addresses < end && (offset = *addresses - start) <= length; addresses++) {
      if (offset + size > LONGEST_ACCESS) break;
      length = offset + size > length ? offset + size : length;
    }
    race_log.probes[used++] = (struct probe){start << 16 | length << 8 | (how & WRITES), where};
  }
  __atomic_signal_fence(__ATOMIC_RELEASE);
  race_log.used = used;
  finish();
}

void __inspector_bytes(const void *address, uint64_t size, uint32_t kind, const char *name) {
  record_bytes(address, size, kind, place(CALLER, name));
}

void __inspector_note(const void *address, uint32_t how, uint64_t tail) { record(address, how, tail); }

void __inspector_identify(void) { record(NULL, IDENTIFY, 0); }

void __inspector_endless(void);

/* At the head of a loop that has no way out. */
void __inspector_lap(void) {
  static uint64_t laps;
  if (++laps % ENDLESS_LAPS == 0) __attribute__((musttail)) return __inspector_endless();
}

int64_t __inspector_spare_iterations; /* for any loop whose own budget is spent */

/* Whether a loop may still afford to have its next iteration told apart from the others. */
static int affordable(int64_t *budget) {
  static int64_t *last_budget;
  static uint64_t paid;
  if (*budget <= 0) budget = &__inspector_spare_iterations;
  if (*budget <= 0) return 0;
  *budget -= 1 + (budget == last_budget ? (ranged_accesses - paid) / 64 : 0);
  last_budget = budget;
  paid = ranged_accesses;
  return 1;
}

int __inspector_iteration(int64_t *budget) {
  int apart = affordable(budget);
  record(NULL, apart ? ITERATION : ITERATIONS_END, 0);
  return apart;
}

int __inspector_lane(int64_t *budget, uint64_t safelen) {
  int apart = affordable(budget);
  const char *callers_frame = (char *)__builtin_frame_address(0) + 2 * sizeof(void *);
  record(callers_frame, apart ? LANE : LANES_END, safelen);
  return apart;
}
