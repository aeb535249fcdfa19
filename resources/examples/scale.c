/* The result is never copied back from the device. */
#include <stdio.h>
int main(void) {
  int n = 64;
  double a[64] = {[63] = 21}, b[64] = {0};
#pragma omp target teams distribute parallel for map(to: a[0:n], b[0:n])
  for (int i = 0; i < n; i++) b[i] = 2 * a[i];
  printf("%g\n", b[63]);
}
