/* The log of probes that the race detector drains. inspector/races/records.py describes the records,
   and their codes are macros from inspector/machine/probe_codes.py.
   Guest threads are never preempted in our own code, so the log needs no lock. */
#pragma once
#include <stddef.h>

#include "race_faults.h"
#include "race_filter.h"

enum { OPEN_PROBES = 1 << 12 };

#pragma GCC visibility push(hidden)
struct probe { uint64_t head, tail; };
extern struct probe_log {
  uint64_t used;
  uint64_t closed; /* probes before this one may no longer grow, since more than accesses came after them */
  struct probe probes[PROBE_CAPACITY];
  struct context {
    uint32_t stack;    /* a hash of the calls that led here */
    uint32_t function; /* see race_calls.c */
  } context;
  uint64_t lists, stretch; /* see race_gates.c */
  struct latest { uint32_t index, stack; } latest[OPEN_PROBES]; /* the last probe, by code and stack */
} __inspector_race_log;
#define race_log __inspector_race_log
extern const char __inspector_text_begin[], __inspector_text_end[];
void __inspector_access(const void *address, uint32_t how, const char *name);
void __inspector_close_lists(void);

/* race_calls.c */
struct call { word stack_pointer; const char *caller, *function; /* the last is any address in it */ };
extern struct call __inspector_calls[], *__inspector_next_call, *__inspector_unlogged_call;
void __inspector_log_calls(void), __inspector_end_calls(struct call *call);
void __inspector_resume_calls(void), __inspector_suspend_calls(void);
#pragma GCC visibility pop

#define CALLER __builtin_return_address(0)

INLINE int is_users(const void *code) {
  return (const char *)code >= __inspector_text_begin && (const char *)code <= __inspector_text_end;
}

INLINE uint64_t place(const void *code, const char *name) {
  uintptr_t anchor = (uintptr_t)__inspector_access;
  return ((uintptr_t)code - anchor) << 32 | (name ? (uint32_t)((uintptr_t)name - anchor) : 0);
}

INLINE uint64_t call_place(const void *caller) { return is_users(caller) ? place(caller, NULL) : 0; }

/* Before anything is logged, or the context is used. */
INLINE void log_calls(void) {
  if (__inspector_next_call != __inspector_unlogged_call) __inspector_log_calls();
}

INLINE void append(uint64_t head, uint64_t tail) {
  uint64_t used = race_log.used;
  race_log.probes[used] = (struct probe){head, tail};
  race_log.used = used + 1;
}

/* A spinning thread is known by its unchanging registers and stack: neither may hold the log's position. */
INLINE void clear_registers(void) {
#ifdef __x86_64__
  __asm__ volatile("" ::"a"(0L), "c"(0L), "d"(0L), "S"(0L), "D"(0L) : "memory");
  __asm__ volatile("xor %%r8d, %%r8d; xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d" ::
                       : "r8", "r9", "r10", "r11", "cc");
#else
  __asm__ volatile("lghi %%r0, 0; lghi %%r1, 0; lghi %%r2, 0; lghi %%r3, 0; lghi %%r4, 0; lghi %%r5, 0" ::
                       : "r0", "r1", "r2", "r3", "r4", "r5", "memory");
#endif
}

/* The engine empties the log, and the same turn goes on. Probes jump here, and so need no frame. */
static __attribute__((noinline, cold)) void drain(void) {
  __inspector_yield_anywhere(ROWS_FULL, 0);
  clear_registers();
}

INLINE void finish(void) { race_log.used >= FULL ? drain() : clear_registers(); }

/* Before a call, a return, or anything else that no access may be moved across. */
INLINE void end_stretch(void) {
  race_log.stretch++;
  if (race_log.lists) __inspector_close_lists();
}

/* `how` is detail << 8 | kind. */
INLINE void record(const volatile void *address, uint32_t how, uint64_t tail) {
  log_calls();
  end_stretch();
  append((uintptr_t)address << 16 | how, tail);
  race_log.closed = race_log.used;
  finish();
}

INLINE word site_of(uint64_t where) {
  log_calls();
  return (where >> 32) + ((word)race_log.context.stack << 32);
}

INLINE int needs_log(word address, word size, uint32_t kind, uint64_t where) {
  return !is_unlogged(address) && (kind & WRITES || !are_quiet(address, size)) &&
         __inspector_admit(address, size, kind, site_of(where));
}

/* From the numbers of C's memory_order. */
INLINE uint32_t order_bits(int order) {
  static const uint8_t bits[8] = {0, ACQUIRES, ACQUIRES, RELEASES, ACQUIRES | RELEASES, ACQUIRES | RELEASES};
  return bits[order & 7];
}

