/* Compiled for an executable, this reaches libc's variables and its own thread-local ones directly. */
#include <stdio.h>
#include <unistd.h>

__thread int seen = 7;
static __thread long history[8];
static volatile int scale = 1000;

int count_options(int count, char **words) {
  optind = 1;
  while (getopt(count, words, "ab") != -1)
    history[seen++ % 8] += fileno(stderr);
  return scale * optind + 10 * seen + history[0];
}
