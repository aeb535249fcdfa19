#include <omp.h>
#include <stdio.h>

static int squares[64], order[64], next;

int main(int count, char **arguments) {
  int team = omp_get_max_threads(), covered = 0;
  if (arguments[1][0] == 'f') omp_set_dynamic(0);
#pragma omp parallel for
  for (int i = 0; i < 64; i++) squares[i] = i * i;
  if (arguments[1][0] == 'o') {
#pragma omp parallel for // begins to vary
    for (int i = 0; i < 64; i++)
#pragma omp critical
      order[next++] = i;
  }
#pragma omp parallel num_threads(team) reduction(+ : covered)
  for (int i = omp_get_thread_num(); i < 64; i += team) covered += squares[i] + order[i] * i;
  printf("%d\n", covered);
}
