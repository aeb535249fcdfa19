/* Workers whose stacks race probes change. The arguments are a case and its depth. */
#include <alloca.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#define KEEP __attribute__((noinline))
#define USE(buffer) __asm__ volatile("" : : "r"(buffer) : "memory")
#define IS(name) (!strcmp(which, name))

int data[64];

KEEP static int large(void) {
  char buffer[600000];
  USE(buffer);
  return buffer[0];
}

KEEP static int variable(int bytes) {
  char buffer[bytes];
  USE(buffer);
  return buffer[0];
}

KEEP static int plain(int levels) {
  char buffer[200];
  USE(buffer);
  return levels ? plain(levels - 1) + buffer[0] : 0;
}

KEEP static int allocating(int levels) {
  char *buffer = alloca(100 + (levels & 1) * 200);
  USE(buffer);
  return levels ? allocating(levels - 1) + buffer[0] : 0;
}

/* Probes make it keep its values in saved registers. */
KEEP static int spilling(int levels, int *a, int *b) {
  if (!levels)
    return 0;
  int sum = a[levels & 7] * b[levels & 15] + a[levels & 3] * b[levels & 31] + a[9] * a[levels & 1];
  int result = spilling(sum ? 0 : levels - 1, a, b);
  USE(0);
  return result;
}

/* The optimiser makes a loop of it. */
KEEP static int summing(int levels, int *a) { return levels ? summing(levels - 1, a) + a[levels & 63] : 0; }

static int even(int levels, int *a);
KEEP static int odd(int levels, int *a) { return levels ? even(levels - 1 + a[levels & 7], a) : 0; }
KEEP static int even(int levels, int *a) { return levels ? odd(levels - 1 + a[levels & 3], a) : 1; }

static int through(int levels);
static int (*volatile next)(int) = through;
static int through(int levels) {
  char buffer[100];
  USE(buffer);
  return levels ? next(levels - 1) + buffer[0] : 0;
}

static int inlining(int levels);
static int helper(int levels) {
  char buffer[300];
  USE(buffer);
  return inlining(levels - 1) + buffer[0] + data[levels & 7];
}
KEEP static int inlining(int levels) { return levels ? helper(levels) ^ data[3] : 0; }

KEEP static void chain(int levels) {
  char buffer[500];
  USE(buffer);
  if (levels) {
#pragma omp task if (0)
    chain(levels - 1);
  }
  USE(buffer);
}

/* One of its two calls becomes a loop, and only the other takes stack. */
KEEP static void split(int left, int right, int *a) {
  if (left + right == 0)
    return;
  if (left)
    split(left - 1 + a[1], 0, a);
  if (right)
    split(0, right - 1 + a[2], a);
}

KEEP static long fibonacci(int n, int *a) { return n < 2 ? a[n] : fibonacci(n - 1, a) + fibonacci(n < 8 ? n - 2 : 0, a); }

int main(int count, char **arguments) {
  const char *which = arguments[1];
  int levels = atoi(arguments[2]);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    long result = IS("large")        ? large()
                 : IS("variable")   ? variable(levels)
                 : IS("plain")      ? plain(levels)
                 : IS("allocating") ? allocating(levels)
                 : IS("spilling")   ? spilling(levels, data, data + 8)
                 : IS("summing")    ? summing(levels, data)
                 : IS("left")       ? (split(levels, 0, data), 0)
                 : IS("right")      ? (split(0, levels, data), 0)
                 : IS("fibonacci")  ? fibonacci(levels, data)
                 : IS("jumping")    ? odd(levels, data)
                 : IS("indirect")   ? through(levels)
                 : IS("inlining")   ? inlining(levels)
                                    : (chain(levels), 0);
    USE(result);
  }
}
