/* Each of three outer threads forks an inner team of its own size. */
#include <omp.h>
#include <stdio.h>

static void work(int amount) {
  for (volatile int done = 0; done < 2000 * amount; done++) {
  }
}

static void solve_block(int block) {
#pragma omp parallel num_threads(block + 2)
  {
    work(1 + omp_get_thread_num());
#pragma omp barrier
#pragma omp masked
    printf("block %d: %d threads at level %d\n", block, omp_get_num_threads(), omp_get_level());
    work(2);
  }
}

int main(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(3)
  solve_block(omp_get_thread_num());
  return 0;
}
