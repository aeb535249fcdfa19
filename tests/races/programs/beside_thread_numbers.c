/* Races between iterations or tasks that one thread ran, in code that can also tell threads apart. */
#include <math.h>
#include <omp.h>
#include <stdio.h>

#define N 800
int values[N], owners[N], counts[256], total;

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    owners[i] = omp_get_thread_num();
    values[i] = i % 2 ? values[i - 1] : 1; // race: stored
  }
#pragma omp parallel
  {
    int id = omp_get_thread_num();
    if (id == 999) printf("thread %d, %g\n", id, sqrt(id));
#pragma omp for
    for (int i = 0; i < N; i++) {
      counts[id]++;
      values[i / 2]++; // race: indexed
    }
  }
#pragma omp parallel
  {
    int done = 0;
#pragma omp for
    for (int i = 0; i < N; i++) {
      owners[i] = done++;
      values[i / 2]--; // race: carried
    }
  }
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    for (int i = 0; i < 2; i++) {
#pragma omp task
      total += ++counts[omp_get_thread_num()]; // race: tasks
    }
#pragma omp taskwait
  } else {
    for (volatile int wait = 0; wait < 100000; wait++) {}
  }
  puts("done");
}
