// Two files with names as long as real ones. The forces have a race.
#include <stdio.h>

namespace hydro {
void CalculateHourglassForceForElements(double *forces, int count);
}

static double forces[401];

static inline double SumForcesOnTheBoundary(int count) {
  return forces[0] + forces[count];
}

int main() {
  hydro::CalculateHourglassForceForElements(forces, 400);
  printf("start\nforce %g\n", SumForcesOnTheBoundary(400));
}
