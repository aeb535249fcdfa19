/* Records the program's pthread mutexes and condition waits, of which OMPT says nothing. */
#include "recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

enum { PTHREAD = 32, PTHREAD_TRY = 33, PTHREAD_CONDITION = 34 }; /* details, as in trace/events.py */

int pthread_mutex_clocklock(pthread_mutex_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);

/* The mutexes whose locking was recorded. A recursive one stands here once for each time. */
enum { MOST_HELD = 32 };
static _Thread_local struct {
  const pthread_mutex_t *mutexes[MOST_HELD];
  int count;
} held __attribute__((tls_model("initial-exec")));

/* Before glibc 2.36, dlsym alone gives the oldest version of a condition's functions. */
static void *next_definition(const char *name) {
  bool has_versions = strstr(name, "cond_wait") || strstr(name, "cond_timedwait");
  void *found = has_versions ? dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2") : NULL;
  return found ? found : dlsym(RTLD_NEXT, name);
}

#define CALLER __builtin_return_address(0)
#define REAL(name) \
  ({ static void *_Atomic real; (__typeof__(name) *)(real ? real : (real = next_definition(#name))); })

static int position_of(const pthread_mutex_t *mutex) {
  int position = held.count - 1;
  while (position >= 0 && held.mutexes[position] != mutex)
    position--;
  return position;
}

/* The runtime's and the system's libraries lock for their own ends, and would bury the program's events. */
static bool is_watched(const void *caller) {
  if (!spool || self.busy || held.count == MOST_HELD)
    return false;
  self.busy = true;
  note_module((uintptr_t)caller);
  self.busy = false;
  const struct module *module = self.module;
  return module && holds(module, (uintptr_t)caller) && !holds(module, spool->runtime_address) &&
         strncmp(module->path, "/usr/lib", 8) && strncmp(module->path, "/lib", 4);
}

static int note_result(int result, const pthread_mutex_t *mutex, int kind, const void *at) {
  if (result && result != EOWNERDEAD)
    return result;
  if (position_of(mutex) < 0)
    event(MUTEX_ACQUIRED, kind, at, (uintptr_t)mutex, 0);
  held.mutexes[held.count++] = mutex;
  return result;
}

/* A call that may give up cannot deadlock, and counts as a try. */
#define TRY(name, ...)                                               \
  if (!is_watched(CALLER))                                           \
    return REAL(name)(__VA_ARGS__);                                  \
  if (position_of(mutex) < 0)                                        \
    event(MUTEX_ACQUIRE, PTHREAD_TRY, CALLER, (uintptr_t)mutex, 0);  \
  return note_result(REAL(name)(__VA_ARGS__), mutex, PTHREAD_TRY, CALLER)

EXPORT int pthread_mutex_trylock(pthread_mutex_t *mutex) { TRY(pthread_mutex_trylock, mutex); }

EXPORT int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline) {
  TRY(pthread_mutex_timedlock, mutex, deadline);
}

EXPORT int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *deadline) {
  TRY(pthread_mutex_clocklock, mutex, clock, deadline);
}

EXPORT int pthread_mutex_lock(pthread_mutex_t *mutex) {
  if (!is_watched(CALLER))
    return REAL(pthread_mutex_lock)(mutex);
  if (position_of(mutex) >= 0 && !REAL(pthread_mutex_trylock)(mutex)) /* it is recursive */
    return note_result(0, mutex, PTHREAD, CALLER);
  event(MUTEX_ACQUIRE, PTHREAD, CALLER, (uintptr_t)mutex, 0);
  int result = REAL(pthread_mutex_lock)(mutex);
  if (result && result != EOWNERDEAD) /* a failed try ends the wait */
    event(MUTEX_ACQUIRE, PTHREAD_TRY, CALLER, (uintptr_t)mutex, 0);
  return note_result(result, mutex, PTHREAD, CALLER);
}

EXPORT int pthread_mutex_unlock(pthread_mutex_t *mutex) {
  int position = position_of(mutex);
  if (position >= 0) {
    held.mutexes[position] = held.mutexes[--held.count];
    if (position_of(mutex) < 0)
      event(MUTEX_RELEASED, PTHREAD, CALLER, (uintptr_t)mutex, 0);
  }
  return REAL(pthread_mutex_unlock)(mutex);
}

/* Its mutex tells whether a wait is the program's: libstdc++ makes the call for std::condition_variable. */
#define WAIT(name, ...)                                              \
  if (position_of(mutex) < 0)                                        \
    return REAL(name)(__VA_ARGS__);                                  \
  event(MUTEX_RELEASED, PTHREAD, CALLER, (uintptr_t)mutex, 0);       \
  event(WAIT_BEGIN, PTHREAD_CONDITION, CALLER, 0, 0);                \
  int result = REAL(name)(__VA_ARGS__);                              \
  event(WAIT_END, PTHREAD_CONDITION, CALLER, 0, 0);                  \
  event(MUTEX_ACQUIRE, PTHREAD, CALLER, (uintptr_t)mutex, 0);        \
  event(MUTEX_ACQUIRED, PTHREAD, CALLER, (uintptr_t)mutex, 0);       \
  return result

EXPORT int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex) {
  WAIT(pthread_cond_wait, condition, mutex);
}

EXPORT int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                  const struct timespec *deadline) {
  WAIT(pthread_cond_timedwait, condition, mutex, deadline);
}

EXPORT int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                  const struct timespec *deadline) {
  WAIT(pthread_cond_clockwait, condition, mutex, clock, deadline);
}
