#include <stdio.h>
#include <string.h>

struct cell { int used : 3, spare : 5; double mass, unset; };
double out[64];
struct cell cells[64];

static double twice(const double *values, int n) {
  double sum = 0;
  for (int k = 0; k < n; k++) sum += 2 * values[k]; // uninitialised firstprivate(weights)
  return sum;
}

static void fill(double *value, int i) { *value = i; }

static void wrong(int n) {
  double scale = 2, sum = 0, weights[4] = {1, 2, 3, 4}, plain = 1;
  int counts[8] = {0}, last, step = 3;
  char sign = '+';
#pragma omp parallel for private(scale, sum, weights, counts, last, plain, sign)
  for (int i = 0; i < n; i++) {
    out[i] = scale * i; // uninitialised firstprivate(scale)
    sum += out[i];      // uninitialised firstprivate(sum)
    counts[i % 8]++;    // uninitialised firstprivate(counts)
    out[i] += twice(weights, 4);
    out[i] = plain;              // uninitialised firstprivate(plain)
    if (sign == '-') out[i] = 0; // uninitialised firstprivate(sign)
    last = i;
  }
  int copy = last;
  if (n) out[0] = copy + 1; // uninitialised lastprivate(last)
#pragma omp parallel for private(n)
  for (int i = 0; i < n % 2; i++) out[i] = 0; // uninitialised firstprivate(n)
#pragma omp parallel
#pragma omp single
#pragma omp task private(step)
  out[1] = step + 1; // uninitialised firstprivate(step)
}

#ifdef __clang__
static void sometimes(int n) {
  double offset = 0, row[4] = {0};
#pragma omp parallel for private(offset, row)
  for (int i = 0; i < n; i++) {
    if (i == 0) offset = 1;
    row[0] = i;
    out[i] = offset + 1;  // uninitialised firstprivate(offset) (Clang)
    out[i] += row[i % 4]; // uninitialised firstprivate(row) (Clang)
  }
}
#endif

static void right(int n) {
  double previous, value, row[4], never;
  struct cell cell, copy;
  int last;
#pragma omp parallel private(previous, value, row, cell, copy) firstprivate(never)
  {
    int is_first = 1;
#pragma omp for lastprivate(last)
    for (int i = 0; i < n; i++) {
      if (!is_first) out[i] = previous + 1;
      is_first = 0, previous = i, last = i;
      fill(&value, i);
      cell.used = 1, cell.mass = value;
      copy = cell;
      memcpy(&cells[i], &copy, sizeof copy);
      for (int k = 0; k <= i % 4; k++) row[k] = k;
      out[i] = row[i % 4] + cells[i].mass;
      never = 1;
    }
    int scratch;
#pragma omp task
    scratch = 1;
  }
  out[0] = last;
}

int main(void) {
  wrong(64), right(64);
#ifdef __clang__
  sometimes(64);
#endif
  puts("done");
}
