/* What the code of inspector/passes/race_probes/masks.py calls. */
#include "race_log.h"

/* `mask` has a bit for each element from `first` on. `how` is that of one element. */
void __inspector_masked(const char *first, uint64_t mask, uint32_t how, const char *name) {
  uint64_t where = place(CALLER, name), size = how >> 8;
  while (mask) {
    int lane = __builtin_ctzll(mask);
    uint64_t rest = mask & (mask + (1UL << lane)); /* without the lowest run of ones */
    int count = 64 - __builtin_clzll(mask ^ rest) - lane;
    record_access(first + lane * size, count * size << 8 | (how & WRITES), where);
    mask = rest;
  }
}
