#include <stdio.h>

int total, counted;

int main(void) {
#pragma omp parallel
  {
#pragma omp atomic
    counted++;
    total++; // race: total
  }
  puts("done");
}
