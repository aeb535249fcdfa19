/* Two threads wait, through a function, for flags that nobody sets. */
#include <omp.h>

volatile int flags[2];

__attribute__((noinline)) int is_set(int which) { return flags[which]; }

int main(void) {
#pragma omp parallel num_threads(2)
  while (!is_set(omp_get_thread_num())) continue;
}
