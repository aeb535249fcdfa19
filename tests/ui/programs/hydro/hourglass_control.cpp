namespace hydro {

void CalculateHourglassForceForElements(double *forces, int count) {
#pragma omp parallel for
  for (int element = 0; element < count; element++) {
    forces[element] += 1;
    forces[element + 1] = element;
  }
#pragma omp parallel
  {
#pragma omp for
    for (int element = 0; element < count; element++)
      for (volatile int round = 0; round < 10 * element; round = round + 1) {
      }
    forces[count] > 1e9 ? __builtin_trap() : (void)0;
  }
}

} // namespace hydro
