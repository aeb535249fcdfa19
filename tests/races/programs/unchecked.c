#include <stdio.h>

extern int shared;
void touch(void);

__attribute__((no_sanitize("thread"))) void opted_out(void) { shared++; }
__attribute__((naked)) void bare(void) { __asm__("ret"); }

int main(void) {
#pragma omp parallel
  {
    opted_out();
    bare();
    touch();
  }
  puts("done");
}
