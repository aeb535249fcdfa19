/* Each race shows only if the thread that hands out the work is the last to reach the critical section. */
#include <omp.h>
#include <stdio.h>

int forked, spawned;

static void late_through_critical(int laps) {
  for (volatile int lap = 0; lap < laps; lap++) {}
#pragma omp critical
  {}
}

int main(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    forked = 1; // race: fork
    late_through_critical(0);
  } else {
    late_through_critical(100);
    forked = 2; // race: fork
  }
#pragma omp parallel num_threads(2)
#pragma omp masked
  {
    for (volatile int lap = 0; lap < 100000; lap++) {} /* until the other thread is idle */
#pragma omp task
    {
      late_through_critical(100);
      spawned = 2; // race: task
    }
    spawned = 1; // race: task
    late_through_critical(0);
  }
  puts("done");
}
