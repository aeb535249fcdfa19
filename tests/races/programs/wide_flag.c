/* The flag is too wide for the processor's atomics. */
#include <omp.h>
#include <stdio.h>

long double flag;
int early, late, seen;

int main(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    early = 1;
#pragma omp atomic write seq_cst
    flag = 1;
    late = 1; // race: late
  } else {
    for (long double value = 0; !value;) {
#pragma omp atomic read seq_cst
      value = flag;
    }
    seen = early;
    seen += late; // race: late
  }
  puts("done");
}
