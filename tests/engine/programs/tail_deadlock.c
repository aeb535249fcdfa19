/* Each thread ends the region by asking for the other's lock, which the optimiser makes a jump. */
#include <omp.h>

static omp_lock_t locks[2];

int main(void) {
  omp_init_lock(&locks[0]);
  omp_init_lock(&locks[1]);
#pragma omp parallel num_threads(2) // region
  {
    int own = omp_get_thread_num();
    omp_set_lock(&locks[own]); // taken
#pragma omp barrier
    omp_set_lock(&locks[1 - own]);
  }
}
