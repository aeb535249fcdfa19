/* Each case sets a lock in one task, and again in another of the same thread. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

#define IS(name) !strcmp(arguments[1], name)

omp_nest_lock_t lock;

static void enter(void) {
  printf("count %d\n", omp_test_nest_lock(&lock));
  fflush(stdout);
  omp_set_nest_lock(&lock); // waits
  puts("inside");
}

int main(int count, char **arguments) {
  omp_init_nest_lock(&lock);
  if (IS("reused")) {
#pragma omp task
    omp_set_nest_lock(&lock);
#pragma omp taskwait
#pragma omp task
    enter();
    return 0;
  }
  omp_set_nest_lock(&lock);
  if (IS("same")) enter();
  if (IS("team")) {
#pragma omp parallel num_threads(2)
#pragma omp masked
    enter();
  }
  if (IS("serialized")) {
#pragma omp parallel if (count > 5)
    enter();
  }
  if (IS("task")) {
#pragma omp task if (0)
    enter();
  }
}
