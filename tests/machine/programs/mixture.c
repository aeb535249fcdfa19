/* Integer, floating-point, string, file and control-flow work whose output shows any slip of a probe or the CPU. */
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t state = 88172645463325252u;
static uint64_t next(void) { return state ^= state << 13, state ^= state >> 7, state ^= state << 17; }
static int compare(const void *a, const void *b) { return (*(int *)a > *(int *)b) - (*(int *)a < *(int *)b); }

static double sum(int count, ...) {
  va_list values;
  double total = 0;
  va_start(values, count);
  while (count--) total += va_arg(values, double) * va_arg(values, int);
  va_end(values);
  return total;
}

/* The carry stays live around this loop in some compilers' code. */
static uint64_t long_add(uint64_t *a, const uint64_t *b, int count) {
  unsigned __int128 carry = 0;
  for (int i = 0; i < count; i++) a[i] = carry += (unsigned __int128)a[i] + b[i], carry >>= 64;
  return carry;
}

static long interpret(long steps) {
  static void *const operations[] = {&&add, &&twist, &&choose};
  long value = 1;
#define NEXT if (!steps--) return value; goto *operations[next() % 3]
  NEXT;
add: value += steps; NEXT;
twist: value ^= value >> 3; NEXT;
choose:
  switch (value & 7) {
  case 0: value += 11; break;
  case 1: value -= 5; break;
  case 2: value *= 3; break;
  case 3: value /= 7; break;
  case 5: value %= 1000003; break;
  }
  NEXT;
}

int main(int count, char **arguments) {
  enum { N = 20000 };
  int *numbers = malloc(N * sizeof *numbers);
  uint64_t *a = malloc(N * 8), *b = malloc(N * 8), digest = 0;
  double reals[256] = {0};
  for (int i = 0; i < N; i++) numbers[i] = next(), a[i] = next(), b[i] = next();
  qsort(numbers, N, sizeof *numbers, compare);
  for (int round = 0; round < 20; round++) {
    digest += long_add(a, b, N) + a[N - 1 - round];
    for (int i = 0; i < N; i++) reals[i % 256] += numbers[i] / 1024, digest += (long)reals[round] % 9 + (unsigned)fabs(reals[7] / 4e3);
  }
  printf("%d %lu %ld %.6f\n", numbers[N / 2], digest, interpret(100000), sum(2, 1.5, 1, 1.5, 1));
  printf("%ld %.9f %.15Lf %a\n", strtol("-1234567", 0, 10), exp(sin(count)), sqrtl(count + 1.0L), sqrt(count + 2));

  struct stat status;
  char line[32];
  FILE *file = fopen("scratch.txt", "w+");
  fprintf(file, "first\nsecond\n");
  fseek(file, 6, SEEK_SET);
  fgets(line, sizeof line, file);
  fclose(file);
  stat("scratch.txt", &status);
  printf("%s %ld %d\n", line, (long)status.st_size, unlink("scratch.txt"));
}
