// The atomic entries that Intel's compilers call. With -DRACE, a plain read meets them.
#include <complex.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define CALL(result, name, parameters, ...) \
  ({ result __kmpc_atomic_##name parameters; __kmpc_atomic_##name(0, 0, __VA_ARGS__); })
#define SHOW(x) printf("%Lg%+Lgi ", creall(x), cimagl(x))
#define TRY(name, suffix, type, start, operand) {                                                         \
    type x = start;                                                                                       \
    CALL(void, name##suffix, (void *, int, type *, type), &x, operand); SHOW(x);                          \
    for (int wants_new = 0; wants_new < 2; wants_new++) {                                                 \
      x = start;                                                                                          \
      type seen = CALL(type, name##_cpt##suffix, (void *, int, type *, type, int), &x, operand, wants_new); \
      SHOW(seen);                                                                                         \
    }                                                                                                     \
    puts(#name #suffix);                                                                                  \
  }
#define NUMBER(name, type, a, b) TRY(name##_add, , type, a, b) TRY(name##_sub, , type, a, b) TRY(name##_sub, _rev, type, a, b) \
  TRY(name##_mul, , type, a, b) TRY(name##_div, , type, a, b) TRY(name##_div, _rev, type, a, b)
#define BITS(name, type) TRY(name##_andb, , type, 12, 10) TRY(name##_orb, , type, 12, 10) TRY(name##_eqv, , type, 12, 10) \
  TRY(name##_neqv, , type, 12, 10) TRY(name##_andl, , type, 12, 1) TRY(name##_shl, _rev, type, 2, 3)                     \
  TRY(name##_shr, , type, -64, 3) TRY(name##u_shr, , u##type, -64, 3) TRY(name##_min, , type, 4, -3) TRY(name##_max, , type, 4, -3)

static void add(void *to, void *left, void *right) { *(long *)to = *(long *)left + *(long *)right; }

int main(void) {
  NUMBER(fixed1, int8_t, 100, -7) NUMBER(fixed8, int64_t, 100, -7) BITS(fixed2, int16_t) BITS(fixed4, int32_t)
  NUMBER(float4, float, 1.5, 4) NUMBER(float10, long double, 1.5, 4) NUMBER(cmplx8, double complex, 1 + I, 2 * I)
  float complex small = 1, out;
  CALL(void, cmplx4_mul_cpt, (void *, int, float complex *, float complex, float complex *, int), &small, 2 * I, &out, 1);
  SHOW(out);
  int32_t cell = 5, seen = 0;
  CALL(void, fixed4_mul_float8, (void *, int, int32_t *, double), &cell, 1.5);
  printf("%d ", CALL(bool, bool_4_cas_cpt, (void *, int, int32_t *, int32_t, int32_t, int32_t *), &cell, 1, 2, &seen));
  printf("%d ", CALL(int32_t, fixed4_swp, (void *, int, int32_t *, int32_t), &cell, seen + 1));
  printf("%d\n", CALL(int32_t, fixed4_rd, (void *, int, int32_t *), &cell));
  double sum = 0;
  long total = 0, one = 1;
#pragma omp parallel num_threads(3)
  {
    CALL(void, float8_add, (void *, int, double *, double), &sum, 0.5);
    CALL(void, 8, (void *, int, void *, void *, void (*)(void *, void *, void *)), &total, &one, add);
#ifdef RACE
    if (sum < 0) puts("negative");
#endif
  }
  printf("%g %ld\n", sum, total);
}
