#include <stdio.h>

typedef struct { double value; int at; } best;
#pragma omp declare reduction(least : best : omp_out = omp_in.value < omp_out.value ? omp_in : omp_out)
#pragma omp declare reduction(most : best : omp_out = omp_in.value > omp_out.value ? omp_in : omp_out)
#pragma omp declare reduction(times : double : omp_out *= omp_in)
#pragma omp declare reduction(plus : double : omp_out += omp_in)

int main(void) {
  best low = {1e30, -1}, high = {-1, -1};
  double product = 1.5, balance = 16;
#pragma omp parallel for reduction(least : low) // uninitialised `low.value` ends as that zero
  for (int i = 0; i < 16; i++)
    if (20.0 - i < low.value) low = (best){20.0 - i, i};
#pragma omp parallel for reduction(times : product) // uninitialised `times`
  for (int i = 0; i < 16; i++) product *= 2;
#pragma omp parallel for reduction(most : high) reduction(plus : balance)
  for (int i = 0; i < 16; i++) {
    if (20.0 - i > high.value) high = (best){20.0 - i, i};
    balance--;
  }
  printf("%g %g %g %g done\n", low.value, high.value, product, balance);
}
