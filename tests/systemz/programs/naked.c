#include <stdio.h>

__attribute__((naked, noinline)) long identity(long value) { __asm__("br %r14"); }

int main(void) {
  printf("%ld\n", identity(42));
  return 0;
}
