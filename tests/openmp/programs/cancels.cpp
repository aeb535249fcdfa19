// pthread_cancel at each kind of cancellation point, and C11's threads.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

struct Noisy {
  const char *name;
  ~Noisy() { printf("%s unwound\n", name); }
};

sem_t ready, never;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
pthread_t waiter;
volatile long laps;

void cancel(const char *name, void *(*body)(void *)) {
  pthread_t thread;
  void *result;
  pthread_create(&thread, 0, body, (void *)name);
  sem_wait(&ready);
  usleep(2000);
  pthread_cancel(thread);
  pthread_join(thread, &result);
  printf("%s %d\n", name, result == PTHREAD_CANCELED);
}
#define CANCEL(name, ...) \
  cancel(name, [](void *text) -> void * { Noisy noisy{(char *)text}; sem_post(&ready); __VA_ARGS__; return 0; })

mtx_t lock;
cnd_t turn;
tss_t key;
int count;

int take_turn(void *number) {
  tss_set(key, number);
  mtx_lock(&lock);
  while (count != (long)number) cnd_wait(&turn, &lock);
  count++;
  cnd_broadcast(&turn);
  mtx_unlock(&lock);
  if (number) thrd_exit(-(long)tss_get(key));
  return 40;
}

int main() {
  sem_init(&ready, 0, 0), sem_init(&never, 0, 0);
  CANCEL("sleep", sleep(1000));
  CANCEL("pause", pause());
  CANCEL("semaphore", sem_wait(&never));
  CANCEL("test", for (;;) laps++, pthread_testcancel());
  CANCEL("condition", pthread_mutex_lock(&mutex); pthread_cleanup_push((void (*)(void *))pthread_mutex_unlock, &mutex);
         for (;;) pthread_cond_wait(&condition, &mutex); pthread_cleanup_pop(0));
  printf("free %d\n", !pthread_mutex_trylock(&mutex));
  pthread_create(&waiter, 0, [](void *) -> void * { return sem_wait(&never), nullptr; }, 0);
  CANCEL("join", pthread_join(waiter, 0));
  sem_post(&never);
  printf("joined %d\n", pthread_join(waiter, 0));
  CANCEL("disabled", pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, 0); usleep(20000); puts("slept");
         pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, 0); for (;;) usleep(100));
  cancel("asynchronous", [](void *) -> void * {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, 0);
    for (sem_post(&ready);;) if (laps < 0) return 0;
  });

  thrd_t threads[3];
  mtx_init(&lock, mtx_timed), cnd_init(&turn), tss_create(&key, 0);
  for (long each = 3; each--;) thrd_create(&threads[each], take_turn, (void *)each);
  int result[2] = {0, 9};
  for (thrd_t thread : threads) thrd_join(thread, result), printf("%d %d\n", result[0], result[1]);
  timespec past = {0, 1};
  mtx_lock(&lock);
  printf("%d %d\n", mtx_trylock(&lock) == thrd_busy, cnd_timedwait(&turn, &lock, &past) == thrd_timedout);
  mtx_unlock(&lock), mtx_destroy(&lock), mtx_init(&lock, mtx_plain | mtx_recursive);
  printf("%d %d %d\n", mtx_lock(&lock), mtx_lock(&lock), !!thrd_equal(thrd_current(), thrd_current()));
}
