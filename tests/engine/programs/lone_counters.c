/* Each loop changes one register and nothing else, so whichever is overlooked makes its loop seem stuck. */
#include <stdio.h>

#define COUNT_IN(name)                                              \
  {                                                                 \
    register long left __asm__(#name) = 20000000;                   \
    while (left) __asm__ volatile(DECREMENT : "+r"(left) : : "cc"); \
  }

int main(void) {
#ifdef __x86_64__
#define DECREMENT "decq %0"
  COUNT_IN(rax) COUNT_IN(rbx) COUNT_IN(rcx) COUNT_IN(rdx) COUNT_IN(rsi) COUNT_IN(rdi) COUNT_IN(r8)
  COUNT_IN(r9) COUNT_IN(r10) COUNT_IN(r11) COUNT_IN(r12) COUNT_IN(r13) COUNT_IN(r14) COUNT_IN(r15)
#else
#define DECREMENT "aghi %0, -1"
  COUNT_IN(r0) COUNT_IN(r1) COUNT_IN(r2) COUNT_IN(r3) COUNT_IN(r4) COUNT_IN(r5) COUNT_IN(r6) COUNT_IN(r7)
  COUNT_IN(r8) COUNT_IN(r9) COUNT_IN(r10) COUNT_IN(r12) COUNT_IN(r13) COUNT_IN(r14)
#endif
  puts("done");
}
