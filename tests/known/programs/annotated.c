// The lines marked `race` are those that ThreadSanitizer reports too.
#include <pthread.h>
#include <sanitizer/tsan_interface.h>
#include <sched.h>
#include <stdio.h>

void AnnotateBenignRaceSized(const char *, int, const volatile void *, unsigned long, const char *);
void AnnotateIgnoreWritesBegin(const char *, int), AnnotateIgnoreWritesEnd(const char *, int);
void AnnotateIgnoreReadsBegin(const char *, int), AnnotateIgnoreReadsEnd(const char *, int);
void AnnotateRWLockAcquired(const char *, int, void *, long), AnnotateRWLockReleased(const char *, int, void *, long);
void AnnotateThreadName(const char *, int, const char *);
#define AT __FILE__, __LINE__

long benign, beside, ignored, under_lock, under_read_lock, under_rwlock, by_default, object;
int lock, read_lock, rwlock;

const char *__tsan_default_suppressions(void) { return "race:^by_default$\n"; }

static void take(int *flag) {
  while (__atomic_exchange_n(flag, 1, __ATOMIC_RELAXED)) sched_yield();
}
static void drop(int *flag) { __atomic_store_n(flag, 0, __ATOMIC_RELAXED); }

static void locked(int *flag, unsigned how) {
  __tsan_mutex_pre_lock(flag, how);
  take(flag);
  __tsan_mutex_post_lock(flag, how, 0);
}

static void unlocked(int *flag, unsigned how) {
  __tsan_mutex_pre_unlock(flag, how);
  drop(flag);
  __tsan_mutex_post_unlock(flag, how);
}

__attribute__((noinline)) static void set(long *cell) {
  *cell = 1;  // race: beside
}

static void *work(void *tag) {
  set(&benign);
  set(&beside);
  by_default = 1;
  __tsan_external_write(&object, __builtin_return_address(0), tag);  // race: object
  AnnotateThreadName(AT, "worker");
  AnnotateIgnoreReadsBegin(AT), AnnotateIgnoreWritesBegin(AT);
  ignored++;
  AnnotateIgnoreWritesEnd(AT), AnnotateIgnoreReadsEnd(AT);
  locked(&read_lock, __tsan_mutex_read_lock);
  under_read_lock = 1;  // race: under_read_lock
  unlocked(&read_lock, __tsan_mutex_read_lock);
  return 0;
}

static void *count(void *unused) {
  locked(&lock, 0);
  under_lock++;
  unlocked(&lock, 0);
  take(&rwlock), AnnotateRWLockAcquired(AT, &rwlock, 1);
  under_rwlock++;
  AnnotateRWLockReleased(AT, &rwlock, 1), drop(&rwlock);
  return 0;
}

int main(void) {
  AnnotateBenignRaceSized(AT, &benign, sizeof benign, "always 1");
  void *tag = __tsan_external_register_tag("thing"), *(*bodies[])(void *) = {work, work, count, count};
  pthread_t threads[4];
  for (int each = 0; each < 4; each++) pthread_create(&threads[each], 0, bodies[each], tag);
  for (int each = 0; each < 4; each++) pthread_join(threads[each], 0);
  puts("done");
}
