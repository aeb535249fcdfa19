#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int calls, own;
#pragma omp threadprivate(own)

__attribute__((noinline)) static int twice(int value) {
  int result = 2 * value;
  return result; // twice
}

int main(void) {
  int n = 8, sum = 0, offset = 3, scratch = -1, unused = 44, hits = 0;
  double cells[8];
  int *heap = calloc(n, sizeof *heap);
#pragma omp parallel num_threads(4) firstprivate(offset) private(scratch)
  {
    int me = omp_get_thread_num();
    own = 10 * me; // own
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < n; i++) {
      scratch = twice(i);
      cells[i] = scratch + offset; // cell
      heap[i] = me + 1; // heap
      sum += i; // sum
    }
#pragma omp critical
    calls += me + 1; // calls
#pragma omp atomic
    hits++; // hits
#pragma omp barrier
#pragma omp single
    for (int k = 0; k < 2; k++) {
#pragma omp task shared(cells)
      {
        cells[k] = k + offset; // task
      }
    }
  }
  printf("%d %g %d %d %d %d\n", sum, cells[7], heap[7], calls, hits, unused + scratch); // print
  return 0;
}
