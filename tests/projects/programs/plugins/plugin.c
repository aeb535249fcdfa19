#include <stdio.h>

extern int uses;
int number = NUMBER;

__attribute__((constructor)) static void greet(void) { printf("plugin %d is use %d\n", number, ++uses); }
__attribute__((destructor)) static void part(void) { printf("plugin %d ends\n", number); }

double total(const double *values, int count, int a, int b, int c, int d, int on_stack, double factor) {
  double sum = number + on_stack;
#if NUMBER == 1
#pragma omp parallel for reduction(+ : sum)
#else
#pragma omp parallel for
#endif
  for (int i = 0; i < count; i++)
    sum += values[i] * (NUMBER == 1); /* races */
  return sum * factor;
}
