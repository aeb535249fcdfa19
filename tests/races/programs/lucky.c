/* A lock hides one race in the even schedule, and the other needs more than ten threads. */
#include <omp.h>
#include <stdio.h>

int late, slots[10], first = -1;

int main(void) {
  int given = 0;
  scanf("%d", &given);
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    int id = omp_get_thread_num();
    if (id == 0) late = 1; // race: hidden
    for (volatile int wait = 0; wait < 20 * id; wait++) {}
#pragma omp critical
    if (first < 0) first = id;
    if (id == 1) late = 2; // race: hidden
  }
#pragma omp parallel
  slots[omp_get_thread_num() % 10]++; // race: crowded
  printf("given %d\nfirst %d\n", given, first);
}
