/* Faults that the guest sees by itself. Each goes into the log, where the detector gives it a stack and a block. */
#pragma once
#include "stub.h"

enum { FENCE_PAGE_BITS = 12 };

#pragma GCC visibility push(hidden)
/* race_faults.c. `fault` is a `Fault` of probe_codes.py, with its flags. It is logged once for each site. */
void __inspector_fault(word address, uint32_t fault, uint64_t where);
void __inspector_draw(uint64_t where);

/* race_fences.c. A fence is bytes of the heap that no access may touch. */
extern uint8_t __inspector_fenced_pages[];
void __inspector_fence_block(word block, word size, word red_zone);
void __inspector_fence_freed(word block, word usable);
void __inspector_remove_fences(word block, word usable);
int __inspector_starts_block(word address);
word __inspector_block_below(word address); /* the nearest start, or 0 */
void __inspector_check_fences(word first, word span, word stride, uint32_t how, uint64_t where);

/* race_heap.c */
extern const void *__inspector_heap_caller; /* the program's call for which a library next allocates or frees */
int __inspector_is_freed(word address);
#pragma GCC visibility pop

INLINE uint8_t *fenced_page(word address) { return &__inspector_fenced_pages[(uint32_t)address >> FENCE_PAGE_BITS]; }

/* Of one access, or of those with this `stride` that a loop makes in one array. */
INLINE void check_fences(word first, word span, word stride, uint32_t how, uint64_t where) {
  if (*fenced_page(first) | *fenced_page(first + span - 1) | span >> FENCE_PAGE_BITS)
    __inspector_check_fences(first, span, stride, how, where);
}
