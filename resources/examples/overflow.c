/* This recursion fits the initial thread's stack, but not a worker's. */
#include <omp.h>
#include <stdio.h>

__attribute__((noinline)) static int search(int depth) {
  volatile char board[4096];
  for (int square = 0; square < 64 * (1 + omp_get_thread_num()); square++)
    board[square] = 0;
  board[depth] = 1;
  if (depth == 0)
    return 0;
  int moves = search(depth - 1) + board[depth];
  return depth % 20 == 0 ? moves + search(depth / 4) : moves;
}

int main(void) {
  int moves = 0;
#pragma omp parallel num_threads(4) reduction(+ : moves)
  moves += search(20 + 20 * omp_get_thread_num());
  printf("%d moves\n", moves);
  return 0;
}
