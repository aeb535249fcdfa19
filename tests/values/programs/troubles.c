// Its argument chooses a race, a crash, a failed assertion, a deadlock, endless recursion, or none.
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int cells[401];
double plate[30][40];

__attribute__((noinline)) static int look_up(int *table, int index) {
  assert(index < 7);
  return table[index]; // crash
}

__attribute__((noinline)) static int descend(int depth) {
  volatile char ballast[1 << 16];
  ballast[depth & 255] = 1;
  return descend(depth + 1) + ballast[0]; // descend
}

int main(int count, char **arguments) {
  char kind = count > 1 ? arguments[1][0] : 0;
  omp_lock_t locks[2];
  omp_init_lock(&locks[0]), omp_init_lock(&locks[1]);
  for (int row = 0; row < 30; row++)
    for (int column = 0; column < 40; column++)
      plate[row][column] = row * (40 - column); // plate
#pragma omp parallel num_threads(2)
  {
    int me = omp_get_thread_num(), other = 1 - me;
#pragma omp for
    for (int i = 0; i < 400; i++) {
      int step = 3 * i + me;
      cells[i] = cells[i + (kind == 'r')] + step; // race
    }
    if (me && (kind == 'c' || kind == 'a'))
      cells[0] = look_up(NULL, kind == 'c' ? 5 : 9); // look up
    if (me && kind == 's')
      cells[0] = descend(0);
    if (kind == 'd') {
      omp_set_lock(&locks[me]);
#pragma omp barrier
      omp_set_lock(&locks[other]); // wait
    }
  }
  printf("%d\n", cells[399]); // print
}
