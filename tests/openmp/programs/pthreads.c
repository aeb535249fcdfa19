/* POSIX threads, and OpenMP inside them. */
#define _GNU_SOURCE
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>

enum { THREADS = 5, ROUNDS = 20 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_changed = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_spinlock_t spin;
static pthread_barrier_t barrier;
static pthread_key_t key;
static sem_t tokens;
static long turn, order, initialised, serials, torn, destroyed, spun, table[2];

static void initialise(void) { initialised++; }
static void destroy(void *value) { __atomic_fetch_add(&destroyed, (long)value, __ATOMIC_RELAXED); }

static void *work(void *argument) {
  long me = (long)argument, team = 0;
  pthread_once(&once, initialise);
  pthread_setspecific(key, (void *)(me + 1));
  for (int round = 0; round < ROUNDS; round++) {
    pthread_mutex_lock(&mutex);
    while (turn % THREADS != me)
      pthread_cond_wait(&turn_changed, &mutex);
    order = (order * 7 + me) % 1000003, turn++;
    pthread_cond_broadcast(&turn_changed);
    pthread_mutex_unlock(&mutex);
    if (round % THREADS == me) {
      pthread_rwlock_wrlock(&table_lock);
      table[0]++, sched_yield(), table[1]++;
    } else {
      pthread_rwlock_rdlock(&table_lock);
      if (table[0] != table[1])
        torn = 1;
    }
    pthread_rwlock_unlock(&table_lock);
    pthread_spin_lock(&spin), spun++, pthread_spin_unlock(&spin);
    if (pthread_barrier_wait(&barrier) == PTHREAD_BARRIER_SERIAL_THREAD)
      serials++;
  }
#pragma omp parallel num_threads(3) reduction(+ : team)
  team += omp_get_thread_num() + 1;
  flockfile(stdout), fputs("in one ", stdout), sched_yield(), puts("piece"), funlockfile(stdout);
  sem_post(&tokens);
  if (me % 2)
    pthread_exit((void *)(team * (long)pthread_getspecific(key)));
  return (void *)-team;
}

static struct timespec soon(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  time.tv_nsec += 2000000;
  time.tv_sec += time.tv_nsec / 1000000000, time.tv_nsec %= 1000000000;
  return time;
}

static void *contend(void *unused) {
  struct timespec deadline = soon();
  int busy = pthread_mutex_trylock(&mutex) == EBUSY;
  printf("held elsewhere %d %d\n", busy, pthread_mutex_timedlock(&mutex, &deadline) == ETIMEDOUT);
  return 0;
}

static void failures(void) {
  pthread_t other;
  pthread_mutex_t typed;
  pthread_mutexattr_t attributes;
  struct timespec deadline = soon();
  pthread_mutex_lock(&mutex);
  printf("timed wait %d\n", pthread_cond_timedwait(&turn_changed, &mutex, &deadline) == ETIMEDOUT);
  pthread_create(&other, 0, contend, 0), pthread_join(other, 0);
  pthread_mutex_unlock(&mutex);
  pthread_mutexattr_init(&attributes);
  for (int recursive = 0; recursive < 2; recursive++) {
    pthread_mutexattr_settype(&attributes, recursive ? PTHREAD_MUTEX_RECURSIVE : PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&typed, &attributes);
    pthread_mutex_lock(&typed);
    int again = pthread_mutex_lock(&typed), first = pthread_mutex_unlock(&typed);
    printf("recursive %d: %d %d %d\n", recursive, again, first, pthread_mutex_unlock(&typed));
    pthread_mutex_destroy(&typed);
  }
  int empty = sem_trywait(&tokens);
  printf("no token %d %d\n", empty, errno == EAGAIN);
}

static void *outlive_main(void *main_thread) {
  pthread_join((pthread_t)main_thread, 0);
  puts("the last thread ends the program");
  return 0;
}

int main(int count, char **arguments) {
  pthread_t threads[THREADS];
  pthread_attr_t attributes;
  if (count > 1) {
    pthread_create(threads, 0, outlive_main, (void *)pthread_self());
    pthread_exit(0);
  }
  pthread_attr_init(&attributes), pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_barrier_init(&barrier, 0, THREADS), pthread_spin_init(&spin, 0);
  pthread_key_create(&key, destroy), sem_init(&tokens, 0, 0);
  for (long i = 0; i < THREADS; i++)
    pthread_create(threads + i, &attributes, work, (void *)i);
  for (int i = 0; i < THREADS; i++)
    sem_wait(&tokens);
  for (int i = 0; i < THREADS; i++) {
    void *result;
    pthread_join(threads[i], &result);
    printf("thread %d gave %ld\n", i, (long)result);
  }
  printf("order %ld, once %ld, serial %ld, torn %ld, keys %ld, spin %ld\n", order, initialised, serials, torn,
         destroyed, spun);
  failures();
}
