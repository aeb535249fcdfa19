/* Ways in which a worker comes to need a large stack. Define one of them. */
#include <omp.h>
#include <stdio.h>
#define KEEP __attribute__((noinline))

static volatile int finished;
static long total;

KEEP static long descend(int levels) {
  char buffer[200];
  __asm__ volatile("" : : "r"(buffer) : "memory");
  return levels ? descend(levels - 1) + buffer[0] : 0;
}

KEEP static void chain(int levels) {
  if (levels) {
#if defined(TASKGROUP)
#pragma omp taskgroup
#pragma omp task
    chain(levels - 1);
#elif defined(UNTIED)
#pragma omp task untied
    chain(levels - 1);
#pragma omp taskwait
#elif defined(UNDEFERRED)
#pragma omp task if (0)
    chain(levels - 1);
#else
#pragma omp task
    chain(levels - 1);
#pragma omp taskwait
#endif
  }
#pragma omp atomic
  total++;
}

#if defined(THREADPRIVATE)
static char table[400000];
#pragma omp threadprivate(table)
#elif defined(REDUCTION)
static long sums[50000];
#endif

int main(void) {
#if defined(REDUCTION)
#pragma omp parallel for reduction(+ : sums)
  for (int i = 0; i < 50000; i++)
    sums[i] += i;
  total = sums[7];
#else
#if defined(RECURSION)
  descend(20000); /* no worker runs this */
#endif
#pragma omp parallel
  {
    int number = omp_get_thread_num();
#if defined(RECURSION)
    descend(number ? 2000 : 10);
#elif defined(SINGLE)
#pragma omp single
    descend(2000);
#elif defined(THREADPRIVATE)
    table[number] = (char)descend(300);
    total = table[omp_get_num_threads() - 1];
#elif defined(SPREAD)
#pragma omp single
    chain(1000);
#elif defined(EVERY_THREAD)
    chain(1000);
#else
    /* The others spin, and so steal nothing: the whole chain lies on one stack. */
    if (number == 1) {
      chain(CHAIN);
      finished = 1;
    }
    while (!finished)
      ;
#endif
  }
#endif
  printf("%ld\n", total);
  return 0;
}
