/* A recursion with a buffer in each frame. It fits the initial thread's stack, but not a worker's. */
#include <omp.h>
#include <stdio.h>

__attribute__((noinline)) static int search(int depth) {
  volatile char board[4096];
  board[depth] = 1;
  return depth == 0 ? 0 : search(depth - 1) + board[depth];
}

int main(void) {
  int moves = 0;
#pragma omp parallel num_threads(4) reduction(+ : moves)
  moves += search(20 + 20 * omp_get_thread_num());
  printf("%d moves\n", moves);
  return 0;
}
