/* Lines with the same label have one cause. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

double x[64], y[64], total, largest;
int flag, leaves, late[100];

static void fill(double *scratch, int seed) {
  scratch[0] = seed; // race: scratch
  scratch[1] = -seed; // race: scratch
}

static void three_causes_in_one_loop(void) {
  double scratch[2];
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 8; i++) {
    fill(scratch, i);
    double step = scratch[1]; // race: scratch
    x[5] += step; // race: scatter
    y[5] += step; // race: scatter
    total += step; // race: total
    largest = step; // race: largest
  }
}

static void descend(int depth) {
  if (!depth) {
    leaves++; // race: leaves
    return;
  }
  for (int child = 0; child < 2; child++) {
#pragma omp task // spawn
    descend(depth - 1);
  }
}

static void *raise_flag(void *unused) {
  flag = 1; // race: flag
  return unused;
}

static void neighbours(void) {
#pragma omp parallel for
  for (int i = 0; i < 99; i++) late[i] = late[i + 1]; // race: neighbours
}

static void rows_of_one_matrix(void) {
  int *rows[2];
  for (int row = 0; row < 2; row++) rows[row] = malloc(8 * sizeof(int));
#pragma omp parallel num_threads(2)
  {
    rows[0][1] = 1; // race: rows
    rows[1][5] = 1; // race: rows
  }
}

int main(void) {
  rows_of_one_matrix();
  three_causes_in_one_loop();
  neighbours();
#pragma omp parallel num_threads(3) // team
#pragma omp single
  descend(1); // root
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(threads + i, NULL, raise_flag, NULL); // create
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  puts("done");
}
