/* Each case has one shape of parallel work, which its argument names. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 1 << 16 };
double a[N], b[N], total;
struct { volatile long hits, misses; } __attribute__((aligned(64))) counters;

__attribute__((noinline)) static double work(int n) {
  volatile double sum = 0;
  for (int k = 0; k < n; k++) sum += 1.0 / (k + 1);
  return sum;
}

static int fib(int n) {
  int x, y;
  if (n < 2) return n;
#pragma omp task shared(x)
  x = fib(n - 1);
#pragma omp task shared(y)
  y = fib(n - 2);
#pragma omp taskwait
  return x + y;
}

static void even(int n) {
#pragma omp parallel for
  for (int i = 0; i < 1024; i++) a[i] = work(n);
}

int main(int count, char **words) {
  const char *shape = words[1];
  if (!strcmp(shape, "even")) {
    even(3000);
#pragma omp parallel for
    for (int i = 0; i < 1024; i++) b[i] = work(1000);
  } else if (!strcmp(shape, "blocks")) {
    for (int round = 0; round < 100; round++) {
#pragma omp parallel for
      for (int i = 0; i < N - 3; i++) a[i] += 3 * b[i];
    }
  } else if (!strcmp(shape, "cyclic")) {
    for (int round = 0; round < 20; round++) {
#pragma omp parallel for schedule(static, 1)
      for (int i = 0; i < N; i++) a[i] += 3 * b[i];
    }
  } else if (!strcmp(shape, "members")) {
#pragma omp parallel num_threads(2)
    for (int i = 0, first = !omp_get_thread_num(); i < 500000; i++) ++*(first ? &counters.hits : &counters.misses);
  } else if (!strcmp(shape, "atomic")) {
#pragma omp parallel for
    for (int i = 0; i < 200000; i++) {
#pragma omp atomic
      counters.hits++;
    }
  } else if (!strcmp(shape, "fib")) {
#pragma omp parallel
#pragma omp single
    total = fib(18);
  } else if (!strcmp(shape, "chains")) {
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < 40; i++) {
#pragma omp task depend(inout : a[i % 2])
      a[i % 2] += work(20000);
    }
  } else if (!strcmp(shape, "heap")) {
    volatile long *sums = calloc(64, sizeof *sums);
#pragma omp parallel
    for (int i = 0, me = omp_get_thread_num(); i < 100000; i++) sums[me] += i;
  } else if (!strcmp(shape, "target")) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 1024; i++) a[i] = work(1000);
  } else if (!strcmp(shape, "endless")) {
    for (;;) even(1000);
  } else {
    even(1000);
    abort();
  }
  printf("%g\n", a[1] + total);
}
