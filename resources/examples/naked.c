/* A naked function has no prologue, and expects untouched registers. */
#include <stdio.h>

/* It has a convention of its own: the argument and the result in %r2, the way back in %r7. */
__attribute__((naked, noinline)) void identity(void) { __asm__("br %r7"); }

int main(void) {
  register long value __asm__("r2") = 42;
  __asm__ volatile("brasl %%r7, identity" : "+d"(value) : : "r0", "r1", "r3", "r4", "r5", "r7", "r14", "memory");
  long result = value;
  printf("identity(42) = %ld\n", result);
  return result != 42;
}
