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

static double floats(int millions) {
  enum { N = 1000 };
  static float x[N], y[N];
  for (int i = 0; i < N; i++) x[i] = i * 0.01f;
  for (int sweep = 0; sweep < millions * 1000; sweep++)
    for (int i = 0; i < N; i++) y[i] = fmaxf(y[i] * 0.99f + x[i], 1) - x[i] / 3;
  return y[N / 2];
}

static double hashes(int millions) {
  long hash = 1, best = 0;
  for (long i = 0; i < millions * 1000000L; i++) {
    hash = (hash % 1000003 * (i & ~hash & 0xffffff)) ^ __builtin_popcountl(hash + i);
    best = hash > best ? hash : best - 1;
  }
  return best;
}

static double bytecode(int millions) {
  static void *const steps[] = {&&add, &&mix, &&loop};
  static volatile char program[] = {0, 1, 0, 0, 1, 2};
  unsigned long at = 0, value = 1, left = millions * 200000L;
add:
  value += left;
  goto *steps[program[at++]];
mix:
  value ^= value >> 7;
  goto *steps[program[at++]];
loop:
  if (at = 0, left--) goto *steps[program[at++]];
  return value;
}

static double quads(int thousands) {
  long double sum = 1;
  for (int i = 0; i < thousands * 1000; i++) sum = sum * 0.999L + i;
  return sum;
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
  KERNEL(floats);
  KERNEL(hashes);
  KERNEL(bytecode);
  KERNEL(quads);
  KERNEL(fibonacci);
}
