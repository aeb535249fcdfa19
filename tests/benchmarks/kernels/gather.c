/* Reads of a 32 MiB table in random order. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int n = 1 << 22, rounds = atoi(arguments[1]);
  double *table = malloc(sizeof(double) * n), *gathered = malloc(sizeof(double) * n);
  int *indexes = malloc(sizeof(int) * n);
  unsigned long state = 1;
  for (int i = 0; i < n; i++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    indexes[i] = state >> 42;
    table[i] = i;
  }
  for (int round = 0; round < rounds; round++)
#pragma omp parallel for
    for (int i = 0; i < n; i++) gathered[i] = table[indexes[i]] + round;
  printf("%.1f\n", gathered[n / 2]);
}
