// Each case behaves for many steps, so that the filter trusts it, and then changes its ways.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 4096, STEPS = 12, LATE = 9 };
double table[N], rewritten[N], sums[N], *heap;
int order[N];
struct __attribute__((packed, aligned(64))) { char before[60]; long value; } straddling[N];
struct cell { long value; } *published[2];
double *scratch;
#pragma omp threadprivate(scratch)

__attribute__((noinline)) static void bump(struct cell *cell) {
  cell->value++; // race: stack
}

static void write_to_table(int step) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < N; i++) {
    sums[i] += table[order[i]]; // race: table
    if (step == LATE && i == N - 1) table[order[100]] = 1; // race: table
  }
}

static void write_past_the_line(int step) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < N; i++) {
    sums[i] += straddling[order[i] & -2].value + straddling[order[i] & -2].before[0]; // race: straddle
    if (step == LATE && i == 0) ((char *)&straddling[order[N - 2]].value)[7] = 1; // race: straddle
  }
}

static void free_the_table(int step) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < N; i++) {
    if (step <= LATE && i < N / 2) sums[i] += heap[1000 + order[i] % 2000]; // race: freed
    if (step == LATE && i == N - 1) free(heap); // race: freed
  }
}

static void write_own_part(int step) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < N; i++) {
    sums[i] += rewritten[order[i]];
    if (step == LATE) rewritten[order[i]] = 1;
  }
}

static void share_a_frame(int step) {
#pragma omp parallel num_threads(2)
  {
    struct cell mine = {0};
    published[omp_get_thread_num()] = &mine;
#pragma omp barrier
    for (int i = 0; i < 100; i++) bump(&mine);
    if (step == LATE && omp_get_thread_num()) sums[0] = published[0]->value; // race: stack
#pragma omp barrier
  }
}

static void use_own_scratch(void) {
#pragma omp parallel for num_threads(2) schedule(dynamic, 8)
  for (int i = 0; i < N; i++) {
    scratch[order[i] % 4] = i;
    sums[i] += scratch[order[i] % 4];
  }
}

int main(void) {
  heap = calloc(N, sizeof *heap);
  for (int i = 0; i < N; i++) order[i] = i * 5 % N;
#pragma omp parallel num_threads(2)
  scratch = malloc(4 * sizeof *scratch);
  for (int step = 0; step < STEPS; step++) {
    write_to_table(step);
    write_past_the_line(step);
    free_the_table(step);
    write_own_part(step);
    share_a_frame(step);
    use_own_scratch();
#ifdef UNREPEATABLE
    if (step == LATE - 2 && system("true")) return 1;
#endif
  }
  puts("done");
}
