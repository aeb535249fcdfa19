/* Adds records of 32 numbers into 1,024 bins, each with a lock of its own. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { BINS = 1024, WIDTH = 32 };
static struct { omp_lock_t lock; long sums[WIDTH]; } bins[BINS];

int main(int count, char **arguments) {
  int records = 25000 * atoi(arguments[1]);
  for (int bin = 0; bin < BINS; bin++) omp_init_lock(&bins[bin].lock);
#pragma omp parallel for
  for (int record = 0; record < records; record++) {
    int bin = record * 2654435761u >> 22;
    omp_set_lock(&bins[bin].lock);
    for (int k = 0; k < WIDTH; k++) bins[bin].sums[k] += record ^ k;
    omp_unset_lock(&bins[bin].lock);
  }
  printf("%ld\n", bins[7].sums[3]);
}
