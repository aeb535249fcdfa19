/* What the code of inspector/passes/race_probes calls. */
#include "race_log.h"

enum { ENDLESS_LAPS = 10000 };

struct race_log __inspector_race_log;
static uint64_t ranged_accesses;

void __inspector_access(const void *address, uint32_t how, const char *name) {
  record(address, how, place(CALLER, name));
}

/* `count` accesses at equal steps, of which the last is at `last`. */
void __inspector_accesses(const char *first, const char *last, int64_t count, uint32_t how, const char *name) {
  ranged_accesses += count;
  record_range(first, how | RANGE, place(CALLER, name), count, count > 1 ? (last - first) / (count - 1) : 0);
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

/* Whether a loop may still afford to have its next iteration told apart from the others. */
static int affordable(int64_t *budget) {
  static int64_t *last_budget;
  static uint64_t paid;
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
