/* Programs that do little but call the runtime: load KIND COUNT. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static long sum;

static void barriers(long count) {
#pragma omp parallel
  for (long i = 0; i < count; i++) {
#pragma omp barrier
  }
}

static void loops(long count) {
#pragma omp parallel
  for (long i = 0; i < count; i++) {
#pragma omp for
    for (int j = 0; j < 256; j++)
      __asm__ volatile("");
  }
}

static void regions(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp parallel
    __asm__ volatile("");
  }
}

static void reductions(long count) {
  for (long i = 0; i < count; i++) {
#pragma omp parallel for reduction(+ : sum)
    for (int j = 0; j < 256; j++)
      sum += j;
  }
}

static void criticals(long count) {
#pragma omp parallel for
  for (long i = 0; i < count; i++) {
#pragma omp critical
    sum++;
  }
}

static void chunks(long count) {
#pragma omp parallel for schedule(dynamic)
  for (long i = 0; i < count; i++)
    __asm__ volatile("");
}

static void split(long count) {
  if (count > 1) {
#pragma omp task
    split(count / 2);
#pragma omp task
    split(count - count / 2);
#pragma omp taskwait
  }
}

static void tasks(long count) {
#pragma omp parallel
#pragma omp single
  split(count);
}

int main(int count, char **arguments) {
#define KIND(name) if (!strcmp(arguments[1], #name)) name(atol(arguments[2]));
  KIND(barriers) KIND(loops) KIND(regions) KIND(reductions) KIND(criticals) KIND(chunks) KIND(tasks)
}
