// The directives that move data order tasks by their depend clauses, and no further.
#include <stdio.h>

#define ENTER _Pragma("omp target enter data map(to: a) depend(mutexinoutset: b)")

int a[4], b, other;

int main(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : a[0])
    a[0] = 1; // race: nowait
#pragma omp task
    other = 1; // race: unrelated
#pragma omp target update to(a) depend(in : a[0]) \
    depend(out : b) nowait
    a[1] = a[0]; // race: nowait
#pragma omp task depend(in : b)
    a[2] = a[0];
    ENTER
    a[2]++;
#pragma omp task depend(out : b)
    a[3] = a[2];
#pragma omp target exit data map(release : a) depend(in : b)
    other = a[3]; // race: unrelated
  }
  printf("%d\ndone\n", a[3]);
}
