/* A race, then many threads one after the other, then so many GiB touched as the argument says. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int count;

static void *rest(void *argument) { return argument; }

int main(int argc, char **argv) {
  long size = atol(argv[1]) << 30;
  char *volatile block = malloc(size + 1);
#pragma omp parallel
  count++;
  for (int i = 0; i < 300; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, rest, NULL);
    pthread_join(thread, NULL);
  }
#pragma omp parallel for
  for (long i = 0; i < size; i += 1 << 16) block[i] = 1;
  puts("done");
}
