/* Correct with and without a device. It prints what it has computed. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum { N = 32 };
struct mesh { char tag; int count; double *cells; };
struct flags { unsigned low : 3, high : 5; };

#pragma omp declare target
int table[4] = {1, 2, 3, 4};
int calls;
static int look_up(int index) { return calls++, table[index]; }
#pragma omp end declare target

static double *ramp(void) {
  double *values = malloc(N * sizeof *values);
  for (int i = 0; i < N; i++) values[i] = i + 1;
  return values;
}

static void show(const char *what, double *values) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum += values[i];
  printf("%s %g\n", what, sum);
  free(values);
}

static void counted(double *a) {
#pragma omp target enter data map(to: a[0:N])
#pragma omp target enter data map(to: a[0:N])
  for (int step = 0; step < 3; step++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) a[i] *= 2;
#pragma omp target update from(a[1:2])
    a[1] += a[2];
#pragma omp target update to(a[1:1])
  }
#pragma omp target exit data map(release: a[0:N])
#pragma omp target map(always, from: a[0:1])
  a[0] = 100;
  printf("%g\n", a[0]);
#pragma omp target exit data map(from: a[0:N])
  show("counted", a);
}

static void scratch(double *a, int round) {
  double work[N] = {0};
  printf("%g\n", work[1]);
#pragma omp target map(to: work) map(a[4:8])
  for (int i = 4; i < 12; i++) work[i] = a[i], work[1] = 5, a[i] = work[i] + round;
  show("scratch", a);
}

static void attached(double *a) {
  struct mesh mesh = {'m', N, a}, copies[2], one;
  struct flags flags;
#pragma omp target data map(mesh) map(mesh.cells[0:N])
#pragma omp target map(alloc: copies) map(from: one, flags)
  {
    copies[1].count = 1, copies[0] = copies[1];
    for (int i = 0; i < mesh.count; i++) mesh.cells[i]++;
    one.count = 3, flags.low = 2;
  }
  printf("%d %d %d\n", mesh.cells == a, one.count, flags.low);
  show("attached", a);
}

static void attached_by_hand(double *a) {
  struct mesh mesh = {'m', N, a};
#pragma omp target data map(to: mesh) map(a[0:N])
  {
#pragma omp target
    mesh.cells = a;
    if (mesh.cells != a) abort();
#pragma omp target
    mesh.cells[0]++;
  }
  show("attached by hand", mesh.cells);
}

static void declared(void) {
  int got;
  table[1] = 7;
#pragma omp target update to(table)
#pragma omp target map(from: got)
  got = look_up(1), table[2] = 9;
#pragma omp target update from(table[2:1], calls)
  printf("declared %d %d %d\n", got, table[2], calls);
}

static void by_hand(double *a) {
  int device = omp_get_default_device(), host = omp_get_initial_device();
  double *block = omp_target_alloc(N * sizeof *a, device), *b = ramp();
  omp_target_memcpy(block, a, N * sizeof *a, 0, 0, device, host);
#pragma omp target data map(to: b[0:N])
#pragma omp target data use_device_ptr(b)
#pragma omp target is_device_ptr(block, b)
  {
    double *own = malloc(sizeof *own);
    for (int i = 0; i < N; i++) *own = b[i], block[i] += *own;
    free(own);
  }
  omp_target_memcpy(a, block, N * sizeof *a, 0, 0, host, device);
  omp_target_free(block, device);
  show("by hand", a);
}

static void deferred(double *a) {
  int sizes[2] = {N, 2};
#pragma omp target enter data map(to: a[0:N]) nowait depend(out: a[0])
#pragma omp target firstprivate(sizes) nowait depend(inout: a[0])
  for (int i = 0; i < sizes[0]; i++) a[i] *= sizes[1];
  sizes[1] = 3;
#pragma omp target exit data map(from: a[0:N]) nowait depend(in: a[0])
#pragma omp taskwait
  show("deferred", a);
}

static void from_threads(void) {
  double *a = ramp(), factors[N];
  for (int i = 0; i < N; i++) factors[i] = 2;
#pragma omp parallel for num_threads(4)
  for (int part = 0; part < 4; part++) {
    double own[N / 4];
#pragma omp target parallel for map(to: a[0:N], factors) map(from: own) num_threads(2)
    for (int i = 0; i < N / 4; i++) own[i] = a[part * N / 4 + i] * factors[i];
    if (own[0] != 2 * (part * N / 4 + 1)) abort();
  }
  show("from threads", a);
}

static void on_the_host(double *a) {
#pragma omp target if(0)
  a[0] = 50;
  show("on the host", a);
}

int main(void) {
  counted(ramp()), scratch(ramp(), 1), scratch(ramp(), 2), attached(ramp()), declared(), by_hand(ramp());
  deferred(ramp()), from_threads(), on_the_host(ramp()), attached_by_hand(ramp());
}
