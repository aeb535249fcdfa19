/* Each race is between two late iterations that one thread runs, far from the ends of its share. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 600000, EARLIER = 250001, LATER = 280003 };
int a[N], b[N], c[N], d[N], e[N], slots[64], bins[16], rows[N / 8][8], shared;
char bytes[N];

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) a[i] = a[i == LATER ? EARLIER : i] + 1; // race: static
#pragma omp parallel for
  for (int i = 0; i < N; i++) b[i] = b[i == EARLIER ? LATER : i] + 1; // race: read_first
#pragma omp parallel for schedule(guided)
  for (int i = 0; i < N; i++) c[i] = c[i == N - 50000 ? i - 1 : i] + 1; // race: guided
#pragma omp simd
  for (int i = 0; i < N; i++) d[i] = d[i == LATER ? i - 1 : i] + 1; // race: simd
#pragma omp parallel for
  for (int i = 0; i < N / 8; i++)
    for (int k = 0; k < 8 + (i == N / 20); k++) ((int *)rows[i])[k] = k; // race: range

#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    if (i == EARLIER) slots[omp_get_thread_num()] += 1;
    if (i == EARLIER + 2) shared = slots[0]; // race: behind_an_exempt_access
    if (i == LATER) slots[0] = 2;            // race: behind_an_exempt_access
  }

#pragma omp parallel
  {
    int *scratch = malloc(4 * sizeof(int)), own[4];
#pragma omp for
    for (int i = 0; i < N; i++) {
      scratch[i % 4] = own[i % 4] = i;
      bytes[i] += 1;
      e[i] += scratch[i % 4] + own[i % 4];
      slots[omp_get_thread_num()]++;
#pragma omp atomic
      bins[i % 16]++;
    }
    free(scratch);
  }
  puts("done");
}
