/* libomp's atomic operations, which Intel's compilers call. Guest threads are never preempted in our own code,
   so plain operations are atomic. They are relaxed, as `omp atomic` is. */
#include <stdbool.h>

#include "race_log.h"

#if CHECKS
#define NOTE(kind) record_atomic(cell, (sizeof *cell > 16 ? 16 : sizeof *cell) << 8 | kind, place(CALLER, NULL))
#else
#define NOTE(kind)
#endif

#define ATOMIC(result, name, type, ...) \
  result __kmpc_atomic_##name(void *location, int thread, type *cell, ##__VA_ARGS__)
#define CHANGE(value) __auto_type old = *cell; __auto_type new = *cell = value; NOTE(ATOMIC_UPDATE)

/* A `float _Complex` is given back through a pointer. */
#define RETURNING(name, type, value, result, ...) \
  ATOMIC(type, name, type, type operand, ##__VA_ARGS__) { CHANGE(value); return result; }
#define STORING(name, type, value, result, ...) \
  ATOMIC(void, name, type, type operand, type *out, ##__VA_ARGS__) { CHANGE(value); *out = result; }

#define UPDATE(name, type, operand_type, value) ATOMIC(void, name, type, operand_type operand) { CHANGE(value); }
#define OPERATION(name, suffix, type, giving, value) \
  UPDATE(name##suffix, type, type, value) giving(name##_cpt##suffix, type, value, wants_new ? new : old, int wants_new)
#define EITHER_WAY(name, type, giving, operator) \
  OPERATION(name, , type, giving, old operator operand) OPERATION(name, _rev, type, giving, operand operator old)

#define NUMBER(name, type, giving)                                                                         \
  ATOMIC(type, name##_rd, type) { type value = *cell; NOTE(ATOMIC_LOAD); return value; }                   \
  ATOMIC(void, name##_wr, type, type value) { *cell = value; NOTE(ATOMIC_STORE); }                         \
  giving(name##_swp, type, operand, old)                                                                   \
  OPERATION(name##_add, , type, giving, old + operand) OPERATION(name##_mul, , type, giving, old * operand) \
  EITHER_WAY(name##_sub, type, giving, -) EITHER_WAY(name##_div, type, giving, /)
#define MIXED(name, type, wide, wide_type)                                                                    \
  UPDATE(name##_add_##wide, type, wide_type, old + operand) UPDATE(name##_sub_##wide, type, wide_type, old - operand) \
  UPDATE(name##_mul_##wide, type, wide_type, old * operand) UPDATE(name##_div_##wide, type, wide_type, old / operand)
#define REAL(name, type)                                                     \
  NUMBER(name, type, RETURNING) MIXED(name, type, float8, double)            \
  OPERATION(name##_min, , type, RETURNING, old > operand ? operand : old)    \
  OPERATION(name##_max, , type, RETURNING, old < operand ? operand : old)

#define COMPARE type old = *cell; bool equal = old == expected; \
  if (equal) { *cell = desired; NOTE(ATOMIC_UPDATE); } else { NOTE(ATOMIC_LOAD); }
#define SWAP(result, name, kind, ending, ...) \
  ATOMIC(result, name, kind, kind expected, kind desired, ##__VA_ARGS__) { typedef kind type; COMPARE ending; }

#define INTEGER(bytes, type)                                                                            \
  REAL(fixed##bytes, type)                                                                              \
  OPERATION(fixed##bytes##_andb, , type, RETURNING, old & operand)                                      \
  OPERATION(fixed##bytes##_orb, , type, RETURNING, old | operand)                                       \
  OPERATION(fixed##bytes##_xor, , type, RETURNING, old ^ operand)                                       \
  OPERATION(fixed##bytes##_neqv, , type, RETURNING, old ^ operand)                                      \
  OPERATION(fixed##bytes##_eqv, , type, RETURNING, old ^ ~operand)                                      \
  OPERATION(fixed##bytes##_andl, , type, RETURNING, old && operand)                                     \
  OPERATION(fixed##bytes##_orl, , type, RETURNING, old || operand)                                      \
  EITHER_WAY(fixed##bytes##_shl, type, RETURNING, <<) EITHER_WAY(fixed##bytes##_shr, type, RETURNING, >>) \
  EITHER_WAY(fixed##bytes##u_div, u##type, RETURNING, /) EITHER_WAY(fixed##bytes##u_shr, u##type, RETURNING, >>) \
  SWAP(bool, bool_##bytes##_cas, type, return equal)                                                    \
  SWAP(type, val_##bytes##_cas, type, return old)                                                       \
  SWAP(bool, bool_##bytes##_cas_cpt, type, if (!equal) *out = old; return equal, type *out)             \
  SWAP(type, val_##bytes##_cas_cpt, type, *out = equal ? desired : old; return old, type *out)

INTEGER(1, int8_t) INTEGER(2, int16_t) INTEGER(4, int32_t) INTEGER(8, int64_t)
REAL(float4, float) REAL(float8, double) REAL(float10, long double)
NUMBER(cmplx4, float _Complex, STORING) MIXED(cmplx4, float _Complex, cmplx8, double _Complex)
NUMBER(cmplx8, double _Complex, RETURNING) NUMBER(cmplx10, long double _Complex, RETURNING)

/* Any other operation is a function of the program's, which runs under one lock. */
void __kmpc_atomic_start(void), __kmpc_atomic_end(void);
#define GENERIC(bytes)                                                                  \
  ATOMIC(void, bytes, void, void *operand, void (*operate)(void *, void *, void *)) {   \
    __kmpc_atomic_start();                                                              \
    operate(cell, cell, operand);                                                       \
    __kmpc_atomic_end();                                                                \
  }
GENERIC(1) GENERIC(2) GENERIC(4) GENERIC(8) GENERIC(10) GENERIC(16) GENERIC(20) GENERIC(32)
