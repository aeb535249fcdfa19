// uftrace gives a method and the region in it the same name.
#include <unistd.h>

struct Solver {
  __attribute__((noinline)) void step() {
#pragma omp parallel num_threads(3)
    {
      char scratch[5000];
      gethostname(scratch, sizeof scratch);
#pragma omp barrier
      usleep(1000);
    }
  }
};

int main() {
  for (int round = 0; round < 2; round++)
    Solver().step();
}
