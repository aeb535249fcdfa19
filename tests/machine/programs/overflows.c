/* Checked subtractions, in the forms that compilers choose between. */
#include <limits.h>
#include <stdio.h>

#define FORMS(type)                                                                            \
  __attribute__((noinline)) static long flag_##type(type a, type b) {                          \
    type difference;                                                                           \
    return __builtin_sub_overflow(a, b, &difference);                                          \
  }                                                                                            \
  __attribute__((noinline)) static long choice_##type(type a, type b) {                        \
    type difference;                                                                           \
    return __builtin_sub_overflow(b, a, &difference) ? 7 : difference;                         \
  }                                                                                            \
  __attribute__((noinline)) static long branch_##type(type a, volatile type *b, long offset) { \
    type difference;                                                                           \
    if (__builtin_sub_overflow(a, b[offset - 2000], &difference)) printf("overflow ");         \
    return difference;                                                                         \
  }
FORMS(int)
FORMS(long)

volatile long values[] = {0, 1, -1, INT_MIN, INT_MAX, LONG_MIN, LONG_MAX}, offset = 2000;

int main(void) {
  for (int i = 0; i < 49; i++) {
    long a = values[i / 7], b = values[i % 7];
    int narrow = b;
    printf("%ld %ld ", flag_int(a, b), flag_long(a, b));
    printf("%ld %ld ", choice_int(a, b), choice_long(a, b));
    printf("%ld ", branch_int(a, &narrow, offset));
    printf("%ld\n", branch_long(a, &b, offset));
  }
}
