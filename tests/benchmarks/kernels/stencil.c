/* Jacobi sweeps of a five-point stencil. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int n = 1024, sweeps = 4 * atoi(arguments[1]);
  double *from = malloc(sizeof(double) * n * n), *to = calloc(n * n, sizeof(double));
  for (int i = 0; i < n * n; i++) from[i] = i % 17;
  for (int sweep = 0; sweep < sweeps; sweep++) {
#pragma omp parallel for
    for (int i = 1; i < n - 1; i++)
      for (int j = 1; j < n - 1; j++)
        to[i * n + j] = 0.2 * (from[i * n + j] + from[i * n + j - 1] + from[i * n + j + 1] +
                               from[(i - 1) * n + j] + from[(i + 1) * n + j]);
    double *swap = from;
    from = to;
    to = swap;
  }
  printf("%.6f\n", from[n * n / 2 + n / 2]);
}
