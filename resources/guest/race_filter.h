/* Keeps out of the log what is very unlikely to race: reads of lines that nobody writes between two barriers, and a
   thread's use of its own stack. If a guess turns out wrong, that is a doubt, and the program is run again.
   inspector/races/filter.py is the engine's side, and docs/architecture.md tells how the parts fit. */
#pragma once
#include "stub.h"

#pragma GCC visibility push(hidden)
/* A byte for each line, modulo 4 GiB. Reads of a line whose gate is not 0 need no log. */
extern uint8_t __inspector_gates[];
/* No access in this range needs one. Outside parallel regions it is all of memory. */
extern struct { word low, size; } __inspector_unlogged;

enum admission { SKIP, LOG, LOG_ALWAYS };

/* Notes an access, and says whether it must be logged. `site` stands for its code and its call stack. */
enum admission __inspector_admit(word address, word size, uint32_t kind, word site);
enum admission __inspector_admit_spaced(word first, word stride, word count, word size, uint32_t kind, word site);
/* For accesses that are logged in any case. */
void __inspector_note_logged(const word *addresses, word count, word size, uint32_t kind);
/* A heap block begins, or ends. */
void __inspector_filter_edges(word block, word size, int begins);

word __inspector_filter_interval(void);
int __inspector_is_on_stack(word address);

void __inspector_filter_turn(void);
void __inspector_filter_turn_end(void);
/* Lanes can race on the thread's own variables, and outside regions too. */
void __inspector_filter_lanes(int are_apart);
/* 1 as a sample begins, and -1 as it ends. */
void __inspector_filter_sample(int change);
#pragma GCC visibility pop

INLINE uint32_t line_of(word address) { return (uint32_t)address >> LINE_BITS; }
INLINE int is_unlogged(word address) { return address - __inspector_unlogged.low < __inspector_unlogged.size; }

/* Whether the reads of these bytes need no log. */
INLINE int are_quiet(word address, word size) {
  for (word end = address + size; address < end; address = (address | ((1 << LINE_BITS) - 1)) + 1)
    if (!__inspector_gates[line_of(address)]) return 0;
  return 1;
}
