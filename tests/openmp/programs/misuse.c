/* Programs that break the rules, or go to extremes, where the runtime keeps linked lists and 64-bit counts. */
#include <limits.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void meet(void) {
#pragma omp barrier
}

static void barrier_in_tasks(void) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 20; i++)
#pragma omp task
    meet();
}

static void destroyed_lock(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
#pragma omp parallel
  if (omp_get_thread_num()) {
    omp_set_lock(&lock);
  } else {
    usleep(1000);
    omp_destroy_lock(&lock);
    omp_init_lock(&lock);
  }
}

static void timeouts(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
#pragma omp parallel num_threads(5)
  {
    int number = omp_get_thread_num(), patience[] = {0, 9, 2, 8, 1};
    if (!number) sleep(3);
    if (!number || !pthread_mutex_timedlock(&mutex, &(struct timespec){patience[number]})) {
      printf("%d ", number);
      pthread_mutex_unlock(&mutex);
    }
  }
}

static void long_sleeps(void) {
  for (int i = 0; i < 3; i++) nanosleep(&(struct timespec){LONG_MAX}, 0);
#pragma omp parallel
#pragma omp single
  printf("awake");
}

/* The optimiser counts each thread's share without running it. */
static void huge_loops(void) {
  unsigned long blocks = 0, chunks = 0, guided = 0;
#pragma omp parallel num_threads(3) reduction(+ : blocks, chunks, guided)
  {
#pragma omp for
    for (unsigned long i = 0; i < ULONG_MAX - 9; i++) blocks++;
#pragma omp for schedule(dynamic, 1L << 61)
    for (unsigned long i = 0; i < 7UL << 61; i++) chunks++;
#pragma omp for schedule(guided)
    for (unsigned long i = 0; i < ULONG_MAX - 9; i++) guided++;
  }
  printf("%lx %lx %lx", blocks, chunks, guided);
}

int main(int count, char **arguments) {
#define KIND(name) if (!strcmp(arguments[1], #name)) name();
  KIND(barrier_in_tasks) KIND(destroyed_lock) KIND(timeouts) KIND(long_sleeps) KIND(huge_loops)
}
