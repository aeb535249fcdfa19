/* Row i of a triangle has i entries, so equal shares are unequal work. */
#include <stdio.h>

enum { ROWS = 1200 };

static double row_sum(int row) {
  double sum = 0;
  for (int column = 0; column < row; column++)
    sum += 1.0 / (row + column);
  return sum;
}

int main(void) {
  double uneven = 0, even = 0;

#pragma omp parallel for schedule(static) reduction(+ : uneven)
  for (int row = 0; row < ROWS; row++)
    uneven += row_sum(row);

  /* The cure: deal the rows out in small chunks. */
#pragma omp parallel for schedule(dynamic, 8) reduction(+ : even)
  for (int row = 0; row < ROWS; row++)
    even += row_sum(row);

  printf("static %.3f, dynamic %.3f\n", uneven, even);
  return 0;
}
