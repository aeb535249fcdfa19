/* A parallel loop with schedule(dynamic, 4), as GCC before 4.9 lowered it. */
#include <stdbool.h>
#include <stdio.h>

void GOMP_parallel_loop_dynamic_start(void (*body)(void *), void *data, unsigned threads, long start,
                                      long end, long step, long chunk);
bool GOMP_loop_dynamic_next(long *start, long *end);
void GOMP_loop_end_nowait(void);
void GOMP_parallel_end(void);

__attribute__((noinline, disable_tail_calls)) static void loop_body(void *data) {
  long *squares = data, start, end;
  while (GOMP_loop_dynamic_next(&start, &end))
    for (long i = start; i < end; i++)
      squares[i] = i * i;
  GOMP_loop_end_nowait();
}

int main(void) {
  long squares[8];
  GOMP_parallel_loop_dynamic_start(loop_body, squares, 2, 0, 8, 1, 4);
  loop_body(squares);
  GOMP_parallel_end();
  printf("7 squared is %ld\n", squares[7]);
  return 0;
}