/* A relaxed atomic orders nothing, so the probes before it may go on growing. */
INLINE void record_atomic(const volatile void *address, uint32_t how, uint64_t where) {
  word first = (word)address;
  log_calls();
  if (how >> 8 & (ACQUIRES | RELEASES)) end_stretch();
  if (!is_unlogged(first)) check_fences(first, how >> 8 & SIZE_MASK, 0, (how & 255) != ATOMIC_LOAD, where);
  __inspector_note_logged(&first, 1, how >> 8 & SIZE_MASK, (how & 255) != ATOMIC_LOAD);
  append((uintptr_t)address << 16 | how, where);
  if (how >> 8 & (ACQUIRES | RELEASES)) race_log.closed = race_log.used;
  finish();
}

INLINE struct latest *latest_of(uint64_t where) {
  return &race_log.latest[((where >> 33) + race_log.context.stack) % OPEN_PROBES];
}

/* The last probe from the same code and stack, if it may still grow. */
INLINE struct probe *open_probe(uint64_t where) {
  struct latest latest = *latest_of(where);
  struct probe *probe = &race_log.probes[latest.index];
  int is_open = latest.index - race_log.closed < race_log.used - race_log.closed;
  return is_open && probe->tail == where && latest.stack == race_log.context.stack ? probe : NULL;
}

/* The next probe will be that one. */
INLINE void open_next(uint64_t where) {
  *latest_of(where) = (struct latest){race_log.used, race_log.context.stack};
}

/* Takes in an access that touches or follows on from the probe's bytes. */
INLINE int widen(struct probe *probe, uintptr_t address, uint64_t size) {
  uint64_t offset = address - (probe->head >> 16), length = probe->head >> 8 & 255, end = offset + size;
  if (offset > length || end > LONGEST_ACCESS) return 0;
  probe->head += ((end > length ? end : length) - length) << 8;
  return 1;
}

INLINE void add_access(word address, uint32_t how, uint64_t where) {
  struct probe *probe = open_probe(where);
  if (probe && widen(probe, address, how >> 8)) return;
  open_next(where);
  append(address << 16 | how, where);
}

INLINE void record_access(const void *address, uint32_t how, uint64_t where) {
  if (!is_unlogged((word)address)) check_fences((word)address, how >> 8, 0, how, where);
  if (needs_log((word)address, how >> 8, how, where)) add_access((word)address, how, where);
  finish();
}

INLINE void add_range(uintptr_t first, uint32_t how, uint64_t where, int64_t count, int64_t stride) {
  struct probe *probe = &race_log.probes[race_log.used];
  probe[0] = (struct probe){first << 16 | how, where};
  probe[1] = (struct probe){count, stride};
  __atomic_signal_fence(__ATOMIC_RELEASE); /* Stop is a signal, and must not leave half a range */
  race_log.used += 2;
}

/* Bytes that touch the same code's last ones only add to those. */
INLINE void add_bytes(uintptr_t start, size_t size, uint32_t kind, uint64_t where) {
  uint32_t how = 1 << 8 | RANGE | kind;
  struct probe *probe = open_probe(where);
  if (probe && (uint16_t)probe->head == how && probe[1].tail == 1) {
    uintptr_t end = start + size, low = probe->head >> 16, high = low + probe[1].head;
    if (start <= high && low <= end) {
      low = start < low ? start : low;
      probe->head = low << 16 | how;
      probe[1].head = (end > high ? end : high) - low;
      return;
    }
  }
  open_next(where);
  add_range(start, how, where, size, 1);
}

/* A walk down a column only adds to the same code's last one, if it lies beside that or goes on from it. */
INLINE void add_strided(uintptr_t first, int64_t stride, uint64_t count, uint32_t how, uint64_t where) {
  uint64_t size = how >> 8;
  if (count == 1 || stride <= size) return add_bytes(first, (count - 1) * stride + size, how & WRITES, where);
  struct probe *probe = open_probe(where);
  if (probe && probe->head & RANGE && probe[1].tail == stride) {
    if (probe[1].head == count && widen(probe, first, size)) return;
    if (probe->head == ((first - probe[1].head * stride) << 16 | how | RANGE)) {
      probe[1].head += count;
      return;
    }
  }
  open_next(where);
  add_range(first, how | RANGE, where, count, stride);
}

INLINE void record_bytes(const void *address, size_t size, uint32_t kind, uint64_t where) {
  if (size && !is_unlogged((word)address)) check_fences((word)address, size, 0, kind, where);
  if (needs_log((word)address, size, kind, where)) add_bytes((word)address, size, kind, where);
  finish();
}
