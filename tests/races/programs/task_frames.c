// Tasks keep their deeper frames to themselves for long, so that the filter trusts them. With LATE, one then does not.
#include <stdio.h>

__attribute__((noinline)) static void bump(long *counter) {
  ++*counter; // race: frame
}

__attribute__((noinline)) static long count(int shares) {
  long counters[64] = {0};
  for (int i = 0; i < 64; i++) bump(&counters[i]);
  if (shares) {
#pragma omp task shared(counters)
    counters[0] = 5; // race: frame
    bump(counters);
#pragma omp taskwait
  }
  return counters[0];
}

static long tree(int depth, int path) {
  long left, right;
  if (!depth) return count(LATE && !path);
#pragma omp task shared(left)
  left = tree(depth - 1, 2 * path);
#pragma omp task shared(right)
  right = tree(depth - 1, 2 * path + 1);
#pragma omp taskwait
  return left + right;
}

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    tree(8, 1);
    tree(8, 0);
  }
  puts("done");
}
