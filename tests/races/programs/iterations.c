/* Each race has one pair of iterations alone, so that a test knows the right values. */
#include <omp.h>
#include <stdio.h>

double blocks[1000];
int grid[40][40], lanes[100], slots[4000], owner[4000], ends[100], tasked, flushed;

static void add_ten(double *to) {
  for (int i = 0; i < 10; i++) to[i] += 1.5; // race: blocks
}

int main(void) {
#pragma omp parallel for
  for (int b = 0; b < 100; b++) add_ten(blocks + (b == 73 ? 410 : 10 * b));

#pragma omp parallel for collapse(2)
  for (unsigned long row = 0; row < 40; row++)
    for (int column = 19; column >= -20; column--) {
      if (row == 3 && column == -7) grid[0][0] = -5; // race: collapsed
      if (row == 31 && column == 2) grid[1][1] = grid[0][0]; // race: collapsed
    }

#pragma omp simd
  for (short lane = 0; lane < 100; lane++) lanes[lane == 60 ? 20 : lane] = 3 * lane; // race: simd

  /* Chunks take unequal times, and long enough for threads to be preempted, and watched for spinning. */
#pragma omp parallel for schedule(dynamic, 3)
  for (int k = 0; k < 4000; k++) {
    owner[k] = omp_get_thread_num();
    for (volatile int wait = 0; wait < k * 7919 % 3001; wait++) {}
    slots[k == 3900 ? 3500 : k] = k; // race: dynamic
  }

#pragma omp parallel
#pragma omp single
#pragma omp taskloop grainsize(5)
  for (int t = 0; t < 100; t++) ends[t == 90 ? 10 : t] = t; // race: taskloop

  /* A task is no part of the iteration in which its thread happens to run it. */
#pragma omp parallel for num_threads(2)
  for (int n = 0; n < 2; n++) {
#pragma omp task
    tasked = 1; // race: task
#pragma omp taskwait
  }

  /* The second build must keep what the first does about flushes, or it would take another course. */
#pragma omp parallel for num_threads(2)
  for (int f = 0; f < 2; f++) {
#pragma omp atomic read seq_cst
    lanes[f] = tasked;
    flushed = f + 7; // race: flush
  }
  printf("%d %d\ndone\n", owner[3500], owner[3900]);
}
