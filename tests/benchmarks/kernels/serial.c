/* Compute-bound kernels, named by argv[1] and sized by argv[2]. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double stencil(int sweeps) {
  enum { N = 1000 };
  double *a = calloc(N * N, sizeof *a), *b = calloc(N * N, sizeof *b);
  for (int i = 0; i < N; i++) a[i] = b[i] = 1;
  while (sweeps--) {
#pragma omp parallel for
    for (int i = 1; i < N - 1; i++)
      for (int at = i * N + 1; at < (i + 1) * N - 1; at++) b[at] = (a[at - 1] + a[at + 1] + a[at - N] + a[at + N]) / 4;
    double *older = a;
    a = b, b = older;
  }
  return a[5 * N + N / 2];
}

static double matrices(int repeats) {
  enum { N = 200 };
  static unsigned a[N][N], b[N][N], product[N][N];
  for (int i = 0; i < N * N; i++) a[i / N][i % N] = i, b[i / N][i % N] = 7 * i;
  while (repeats--) {
#pragma omp parallel for
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++)
        for (int k = 0; k < N; k++) product[i][j] += a[i][k] * b[k][j];
  }
  return product[3][77];
}

static double sines(int millions) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (long i = 0; i < millions * 1000000L; i++) sum += sin(i * 1e-3) * exp(i * -1e-7);
  return sum;
}

static double sieve(int millions) {
  long size = millions * 1000000L, primes = 0;
  char *composite = calloc(size, 1);
  for (long i = 2; i < size; i++)
    if (!composite[i] && ++primes)
      for (long multiple = i * i; multiple < size; multiple += i) composite[multiple] = 1;
  return primes;
}

static volatile int barrier_to_tail_calls;

__attribute__((noinline)) static int fibonacci(int n) {
  int value = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  return value + barrier_to_tail_calls;
}

int main(int count, char **arguments) {
  int size = atoi(arguments[2]);
#define KERNEL(name) if (!strcmp(arguments[1], #name)) printf("%.6g\n", (double)name(size))
  KERNEL(stencil);
  KERNEL(matrices);
  KERNEL(sines);
  KERNEL(sieve);
  KERNEL(fibonacci);
}
