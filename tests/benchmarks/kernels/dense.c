/* Matrix products as the textbook writes them, down the columns of one factor. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int n = 256, products = atoi(arguments[1]);
  double *a = malloc(sizeof(double) * n * n), *b = malloc(sizeof(double) * n * n);
  double *c = calloc(n * n, sizeof(double));
  for (int i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 5;
  for (int product = 0; product < products; product++)
#pragma omp parallel for
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        double sum = 0;
        for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] += sum;
      }
  printf("%.1f\n", c[n * n / 2]);
}
