/* Every way in which control can leave a block. Each `Runs N` is the true count of its line. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define KEEP __attribute__((noinline))
static jmp_buf back;
volatile int sink;

KEEP int twice(int x) { return sink = 2 * x; }  // Runs 34
KEEP int thrice(int x) { return sink = 3 * x; } // Runs 66
int (*volatile operations[])(int) = {twice, thrice, thrice};

KEEP int fib(int n) {
  if (n < 2)  // Runs 177
    return n; // Runs 89
  return fib(n - 1) + fib(n - 2); // Runs 88
}

KEEP void jump_on_odd(int i) {
  if (i % 2)
    longjmp(back, 1); // Runs 5
  sink = i;           // Runs 5
}

KEEP void classify(int i) {
  switch (i % 5) {
  case 0:
  case 1:
    sink = 1; // Runs 8
  case 2:
    sink = 2; // Runs 12
    break;
  case 4:
    sink = 4; // Runs 4
  }
}

KEEP void dispatch(int i) {
  static void *places[] = {&&even, &&odd};
  if (i == 0)
    goto odd;
  goto *places[i % 2];
even:
  sink = 0; // Runs 9
odd:
  sink = 1; // Runs 20
}

KEEP void finish(void) {
  puts("done"); // Runs 1
  exit(0);
}

int main(void) {
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 100; i++)
    operations[i % 3](i); // Runs 100
  for (int i = 0; i < 20; i++)
    classify(i), dispatch(i); // Runs 20
  for (volatile int i = 0; i < 10; i++)
    if (!setjmp(back)) {
      jump_on_odd(i); // Runs 10
      sink = -1;      // Runs 5
    }
  sink = fib(10); // Runs 1
  finish();
  sink = 7; // Runs 0
}
