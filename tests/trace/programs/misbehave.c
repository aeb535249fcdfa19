/* Ends, or abuses its process, in the way that its argument names. */
#include <fcntl.h>
#include <omp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf escape;
static int *volatile nowhere;

__attribute__((noinline)) int overflow(int level) {
  volatile char frame[500];
  frame[0] = level;
  return level < 0 ? 0 : overflow(level + 1) + frame[0];
}

__attribute__((noinline)) void jump(int level) {
  if (!level)
    longjmp(escape, 1);
  jump(level - 1);
  puts("not reached");
}

__attribute__((noinline)) void meet(int times) {
#pragma omp parallel num_threads(2)
  for (int time = 0; time < times; time++) {
#pragma omp barrier
  }
}

int main(int count, char **arguments) {
  const char *way = arguments[1];
  meet(3);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
    if (!strcmp(way, "crash"))
      *nowhere = 1;
    if (!strcmp(way, "overflow"))
      overflow(0);
    if (!strcmp(way, "kill"))
      raise(SIGKILL);
    if (!strcmp(way, "_exit"))
      _exit(3);
    if (!strcmp(way, "abort"))
      abort();
  }
  if (!strcmp(way, "longjmp") && !setjmp(escape))
    jump(5);
  if (!strcmp(way, "fork") && fork())
    return wait(NULL) < 0;
  if (!strcmp(way, "descriptors")) {
    for (int descriptor = 3; descriptor < 64; descriptor++)
      close(descriptor);
    open(arguments[2], O_RDWR);
    for (int round = 0; round < 5000; round++) {
#pragma omp critical
      count++;
    }
  }
  meet(1);
  puts("done");
}
