/* A team of two passes barriers, then grows to four and passes one more. */
#include <omp.h>
#include <stdio.h>

static void work(int amount) {
  for (volatile int done = 0; done < 1000 * amount; done++) {
  }
}

int main(void) {
#pragma omp parallel num_threads(2)
  for (int round = 0; round < 3; round++) {
    work(1);
#pragma omp barrier
  }

#pragma omp parallel num_threads(4)
  {
    work(1 + omp_get_thread_num());
#pragma omp barrier
    work(1);
  }
  puts("done");
  return 0;
}
