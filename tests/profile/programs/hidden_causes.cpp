// Each case scales badly for a reason that no OpenMP construct shows.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <omp.h>

struct Tally {
  long hits;
  double sum;
};

__attribute__((noinline)) void count(Tally &tally, double value) {
  tally.hits++;
  tally.sum += value;
}

static double work(int steps) {
  double sum = 0;
  for (int step = 0; step < steps; step++)
    sum += std::sqrt(step + 1.0);
  return sum;
}

int main(int, char **arguments) {
  double sum = 0;
  Tally *tallies = new Tally[omp_get_max_threads()]();
  std::mutex mutex;
  switch (atoi(arguments[1])) {
  case 0:
#pragma omp parallel for
    for (int i = 0; i < 1000000; i++)
      count(tallies[omp_get_thread_num()], i);
    break;
  case 1:
#pragma omp parallel for
    for (int i = 0; i < 200; i++) {
      std::lock_guard<std::mutex> guard(mutex);
      sum += work(5000 + i % 2);
    }
    break;
  case 2:
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 200000; i++)
      sum += rand() % 7;
    break;
  default:
#pragma omp parallel // setup
    for (int round = 0; round < 10; round++) {
      if (omp_get_thread_num() == 0)
        sum += work(100000 + round);
#pragma omp barrier
#pragma omp for reduction(+ : sum)
      for (int i = 0; i < 128; i++)
        sum += work(1000 + i % 2);
    }
  }
  printf("%g\n", sum + tallies[0].sum);
}
