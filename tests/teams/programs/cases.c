/* Small programs that hang or nearly do, and correct ones that look alike. The argument picks one.
   Tests find a line by the name in its comment. */
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

omp_lock_t a, b, gate, forks[5];
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t never = PTHREAD_COND_INITIALIZER;
pthread_rwlock_t left = PTHREAD_RWLOCK_INITIALIZER, right = PTHREAD_RWLOCK_INITIALIZER;
volatile int flag, seen[64];

APART void work(int units) {
  for (volatile int step = 0; step < units * 1000; step++) {
  }
}

APART void meet(void) {
  seen[omp_get_thread_num()]++;
#pragma omp barrier /* meet */
}

APART void nest(omp_lock_t *outer, omp_lock_t *inner) {
  omp_set_lock(outer); /* nest outer */
  omp_set_lock(inner); /* nest inner */
  omp_unset_lock(inner);
  omp_unset_lock(outer);
  seen[omp_get_thread_num()]++;
}

APART void two_barriers(void) {
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() == 0) {
    work(1);
#pragma omp barrier /* first of two */
    seen[0] = 1;
  } else {
    seen[omp_get_thread_num()] = 2;
#pragma omp barrier /* second of two */
    work(2);
  }
}

APART void merged_barriers(void) {
#pragma omp parallel num_threads(4)
  if (omp_get_thread_num() % 2) {
#pragma omp barrier /* first merged */
  } else {
#pragma omp barrier /* second merged */
  }
}

APART void tail_called_barrier(void) {
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() % 2) {
      meet();
      work(1);
    } else {
      work(2);
      meet();
      seen[omp_get_thread_num()] = 3;
    }
    meet();
  }
}

APART void duplicated_barrier(void) {
#pragma omp parallel num_threads(4)
  {
    int odd = omp_get_thread_num() % 2;
    for (int round = 0; round < 3; round++) {
      if (odd)
        work(1);
#pragma omp barrier
      if (odd)
        work(2);
#pragma omp single
      work(1);
    }
  }
}

APART void in_single(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp single /* single */
    meet();
    work(1);
  }
}

APART void after_single(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp single nowait
    work(1);
#pragma omp barrier
    work(1);
  }
}

APART void meet_and_work(void) {
#pragma omp barrier /* meet and work */
  work(1);
}

APART void in_single_no_tail_call(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp single
    meet_and_work();
    work(1);
  }
}

APART void in_masked(void) {
#pragma omp parallel num_threads(4)
  {
#pragma omp master /* masked */
    meet();
    if (omp_get_thread_num())
      meet();
  }
}

APART void in_critical(void) {
#pragma omp parallel num_threads(4)
#pragma omp critical /* critical */
  meet();
}

APART void region_in_critical(void) {
#pragma omp critical
#pragma omp parallel num_threads(3)
  meet();
#pragma omp single
  meet();
}

APART void lock_cycle(void) {
#pragma omp parallel num_threads(3)
  {
    int me = omp_get_thread_num();
    if (me < 2)
      omp_set_lock(me ? &b : &a); /* cycle first */
#pragma omp barrier
    if (me < 2)
      omp_set_lock(me ? &a : &b); /* cycle second */
    work(1);
  }
}

APART void tail_called_lock(void) {
  omp_set_lock(&a);
#pragma omp parallel num_threads(2) // tail called lock
  omp_set_lock(&a);
}

APART void lock_twice(void) {
  nest(&a, &a);
  work(1);
}

APART void lock_left_behind(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num())
    omp_set_lock(&a);
  omp_set_lock(&a);
  work(1);
}

static void *await_signal(void *unused) {
  pthread_mutex_lock(&mutex);
  pthread_cond_wait(&never, &mutex); /* condition */
  return unused;
}

APART void lost_signal(void) {
  pthread_t thread;
  pthread_create(&thread, 0, await_signal, 0);
  pthread_join(thread, 0); /* join */
  work(1);
}

APART void spin(void) {
#pragma omp parallel num_threads(3)
  {
    while (omp_get_thread_num() == 1 && !flag) {
    }
    meet();
    flag = 1;
  }
}

/* Each thread in turn takes its own lock and then its neighbour's. */
static void take_turns(int threads, int gated) {
#pragma omp parallel num_threads(threads)
  for (int turn = 0; turn < threads; turn++) {
    if (turn == omp_get_thread_num()) {
      if (gated)
        omp_set_lock(&gate);
      nest(&forks[turn], &forks[(turn + 1) % threads]);
      if (gated)
        omp_unset_lock(&gate);
    }
#pragma omp barrier
  }
}

