/* Python's global lock, for an extension's threads. Waiting for the real one would stop every guest thread, so
   each first takes a simulated lock. That one also orders what they do under it. */
#define _GNU_SOURCE
#include "stub.h"
#include <dlfcn.h>
#include <pthread.h>

#pragma GCC visibility push(hidden)

static pthread_mutex_t python_lock;
static struct thread *holder;

#define REAL(name)                                          \
  ({                                                        \
    static word (*real)(word);                              \
    real ? real : (real = dlsym(RTLD_DEFAULT, #name));      \
  })

static void take(void) {
  if (holder != control.thread) pthread_mutex_lock(&python_lock), holder = control.thread;
}

/* After code that may have taken or released the real one. */
void __inspector_follow_python_lock(void) {
  if (REAL(PyGILState_Check) && (int)REAL(PyGILState_Check)(0))
    take();
  else if (holder == control.thread)
    holder = 0, pthread_mutex_unlock(&python_lock);
}

#define TAKES(name) __attribute__((weak)) word name(word state) { return take(), REAL(name)(state); }
#define RELEASES(name)                              \
  __attribute__((weak)) word name(word state) {     \
    word result = REAL(name)(state);                \
    __inspector_follow_python_lock();               \
    return result;                                  \
  }
TAKES(PyGILState_Ensure) TAKES(PyEval_RestoreThread) TAKES(PyEval_AcquireThread)
RELEASES(PyGILState_Release) RELEASES(PyEval_SaveThread) RELEASES(PyEval_ReleaseThread)
RELEASES(PyThreadState_DeleteCurrent)
