/* Passes barriers for ever. */
#include <stdio.h>

int main(void) {
  puts("started");
  fflush(stdout);
#pragma omp parallel
  for (;;) {
    for (volatile int i = 0; i < 20000; i++) {
    }
#pragma omp barrier
  }
}
