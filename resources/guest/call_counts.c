/* Counts calls for mcount, __fentry__ and the entry hook, as a profiling C library does. */
#include "stub.h"

enum { ARC_BITS = 18 };

EXPORTED struct arc {
  word caller, callee, count;
} __inspector_arcs[1 << ARC_BITS];
EXPORTED word __inspector_arc_count, __inspector_lost_calls;

static uint32_t arc_numbers[2 << ARC_BITS];

PROBE void __inspector_count_call(word caller, word callee) {
  word slot = (caller * 31 + callee) * 0x9E3779B97F4A7C15 >> (63 - ARC_BITS);
  for (; arc_numbers[slot]; slot = (slot + 1) % (2 << ARC_BITS)) {
    struct arc *arc = __inspector_arcs + arc_numbers[slot] - 1;
    if (arc->caller == caller && arc->callee == callee) {
      arc->count++;
      return;
    }
  }
  if (__inspector_arc_count == 1 << ARC_BITS) {
    __inspector_lost_calls++;
    return;
  }
  __inspector_arcs[__inspector_arc_count] = (struct arc){caller, callee, 1};
  arc_numbers[slot] = ++__inspector_arc_count;
}
