/* ThreadSanitizer's interface, for GCC's code and for IR that LLVM has already instrumented. */
#include "device.h"
#include "race_log.h"

void __tsan_init(void) {}

#ifndef begin_call
INLINE void begin_call(word stack_pointer, const void *caller) {
  *__inspector_next_call++ = (struct call){stack_pointer, caller, CALLER};
}

INLINE void end_call(void) {
  if (__inspector_next_call > __inspector_calls) __inspector_end_calls(__inspector_next_call - 1);
}
#endif

void __tsan_func_entry(const void *caller) {
  begin_call((word)__builtin_frame_address(0) + 2 * RETURN_ADDRESS_BYTES, caller);
}

void __tsan_func_exit(void) { end_call(); }

void __tsan_ignore_thread_begin(void) { record(NULL, IGNORE, 1); }
void __tsan_ignore_thread_end(void) { record(NULL, IGNORE, -1); }
void __inspector_cross_into_tool(int change) { record(NULL, IGNORE, change * IN_TOOL); }
void __tsan_acquire(void *address) { record(address, ACQUIRE, 0); }
void __tsan_release(void *address) { record(address, RELEASE, 0); }
void AnnotateHappensAfter(const char *file, int line, void *address) { __tsan_acquire(address); }
void AnnotateHappensBefore(const char *file, int line, void *address) { __tsan_release(address); }

/* GCC serves all atomics that are too wide for the processor with one lock, so they share one order. */
static char wide_atomics;
void __inspector_acquire_wide(void) { __tsan_acquire(&wide_atomics); }
void __inspector_release_wide(void) { __tsan_release(&wide_atomics); }

/* Once a static variable is initialised, the compiler's code only makes an acquiring load of its guard. */
__attribute__((weak)) void __real___cxa_guard_release(void *guard);
void __wrap___cxa_guard_release(void *guard) {
  __tsan_release(guard);
  __real___cxa_guard_release(guard);
}

_Alignas(4) static const char no_name[4];
#define PLACE place(CALLER, no_name + UNANALYSED)

/* libstdc++ calls pthread_create itself, and the new thread's stacks should go on from the user's call. */
#define START_THREAD(prefix) prefix##_ZNSt6thread15_M_start_threadESt10unique_ptrINS_6_StateESt14default_deleteIS1_EEPFvvE
__attribute__((weak)) void START_THREAD(__real_)(void *thread, void *state, void *dependence);
void START_THREAD(__wrap_)(void *thread, void *state, void *dependence) {
  begin_call((word)__builtin_frame_address(0), CALLER);
  START_THREAD(__real_)(thread, state, dependence);
  __tsan_func_exit();
}

#define CHECK_MAPPING(address, size, kind) IF_DEVICE(call, (word)address, size, kind, CALLER, 0)
#define ACCESS(name, size, kind) \
  void __tsan_##name##size(void *address) { CHECK_MAPPING(address, size, kind), record_access(address, size << 8 | kind, PLACE); }
#define ACCESSES(prefix, size)                                                                 \
  ACCESS(prefix##read, size, READS) ACCESS(prefix##write, size, WRITES)                        \
  ACCESS(prefix##volatile_read, size, READS) ACCESS(prefix##volatile_write, size, WRITES)      \
  ACCESS(prefix##read_write, size, WRITES)
#define OF_SIZE(size) ACCESSES(, size) ACCESSES(unaligned_, size)
OF_SIZE(1) OF_SIZE(2) OF_SIZE(4) OF_SIZE(8) OF_SIZE(16)

void __tsan_read_range(void *address, size_t size) { CHECK_MAPPING(address, size, READS), record_bytes(address, size, READS, PLACE); }
void __tsan_write_range(void *address, size_t size) { CHECK_MAPPING(address, size, WRITES), record_bytes(address, size, WRITES, PLACE); }
void __tsan_vptr_read(void **address) { record_access(address, 8 << 8 | READS, PLACE); }

void __tsan_vptr_update(void **address, void *table) {
  if (*address != table) record_access(address, 8 << 8 | WRITES, PLACE);
}

void __tsan_atomic_thread_fence(int order) { record(NULL, order_bits(order) << 8 | FENCE, 0); }
void __tsan_atomic_signal_fence(int order) {}

#define LOADED (CHECK_MAPPING(cell, sizeof *cell, READS), *cell)
#define NOTE(kind, order)                                                    \
  kind == ATOMIC_LOAD ? (void)0 : CHECK_MAPPING(cell, sizeof *cell, WRITES), \
      record_atomic(cell, (order_bits(order) | sizeof *cell) << 8 | kind, place(CALLER, NULL))
#define UPDATE(bits, type, name, result)                                                       \
  type __tsan_atomic##bits##_##name(type *cell, type value, int order) {                       \
    type old = LOADED;                                                                         \
    *cell = result;                                                                            \
    NOTE(ATOMIC_UPDATE, order);                                                                \
    return old;                                                                                \
  }
#define COMPARE_EXCHANGE(bits, type, strength)                                                 \
  int __tsan_atomic##bits##_compare_exchange_##strength(type *cell, type *expected, type value, \
                                                        int order, int failure_order) {        \
    int equal = LOADED == *expected;                                                           \
    if (equal) *cell = value, NOTE(ATOMIC_UPDATE, order);                                      \
    else *expected = *cell, NOTE(ATOMIC_LOAD, failure_order);                                  \
    return equal;                                                                              \
  }
#define ATOMICS(bits, type)                                                                    \
  type __tsan_atomic##bits##_load(type *cell, int order) {                                     \
    type value = LOADED;                                                                       \
    NOTE(ATOMIC_LOAD, order);                                                                  \
    return value;                                                                              \
  }                                                                                            \
  void __tsan_atomic##bits##_store(type *cell, type value, int order) {                        \
    *cell = value;                                                                             \
    NOTE(ATOMIC_STORE, order);                                                                 \
  }                                                                                            \
  type __tsan_atomic##bits##_compare_exchange_val(type *cell, type expected, type value,       \
                                                  int order, int failure_order) {              \
    type old = LOADED;                                                                         \
    if (old == expected) *cell = value, NOTE(ATOMIC_UPDATE, order);                            \
    else NOTE(ATOMIC_LOAD, failure_order);                                                     \
    return old;                                                                                \
  }                                                                                            \
  COMPARE_EXCHANGE(bits, type, strong) COMPARE_EXCHANGE(bits, type, weak)                      \
  UPDATE(bits, type, exchange, value) UPDATE(bits, type, fetch_nand, ~(old & value))           \
  UPDATE(bits, type, fetch_add, old + value) UPDATE(bits, type, fetch_sub, old - value)        \
  UPDATE(bits, type, fetch_and, old & value) UPDATE(bits, type, fetch_or, old | value)         \
  UPDATE(bits, type, fetch_xor, old ^ value)
ATOMICS(8, uint8_t) ATOMICS(16, uint16_t) ATOMICS(32, uint32_t) ATOMICS(64, uint64_t)
ATOMICS(128, unsigned __int128)
