// Every construct is reached, but none of the code on its own lines need run.
#include <stdio.h>
volatile int g; int a[100];
static inline int bad(void) { return g > 5; }
static inline void chk(void) { if (g > 7) a[1]++; }
static inline int work(void) { for (int i = 0; i < g; i++) a[i]++; return g; }
int main(int argc, char **argv) {
#pragma omp parallel
 {
#pragma omp single
  if (bad()) puts("a");
#pragma omp single nowait
  { chk(); if (argc > 3 && bad()) puts("b"); }
#pragma omp master
  if (bad()) puts("c");
#pragma omp critical
  if (bad()) puts("d");
#pragma omp task
  if (bad()) puts("e");
#pragma omp sections
  {
#pragma omp section
  if (bad()) puts("f");
#pragma omp section
  while (bad()) puts("g");
  }
#pragma omp for
  for (int i = 1; i < argc; i++) puts("h");
#pragma omp for nowait schedule(dynamic)
  for (int i = 1; i < argc; i++) puts("i");
#pragma omp taskgroup
  if (bad()) puts("j");
#pragma omp taskloop
  for (int i = 1; i < argc; i++) puts("k");
#pragma omp task if(0)
  {}
#pragma omp masked filter(99)
  puts("l");
 }
#pragma omp target
  a[2] = 1;
#pragma omp target teams distribute parallel for
  for (int i = 1; i < argc; i++) a[i] = i;
#pragma omp target data map(a)
  if (bad()) puts("m");
#pragma omp target update to(a)
#pragma omp teams
  if (bad()) puts("n");
}
