// uftrace gives a method and the region in it the same name.
#include <unistd.h>

struct Solver {
  void step() {
#pragma omp parallel num_threads(3)
    {
      usleep(1000);
#pragma omp barrier
      usleep(1000);
    }
  }
};

int main() {
  for (int round = 0; round < 2; round++)
    Solver().step();
}
