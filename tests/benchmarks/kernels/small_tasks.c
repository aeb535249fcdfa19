/* Fibonacci numbers with a task for every call, so that nearly all the work is the runtime's. */
#include <stdio.h>
#include <stdlib.h>

static long fibonacci(int n) {
  long first, second;
  if (n < 2) return n;
#pragma omp task shared(first)
  first = fibonacci(n - 1);
#pragma omp task shared(second)
  second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

int main(int count, char **arguments) {
  long result;
#pragma omp parallel
#pragma omp single
  result = fibonacci(21 + atoi(arguments[1]));
  printf("%ld\n", result);
}