APART void inversion(void) { take_turns(2, 0); }
APART void philosophers(void) { take_turns(5, 0); }
APART void gated_inversion(void) { take_turns(2, 1); }

/* So many locks that few pairs are ever taken in both orders. Only one thread transfers at a time. */
APART void many_accounts(void) {
  static omp_lock_t accounts[2000];
  for (int account = 0; account < 2000; account++)
    omp_init_lock(&accounts[account]);
#pragma omp parallel num_threads(2)
  for (unsigned turn = 0, seed = 1 + omp_get_thread_num(); turn < 2; turn++) {
    for (int transfer = 0; turn == omp_get_thread_num() && transfer < 4000; transfer++) {
      int from = rand_r(&seed) % 2000, to = rand_r(&seed) % 2000;
      if (from != to)
        nest(&accounts[from], &accounts[to]);
    }
#pragma omp barrier
  }
}

APART void one_thread_inversion(void) {
  nest(&a, &b);
  nest(&b, &a);
}

APART void task_inversion(void) {
#pragma omp parallel num_threads(1)
  {
#pragma omp task
    nest(&a, &b);
#pragma omp task
    nest(&b, &a);
  }
}

APART void try_inversion(void) {
  nest(&a, &b);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    omp_set_lock(&b);
    if (omp_test_lock(&a))
      omp_unset_lock(&a);
    omp_unset_lock(&b);
  }
}

APART void reader_inversion(void) {
#pragma omp parallel num_threads(2)
  {
    pthread_rwlock_rdlock(omp_get_thread_num() ? &left : &right);
    pthread_rwlock_rdlock(omp_get_thread_num() ? &right : &left);
    pthread_rwlock_unlock(&left);
    pthread_rwlock_unlock(&right);
  }
}

APART void two_imbalances(void) {
#pragma omp parallel num_threads(4)
  {
    work(omp_get_thread_num() == 1 ? 300 : 10);
#pragma omp barrier /* cheaper */
    work(omp_get_thread_num() == 2 ? 600 : 10);
#pragma omp barrier /* costlier */
    work(1);
  }
}

APART void balanced(void) {
#pragma omp parallel
  for (int round = 0; round < 10; round++) {
    work(100);
#pragma omp barrier
  }
}

APART void tasks_at_barrier(void) {
#pragma omp parallel num_threads(4)
#pragma omp single
  for (int task = 0; task < 200; task++) {
#pragma omp task
    work(20);
  }
}

APART void task_family(void) {
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : flag)
    {
#pragma omp task /* child */
      work(50);
      work(100);
    }
#pragma omp task depend(in : flag) /* dependent */
    work(1);
  }
}

APART void team_shrinks_and_grows(void) {
  int sum = 0;
  for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(round == 1 ? 2 : 8) reduction(+ : sum) /* resized */
    {
      work(1 + omp_get_thread_num());
      meet();
      work(1);
      meet();
      sum++;
    }
  }
  seen[0] = sum;
}

APART void serialized(void) {
#pragma omp parallel if (flag)
  work(5);
}

#define CASE(name) {#name, name}

int main(int count, char **arguments) {
  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {
      CASE(two_barriers), CASE(merged_barriers), CASE(tail_called_barrier), CASE(duplicated_barrier),
      CASE(in_single), CASE(in_masked), CASE(in_critical), CASE(region_in_critical), CASE(lock_cycle),
      CASE(lock_twice), CASE(lock_left_behind), CASE(lost_signal), CASE(spin), CASE(inversion),
      CASE(philosophers), CASE(gated_inversion), CASE(one_thread_inversion), CASE(task_inversion),
      CASE(try_inversion), CASE(reader_inversion), CASE(two_imbalances), CASE(balanced),
      CASE(tasks_at_barrier), CASE(task_family), CASE(team_shrinks_and_grows), CASE(serialized),
      CASE(many_accounts), CASE(after_single), CASE(in_single_no_tail_call), CASE(tail_called_lock),
  };
  omp_init_lock(&a);
  omp_init_lock(&b);
  omp_init_lock(&gate);
  for (int fork = 0; fork < 5; fork++)
    omp_init_lock(&forks[fork]);
  for (unsigned index = 0; index < sizeof cases / sizeof *cases; index++)
    if (count > 1 && !strcmp(arguments[1], cases[index].name)) {
      cases[index].run();
      return 0;
    }
  return 2;
}
