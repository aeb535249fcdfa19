/* Merge sort by recursive tasks, down to runs of 256. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void sort(int *items, int *spare, int n) {
  if (n < 2) return;
  int half = n / 2;
  if (n > 256) {
#pragma omp task
    sort(items, spare, half);
#pragma omp task
    sort(items + half, spare + half, n - half);
#pragma omp taskwait
  } else {
    sort(items, spare, half);
    sort(items + half, spare + half, n - half);
  }
  int left = 0, right = half, out = 0;
  while (left < half && right < n) spare[out++] = items[left] <= items[right] ? items[left++] : items[right++];
  while (left < half) spare[out++] = items[left++];
  memcpy(items, spare, sizeof(int) * out);
}

int main(int count, char **arguments) {
  int n = atoi(arguments[1]) << 18, *items = malloc(sizeof(int) * n), *spare = malloc(sizeof(int) * n);
  for (int i = 0; i < n; i++) items[i] = i * 2654435761u >> 8;
#pragma omp parallel
#pragma omp single
  sort(items, spare, n);
  printf("%d\n", items[n / 2]);
}
