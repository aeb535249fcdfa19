/* In the even schedule, only a lock orders each pair of accesses. The argument chooses one. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

int before, inside, posix, count, data, ready, seen, items[1000], produced;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void work(int laps) {
  for (volatile int lap = 0; lap < laps; lap++) {}
}

static void write_before_the_lock(void) {
  if (omp_get_thread_num() == 0) before = 5; // race: before
#pragma omp critical
  count++;
  if (omp_get_thread_num() == 1) seen = before; // race: before
}

static void write_inside_the_lock(void) {
  int me = omp_get_thread_num();
  work(3000000 * me);
#pragma omp critical
  if (omp_get_thread_num() == 0) inside = 1; // race: inside
  work(30000000 * me);
  if (me == 1) seen = inside; // race: inside
}

static void *write_first(void *unused) {
  posix = 1; // race: posix
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  return NULL;
}

static void with_pthreads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, write_first, NULL);
  work(1000);
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
  seen = posix; // race: posix
  pthread_join(thread, NULL);
}

static void carry_a_flag(int waits) {
  int is_ready = 0;
  if (omp_get_thread_num() == 0) {
    data = 42;
#pragma omp critical
    ready = 1;
    return;
  }
  do {
#pragma omp critical
    is_ready = ready;
  } while (waits && !is_ready);
  if (is_ready) seen = data;
}

static void queue(void) {
  for (int next = 0, available; next < 1000;)
    if (omp_get_thread_num() == 0) {
      items[next++] = 1;
#pragma omp critical
      produced++;
    } else {
#pragma omp critical
      available = produced;
      if (next < available) seen += items[next++];
    }
}

static void guard_all(void) {
#pragma omp critical
  count++;
#pragma omp barrier
#pragma omp single
  seen = count;
}

int main(int argc, char **argv) {
  const char *name = argv[1];
  FILE *log = fopen("log", "a");
  fputs("ran\n", log);
  fclose(log);
  if (!strcmp(name, "posix")) with_pthreads();
#pragma omp parallel num_threads(2)
  {
    if (!strcmp(name, "before")) write_before_the_lock();
    if (!strcmp(name, "inside")) write_inside_the_lock();
    if (!strcmp(name, "wait") || !strcmp(name, "look")) carry_a_flag(!strcmp(name, "wait"));
    if (!strcmp(name, "queue")) queue();
    if (!strcmp(name, "guarded")) guard_all();
  }
  printf("seen %d\n", seen);
}
