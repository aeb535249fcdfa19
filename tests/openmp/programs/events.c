/* Cases in which each thread has the same events under any schedule. The argument names one. */
#include <omp.h>
#include <string.h>

static int cells[64], sum, zero;

static void regions(void) {
#pragma omp parallel num_threads(3)
  {
#pragma omp barrier
#pragma omp master
    {
#pragma omp parallel num_threads(2)
      cells[0]++;
    }
  }
#pragma omp parallel num_threads(5)
  cells[omp_get_thread_num()]++;
#pragma omp parallel if (zero)
  {
#pragma omp barrier
  }
#pragma omp parallel num_threads(2)
  cells[omp_get_thread_num()]++;
}

static void nested(void) {
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 1) {
#pragma omp parallel num_threads(3)
    {
#pragma omp barrier
    }
  }
}

static void loops(void) {
  omp_set_schedule(omp_sched_static, 4);
#pragma omp parallel num_threads(3)
  {
#pragma omp for
    for (int i = 0; i < 20; i++)
      cells[i]++;
#pragma omp for schedule(static, 2) nowait
    for (int i = 0; i < 20; i++)
      cells[20 + i]++;
#pragma omp for schedule(runtime)
    for (int i = 0; i < 20; i++)
      cells[40 + i]++;
#pragma omp for ordered schedule(static)
    for (int i = 0; i < 5; i++) {
#pragma omp ordered
      sum++;
    }
  }
}

static void doacross(void) {
#pragma omp parallel for ordered(1) schedule(static) num_threads(2)
  for (int i = 1; i < 5; i++) {
#pragma omp ordered depend(sink : i - 1)
    cells[i] += cells[i - 1];
#pragma omp ordered depend(source)
  }
}

static void alone(void) {
#pragma omp parallel num_threads(1)
  {
#pragma omp for schedule(dynamic, 2)
    for (int i = 0; i < 6; i++)
      cells[i]++;
#pragma omp sections
    {
      cells[0]++;
#pragma omp section
      cells[1]++;
    }
#pragma omp single
    sum++;
    int private;
#pragma omp single copyprivate(private)
    private = 1;
#pragma omp for reduction(+ : sum)
    for (int i = 0; i < 6; i++)
      sum += private;
  }
}

static void reductions(void) {
  for (int size = 3; size < 9; size += 4)
#pragma omp parallel num_threads(size) reduction(+ : sum)
  {
#pragma omp for reduction(+ : zero)
    for (int i = 0; i < 14; i++)
      zero += 0;
    sum++;
  }
}

static void locks(void) {
  omp_lock_t lock;
  omp_nest_lock_t nest;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nest);
  omp_test_lock(&lock);
  omp_test_lock(&lock);
  omp_unset_lock(&lock);
#pragma omp parallel num_threads(3)
  {
    omp_set_lock(&lock);
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nest);
    omp_test_nest_lock(&nest);
    omp_unset_nest_lock(&nest);
    omp_unset_nest_lock(&nest);
#pragma omp critical
    sum++;
#pragma omp flush
  }
  omp_destroy_lock(&lock);
  omp_destroy_nest_lock(&nest);
}

static void tasks(void) {
#pragma omp task depend(out : sum)
  sum++;
#pragma omp taskgroup
  {
#pragma omp task final(1)
#pragma omp task
    sum++;
  }
#pragma omp taskloop num_tasks(2)
  for (int i = 0; i < 6; i++)
    cells[i]++;
}

/* The other thread waits outside any scheduling point, so the primary thread runs every task. */
static void deferred(void) {
  int done = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) {
    }
  } else {
#pragma omp task depend(out : sum)
    sum++;
#pragma omp task depend(in : sum) depend(inout : zero)
    zero += sum;
#pragma omp task if (0) depend(in : zero)
    sum++;
#pragma omp task
    sum++;
#pragma omp taskyield
#pragma omp task
    sum++;
#pragma omp taskwait
    __atomic_store_n(&done, 1, __ATOMIC_RELEASE);
  }
}

static void league(void) {
#pragma omp teams distribute num_teams(2) thread_limit(1)
  for (int i = 0; i < 6; i++)
    cells[i]++;
}

int main(int count, char **arguments) {
#define CASE(name) if (!strcmp(arguments[1], #name)) name();
  CASE(regions) CASE(nested) CASE(loops) CASE(doacross) CASE(alone) CASE(reductions) CASE(locks)
  CASE(tasks) CASE(deferred) CASE(league)
}
