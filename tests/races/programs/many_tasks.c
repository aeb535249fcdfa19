/* Among many tasks that read one variable, at most one is not awaited before it is written.
   Arguments: what ties each task to others, and the number of the one that escapes. */
#include <stdlib.h>
#include <string.h>

enum { TASKS = 20000 };
long shared = 1, sum, results[TASKS];

static void work(const char *tie, int number) {
  results[number] = shared;
  if (!strcmp(tie, "lock")) {
#pragma omp critical
    sum++;
  }
}

int main(int count, char **arguments) {
  const char *tie = arguments[1];
  int escapes = atoi(arguments[2]);
#pragma omp parallel
#pragma omp single
  {
    shared = 2;
    for (int number = 0; number < TASKS; number++) {
      if (number == escapes) {
#pragma omp task
#pragma omp task
        work("none", number);
      } else if (!strcmp(tie, "depend")) {
#pragma omp task depend(out : results[number])
        work(tie, number);
      } else {
#pragma omp task
        work(tie, number);
      }
    }
#pragma omp taskwait
    shared = 3;
  }
}
