/* gprof learns who called a function from the return address that its prologue leaves for mcount. */
#include <stdio.h>

__attribute__((noinline)) int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

int main(void) {
  printf("fib(10) = %d\n", fib(10));
  return 0;
}
