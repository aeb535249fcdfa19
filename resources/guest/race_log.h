/* The log of probes that the race detector drains. inspector/races/records.py describes the records.
   Guest threads are never preempted in our own code, so the log needs no lock. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { PROBE_CAPACITY = 1 << 16 };
enum { READS = 0, WRITES = 1, RANGE = 4, ACQUIRES = 32, RELEASES = 64 };
enum {
  CALL = 8, RETURN, ALLOCATE, FORGET, FREE, ATOMIC_LOAD, ATOMIC_STORE, ATOMIC_UPDATE, FENCE,
  ITERATION, ITERATIONS_END, LANE, LANES_END, IDENTIFY, IGNORE, ACQUIRE, RELEASE
};

#pragma GCC visibility push(hidden)
extern struct race_log {
  uint64_t used;
  uint64_t is_full; /* the engine may give other threads a turn before it serves the drain */
  struct { uint64_t head, tail; } probes[PROBE_CAPACITY];
} __inspector_race_log;
extern int __inspector_tsan_started;
extern const char __inspector_text_begin[], __inspector_text_end[];
void __inspector_drain(void);
void __inspector_access(const void *address, uint32_t how, const char *name);
#pragma GCC visibility pop

#define INLINE static inline __attribute__((always_inline))
#define CALLER __builtin_return_address(0)

INLINE int is_users(const void *code) {
  return (const char *)code >= __inspector_text_begin && (const char *)code <= __inspector_text_end;
}

INLINE uint64_t place(const void *code, const char *name) {
  uintptr_t anchor = (uintptr_t)__inspector_access;
  return ((uintptr_t)code - anchor) << 32 | (name ? (uint32_t)((uintptr_t)name - anchor) : 0);
}

INLINE void append(uint64_t head, uint64_t tail) {
  uint64_t used = __inspector_race_log.used;
  __inspector_race_log.probes[used].head = head;
  __inspector_race_log.probes[used].tail = tail;
  __inspector_race_log.used = used + 1;
}

/* Other threads may run during the drain, so it comes after the record, and leaves room for a range. */
INLINE void make_room(void) {
  if (__builtin_expect(__inspector_race_log.used >= PROBE_CAPACITY - 2, 0)) {
    __inspector_race_log.is_full = 1;
    __inspector_drain();
  }
  /* A spinning thread is known by its unchanging registers, so the log's position must not stay in one. */
#ifdef __x86_64__
  __asm__ volatile("" ::"a"(0L), "c"(0L), "d"(0L), "S"(0L), "D"(0L) : "memory");
  __asm__ volatile("xor %%r8d, %%r8d; xor %%r9d, %%r9d; xor %%r10d, %%r10d; xor %%r11d, %%r11d" ::
                       : "r8", "r9", "r10", "r11", "cc");
#else
  __asm__ volatile("lghi %%r0, 0; lghi %%r1, 0; lghi %%r2, 0; lghi %%r3, 0; lghi %%r4, 0; lghi %%r5, 0" ::
                       : "r0", "r1", "r2", "r3", "r4", "r5", "memory");
#endif
}

/* `how` is detail << 8 | kind. */
INLINE void record(const volatile void *address, uint32_t how, uint64_t tail) {
  append((uintptr_t)address << 16 | how, tail);
  make_room();
}

INLINE void record_range(const void *address, uint32_t how, uint64_t where, int64_t count, int64_t stride) {
  append((uintptr_t)address << 16 | how, where);
  append(count, stride);
  make_room();
}

INLINE void record_bytes(const void *address, size_t size, uint32_t kind, uint64_t where) {
  record_range(address, 1 << 8 | RANGE | kind, where, size, 1);
}
