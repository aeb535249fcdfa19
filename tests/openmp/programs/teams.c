/* Teams that change, and programs that go wrong. The argument names a case. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

static void region(int size, int barriers) {
#pragma omp parallel num_threads(size)
  for (int i = 0; i < barriers; i++) {
#pragma omp barrier
  }
}

static void regrow(void) { region(4, 2), region(2, 3), region(4, 1); }

static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp master
  region(3, 2), region(3, 1);
}

static void narrowed(void) {
#pragma omp teams num_teams(1) thread_limit(4)
  region(4, 1), region(2, 2);
}

static void first(void) {
#pragma omp parallel /* first */
#pragma omp master
  printf("%d ", omp_get_num_threads());
}

static void second(void) {
#pragma omp parallel num_threads(2) /* second */
  {
#pragma omp barrier /* barrier */
#pragma omp critical /* critical */
    if (!omp_get_thread_num())
      printf("%d ", omp_get_num_threads());
  }
}

static void sizes(void) { first(), second(); }

static void settings(void) {
  omp_sched_t schedule;
  int chunk;
  omp_get_schedule(&schedule, &chunk);
  printf("%#x %d %d %d %d %d %d\n", schedule, chunk, omp_get_max_threads(), omp_get_dynamic(), omp_get_thread_limit(),
         omp_get_max_active_levels(), omp_get_max_task_priority());
#pragma omp parallel
#pragma omp master
#pragma omp parallel
#pragma omp master
  printf("%d in %d\n", omp_get_num_threads(), omp_get_team_size(1));
}

static void rounding(void) {
  float sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 1; i < 5000; i++)
    sum += (i % 2 ? 1e4f : -1e4f) / i + 0.1f * i;
  printf("%a\n", sum);
}

static void crossed(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    region(1, 0);
#pragma omp barrier
  } else {
#pragma omp barrier
    puts("passed");
  }
}

static void skipped(void) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num()) {
#pragma omp barrier
  }
}

static void wild(void) { omp_set_lock(0); /* wild */ }

static void fatal(void) {
#pragma omp error at(execution) severity(warning) message("careful")
#pragma omp error at(execution) severity(fatal) message("give up")
  puts("went on");
}

void GOMP_parallel_end(void), GOMP_taskgroup_end(void);
unsigned GOMP_sections_next(void);
__attribute__((weak)) int __kmpc_omp_task(void *, int, void *);
static void no_region(void) { GOMP_parallel_end(); }
static void no_loop(void) { GOMP_sections_next(); }
static void no_taskgroup(void) { GOMP_taskgroup_end(); }
static void no_task(void) { __kmpc_omp_task(0, 0, &no_task); }

static void target(void) {
  omp_set_num_threads(2);
#pragma omp parallel
#pragma omp master
#pragma omp target thread_limit(5)
  {
#pragma omp barrier
    printf("%d %d %d", omp_get_level(), omp_get_max_threads(), omp_get_thread_limit());
  }
}

static void lock_owner(void) {
  omp_nest_lock_t lock;
  omp_init_nest_lock(&lock), omp_set_nest_lock(&lock);
#pragma omp task shared(lock)
  printf("%d ", omp_test_nest_lock(&lock));
#pragma omp taskwait
  printf("%d", omp_test_nest_lock(&lock));
}

int main(int count, char **arguments) {
#define CASE(name) if (!strcmp(arguments[1], #name)) name();
  CASE(regrow) CASE(nested) CASE(narrowed) CASE(sizes) CASE(settings) CASE(rounding)
  CASE(crossed) CASE(skipped) CASE(wild) CASE(fatal) CASE(target) CASE(lock_owner)
  CASE(no_region) CASE(no_loop) CASE(no_taskgroup) CASE(no_task)
}
