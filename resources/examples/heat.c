/* Heat spreads along a rod. The threads share out the cells at each step. */
#include <math.h>
#include <stdio.h>

enum { CELLS = 4000, STEPS = 4 };

static double first[CELLS], second[CELLS];

/* The hotter a cell is, the more rounds its conductivity takes to settle. */
__attribute__((noinline)) static double conductivity(double heat) {
  double guess = 1.0;
  while (fabs(guess * guess - heat - 1.0) > 1e-9)
    guess = (guess + (heat + 1.0) / guess) / 2;
  return 0.4 / guess;
}

__attribute__((noinline)) double relax(const double *from, double *to, int cell) {
  double flow = from[cell - 1] - 2 * from[cell] + from[cell + 1];
  to[cell] = from[cell] + conductivity(from[cell]) * flow;
  return fabs(to[cell] - from[cell]);
}

int main(void) {
  double *from = first, *to = second, change = 0;

#pragma omp parallel
  {
#pragma omp for
    for (int cell = 0; cell < CELLS; cell++)
      from[cell] = to[cell] = pow(sin(cell * 3.14159 / CELLS), 8) * (cell % 2 ? 1e4 : 2e4);

    for (int step = 1; step <= STEPS; step++) {
      double mine = 0;
#pragma omp for nowait
      for (int cell = 1; cell < CELLS - 1; cell++)
        mine += relax(from, to, cell);

#pragma omp critical
      change += mine;
#pragma omp barrier

#pragma omp single
      {
        printf("step %d: change %.0f\n", step, change);
        double *old = from;
        from = to, to = old, change = 0;
      }
    }
  }
  return 0;
}
