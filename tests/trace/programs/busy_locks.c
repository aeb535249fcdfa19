/* Each of two threads takes a lock of its own again and again: three events a round, and no waiting. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double processor_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
  long rounds = atol(arguments[1]);
  omp_get_max_threads();
  double start = processor_seconds();
#pragma omp parallel num_threads(2)
  {
    omp_lock_t lock;
    omp_init_lock(&lock);
    for (long round = 0; round < rounds; round++) {
      omp_set_lock(&lock);
      omp_unset_lock(&lock);
    }
  }
  printf("%f\n", processor_seconds() - start);
}
