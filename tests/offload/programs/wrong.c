/* Each line with a `bad:` comment gives one finding, whose message holds the comment's text. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum { N = 32 };
struct mesh { int count; double *cells; };
volatile double sink;

#pragma omp declare target
int table[4] = {1, 2, 3, 4};
#pragma omp end declare target

static double *ramp(void) {
  double *values = malloc(N * sizeof *values);
  for (int i = 0; i < N; i++) values[i] = i + 1;
  return values;
}

static void never_copied_back(double *a) {
#pragma omp target teams distribute parallel for map(to: a[0:N])
  for (int i = 0; i < N; i++) a[i] *= 2;
  sink = a[3]; // bad: Change that to `map(tofrom: a[0:N])`
}

static void never_copied_out(void) {
  static int result[N];
#pragma omp target enter data map(alloc: result)
#pragma omp target
  result[1] = 1;
  sink = result[1]; // bad: Add `target update from(result)`
}

static void never_copied_in(double *a) {
#pragma omp target map(from: a[0:N])
  for (int i = 0; i < N; i++) a[i] += 1; // bad: Change that to `map(tofrom: a[0:N])`
}

static void only_allocated(void) {
  int in[N] = {0}, sum = 0;
#pragma omp target map(alloc: in) map(tofrom: sum)
  sum = in[5]; // bad: reads `in[5]`
}

static void half_written(double *a) {
#pragma omp target map(from: a[0:N])
  for (int i = 0; i < N / 2; i++) a[i] = 0;
  sink = a[0];
  sink = a[N - 1]; // bad: where nothing wrote it
}

static void section_too_short(double *a) {
#pragma omp target teams distribute parallel for map(a[0:N / 2])
  for (int i = 0; i < N; i++) a[i] = 0; // bad: Widen the section
}

static void section_begins_late(double *a) {
  double first;
#pragma omp target map(to: a[8:8]) map(from: first)
  first = a[0]; // bad: 64 bytes before
}

static void not_mapped(double *a) {
#pragma omp target
  a[1] = 0; // bad: is not mapped
}

static void stack_not_mapped(void) {
  int local[N], *pointer = local;
#pragma omp target
  pointer[2] = 1; // bad: is not mapped
}

static void no_update_to(double *a) {
  double sum = 0;
#pragma omp target data map(to: a[0:N])
  {
    a[2] = -1;
#pragma omp target map(to: a[0:N]) map(sum)
    sum = a[2]; // bad: Add `target update to(a[0:N])`
  }
}

static void no_update_from(double *a) {
#pragma omp target data map(a[0:N])
  {
#pragma omp target map(from: a[0:N])
    a[2] = -1;
    sink = a[2]; // bad: Add `target update from(a[0:N])`
  }
}

static void overwritten(double *a) {
#pragma omp target data map(a[0:N])
  a[4] = -1;
  sink = a[4]; // bad: has overwritten what the host wrote
}

static void released(double *a) {
#pragma omp target enter data map(to: a[0:N])
#pragma omp target
  a[0] = -1;
#pragma omp target exit data map(release: a[0:N])
  char copy[N * sizeof *a];
  memcpy(copy, a, sizeof copy); // bad: Change that to `map(from: a[0:N])`
  sink = copy[7];
}

static void shallow_copy(double *a) {
  struct mesh mesh = {N, a};
#pragma omp target map(mesh)
  mesh.cells[0] = 0; // bad: is not mapped
}

static void not_attached(double *a) {
  struct mesh mesh = {N, a};
#pragma omp target data map(a[0:N])
#pragma omp target map(mesh)
  mesh.cells[0] = 0; // bad: is not attached
}

static void declared(void) {
  int got;
  table[1] = 7;
#pragma omp target map(from: got)
  got = table[1]; // bad: target update to(table)
#pragma omp target
  table[2] = 9;
  sink = table[2]; // bad: target update from(table)
}

static void counted_atomically(void) {
  int count = 0;
#pragma omp target parallel map(to: count)
#pragma omp atomic
  count++;
  sink = count; // bad: Change that to `map(tofrom: count)`
}

static void device_pointer(double *a) {
#pragma omp target data map(a[0:N])
#pragma omp target data use_device_ptr(a)
  sink = a[0]; // bad: through a device pointer
}

static void block_never_filled(void) {
  int *block = omp_target_alloc(N * sizeof(int), 0), got;
#pragma omp target is_device_ptr(block) map(from: got)
  got = block[1]; // bad: omp_target_memcpy
  omp_target_free(block, 0);
}

static void extended(double *a) {
#pragma omp target data map(a[0:N / 2])
#pragma omp target map(a[0:N]) // bad: does not lie within it
  a[0] = 0;
}

static void section_too_long(double *a) {
#pragma omp target map(a[0:4 * N]) // bad: only 256 lie in
  a[0] = 0;
}

int main(void) {
  never_copied_out(), never_copied_back(ramp()), never_copied_in(ramp()), only_allocated(), half_written(ramp());
  section_too_short(ramp()), section_begins_late(ramp()), not_mapped(ramp()), stack_not_mapped();
  no_update_to(ramp()), no_update_from(ramp()), overwritten(ramp()), released(ramp());
  shallow_copy(ramp()), not_attached(ramp()), declared(), device_pointer(ramp()), block_never_filled();
  extended(ramp()), section_too_long(ramp()), counted_atomically();
}
