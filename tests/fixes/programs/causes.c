/* Each function has one fault. A comment on a racing line gives its cause, with the operator or distance. */
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
enum { N = 40 };
double a[N + 8], b[N + 8], grid[N][N];
int bins[4];

static void temporary(void) {
  double t;
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    if (i % 2) t = a[i]; // temporary
    else t = -a[i];
    b[i] = t * t;
  }
}
static void inner_counter(void) {
  int i, j;
#pragma omp parallel for
  for (i = 0; i < N; i++)
    for (j = 0; j < N; j++) // temporary
      grid[i][j] = i;
}
static void scratch_array(void) {
  double row[4];
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    for (int k = 0; k < 4; k++) row[k] = a[i] + k; // temporary
    b[i] = row[0] * row[3];
  }
}
static void add_to(double *total, double x) { *total += x; } // reduction +
static double reductions(void) {
  double sum = 0, product = 1, most = 0, least = 9, through = 0;
  int found = 0, mask = 0;
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    sum = sum - a[i] * 2e-3; // reduction +
    product *= 1.01; // reduction *
    if (i > most)
      most = i; // reduction max
    least = fmin(least, a[i]); // reduction min
    if (i % 3) found = 1; // reduction ||
    mask ^= i; // reduction ^
    add_to(&through, i);
  }
  return sum + product + most + least + found + mask + through;
}
static void scatter(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    int bin = i % 4;
    bins[bin]++; // scatter +
  }
}
static void carried(void) {
  double running = 0;
#pragma omp parallel for
  for (int i = 0; i < N; i++) a[i] = a[i + 1]; // carried-dependence 1
#pragma omp parallel for
  for (int i = 3; i < N; i++) b[i] += b[i - 3]; // carried-dependence 3
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    running += a[i]; // carried-dependence 1
    b[i] = running;
  }
}
static int last_value(void) {
  int last;
#pragma omp parallel for
  for (int i = 0; i < N; i++) last = 2 * i; // last-value
  return last;
}
static int best_so_far(void) {
  int best = -1, where = 0;
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (i > best) {
      best = i; // best-so-far max
      where = i; // other-race
    }
  return where;
}
static void barriers(void) {
  int scale;
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < N; i++) a[i] = i; // nowait
#pragma omp for
    for (int i = 0; i < N; i++) b[i] = a[N - 1 - i];
#pragma omp master
    scale = 2; // missing-barrier
#pragma omp for
    for (int i = 0; i < N; i++) b[i] *= scale;
  }
}
static void tasks(void) {
  int x = 0, y = 0, z = 0, i;
#pragma omp parallel
#pragma omp single
  {
#pragma omp task shared(x)
    x = 1; // missing-depend
#pragma omp task shared(x, y)
    y = x;
#pragma omp taskwait
#pragma omp task shared(z)
    z = 1; // missing-taskwait
    b[0] = z;
    for (i = 0; i < 4; i++) {
#pragma omp task
      grid[0][0] * i > 1e9 ? puts("never") : 0; // late-read
    }
  }
}
static double through_static(double x) {
  static double square;
  square = x * x; // static-local
  return square + 1;
}
static void storage(void) {
  struct { unsigned low : 4, high : 4; } flags = {0};
#pragma omp parallel sections
  {
#pragma omp section
    flags.low = 1; // packed-bits
#pragma omp section
    flags.high = 2;
  }
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    char words[] = "a b";
    b[i] = through_static(i);
    a[i] = strtok(words, " ") != 0; // hidden-static
  }
}
static void unsettled(void) {
  char text[16];
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    snprintf(text, sizeof text, "%d", i); // repeated-write
    b[i] = text[0];
  }
}
int main(void) {
  temporary(), inner_counter(), scratch_array(), reductions(), scatter(), carried(), last_value();
  best_so_far(), barriers(), tasks(), storage(), unsettled();
  puts("done");
}
