/* Thread 0 hands its lock over and takes it back. It races only if it gets the lock again first. */
#include <omp.h>

int handed;

int main(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
  {
    int is_first = omp_get_thread_num() == 0;
    if (is_first) omp_set_lock(&lock);
#pragma omp barrier
    if (is_first) {
      for (volatile int wait = 0; wait < 100000; wait++) {}
      omp_unset_lock(&lock);
    }
    omp_set_lock(&lock);
    if (!is_first) handed = 1; // race: barging
    omp_unset_lock(&lock);
    if (is_first) handed = 2; // race: barging
  }
}
