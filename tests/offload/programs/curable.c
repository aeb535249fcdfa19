#include <stdio.h>
int a[8], b[8], c[8], got;

int main(void) {
#pragma omp target map(to: a)
  a[1] = 1;
#pragma omp target enter data map(to: b)
  b[2] = 2;
#pragma omp target map(from: got)
  got = b[2];
#pragma omp target map(tofrom: c[0:4])
  for (int i = 0; i < 8; i++) c[i] = i;
  printf("%d %d %d\n", a[1], got, c[3]);
}
