/* One of ThreadSanitizer's reports for each name. A comment marks the line at fault. */
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
volatile int counter, *volatile block;
int own_lock;
void *table_tag;

void *nothing(void *unused) { return 0; }

void *count(void *unused) {
  counter++; /* race */
  return 0;
}

void *change_table(void *unused) {
  __tsan_external_write(&own_lock, 0, table_tag); /* external */
  return 0;
}

void *take_own_lock(void *unused) {
  __tsan_mutex_pre_lock(&own_lock, 0);
  __tsan_mutex_post_lock(&own_lock, 0, 0); /* double_lock */
  return 0;
}

void allocate(int number) { block = malloc(4); /* unsafe_call */ }

void lock_both(pthread_mutex_t *outer, pthread_mutex_t *inner) {
  pthread_mutex_lock(outer);
  pthread_mutex_lock(inner); /* inversion */
  pthread_mutex_unlock(inner);
  pthread_mutex_unlock(outer);
}

void on_two_threads(void *(*work)(void *)) {
  pthread_t other;
  pthread_create(&other, 0, work, 0);
  usleep(50000);
  work(0);
  pthread_join(other, 0);
}

int main(int count_of_words, char **words) {
#define CASE(name) if (!strcmp(words[1], #name))
  CASE(race) on_two_threads(count);
  CASE(external) table_tag = __tsan_external_register_tag("Table"), on_two_threads(change_table);
  CASE(double_lock) on_two_threads(take_own_lock);
  CASE(unlock) pthread_mutex_unlock(&first);                              /* unlock */
  CASE(destroy) pthread_mutex_lock(&first), pthread_mutex_destroy(&first); /* destroy */
  CASE(invalid) pthread_mutex_destroy(&first), pthread_mutex_lock(&first); /* invalid */
  CASE(inversion) lock_both(&first, &second), lock_both(&second, &first);
  CASE(leak) pthread_create(&(pthread_t){0}, 0, nothing, 0), usleep(200000); /* leak */
  CASE(unsafe_call) signal(SIGUSR1, allocate), kill(getpid(), SIGUSR1), usleep(1000);
  CASE(freed) block = malloc(4), free((void *)block), *block = 1; /* freed */
  CASE(null) *block = 1;                                          /* null */
  CASE(huge) block = malloc((size_t)1 << 50);                     /* huge */
  CASE(race_beside_team) {
#pragma omp parallel num_threads(2)
#pragma omp master
    on_two_threads(count);
  }
}
