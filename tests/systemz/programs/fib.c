/* gprof counts 1 call of fib from main, and 176 from itself. */
#include <stdio.h>

int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

int main(void) {
  printf("%d\n", fib(10));
  return 0;
}
