/* Logs faults, and serves the checks of inspector/passes/race_probes/unset.py. */
#include "integer_registers.h"
#include "race_log.h"

enum { SITES = 1 << 16, FILLS_OF_A_LARGE_VARIABLE = 256, LARGE_VARIABLE = 256 };

INLINE word hash_of(word key) { return key * 0x9E3779B97F4A7C15 >> 48; }

void __inspector_fault(word address, uint32_t fault, uint64_t where) {
  static uint8_t is_known[SITES];
  static word count;
  uint8_t *known = &is_known[hash_of(site_of(where) * 31 + fault)];
  if (*known || count == MOST_FAULTS) return;
  *known = 1, count++;
  append(address << 16 | fault << 8 | FAULT, where);
}

/* A generator with a lock. One thread may draw from it, as in `single`. */
void __inspector_draw(uint64_t where) {
  static struct { word where, interval, thread; } draws[SITES];
  __auto_type last = &draws[hash_of(where)];
  word interval = __inspector_filter_interval(), thread = control.thread->id;
  if (last->where == where && last->interval == interval && last->thread != thread)
    __inspector_fault(0, SHARED_GENERATOR, where), finish();
  last->where = where, last->interval = interval, last->thread = thread;
}

PROBE void __inspector_read_unset(const char *name) { __inspector_fault(0, UNSET, place(CALLER, name)); }

/* To fill a large array at every entry of its region could cost more than the region's work. */
void __inspector_fill_unset(uint32_t *variable, word size) {
  static uint16_t fills[SITES];
  uint16_t *count = &fills[hash_of((word)CALLER)];
  if (size > LARGE_VARIABLE && *count == FILLS_OF_A_LARGE_VARIABLE) return;
  *count += size > LARGE_VARIABLE;
  for (word index = 0; index < size / sizeof *variable; index++) variable[index] = UNSET_PATTERN;
}

END_OF_INTEGER_REGISTERS
