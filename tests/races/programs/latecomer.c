/* The lock orders the writes, unless the second thread gets there first after all its work. */
#include <omp.h>

int x;
volatile int work;

int main(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    x = 1; // race: late
#pragma omp critical
    {}
  } else {
    for (int i = 0; i < 100000; i++) work++;
#pragma omp critical
    {}
    x = 2; // race: late
  }
}
