/* A naked function has no prologue: its s390x assembly expects the registers as its caller left them. */
#include <stdio.h>

/* The argument arrives in %r2, where the result belongs too. */
__attribute__((naked, noinline)) long identity(long value) { __asm__("br %r14"); }

int main(void) {
  long result = identity(42);
  printf("identity(42) = %ld\n", result);
  return result != 42;
}
