/* The s390x machine's loop, which takes main's place once the C library has started. */
#include "stub.h"
#include <errno.h>
#include <pthread.h>

#pragma GCC visibility push(hidden)
void __inspector_wait_for_engine(void);
int __pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

word __inspector_interrupted_at;
struct thread *__inspector_newcomer; /* set by the engine, to ask for TLS instead of a turn */

static void use_tls(void *tls) {
  __asm__ volatile("sar %%a0, %0\n\tsar %%a1, %1" : : "r"((word)tls >> 32), "r"(tls) : "memory");
}

/* musl makes a whole thread, with its errno and thread_local data. The engine answers clone and starts nothing. */
static void adopt(struct thread *thread) {
  __pthread_create((pthread_t *)&thread->tls, 0, 0, 0);
  thread->tls_block = (word)thread->tls; /* its end; the engine knows the size */
  thread->errno_address = (word)thread->tls + ((word)&errno - (word)__builtin_thread_pointer());
}

/* A guest thread calls this as it ends. libstdc++ has the function; libc++ uses a pthread key instead. */
EXPORTED void __inspector_destroy_thread_locals(void) {
  __attribute__((weak)) void __call_tls_dtors(void);
  if (__call_tls_dtors)
    __call_tls_dtors();
}

static int serve_engine(void) {
  void *own_tls = __builtin_thread_pointer();
  for (;;) {
    __inspector_wait_for_engine();
    if (__inspector_newcomer) {
      use_tls(own_tls);
      adopt(__inspector_newcomer);
      __inspector_newcomer = 0;
    } else {
      use_tls(control.thread->tls);
      __inspector_turn();
    }
  }
}

int __real___libc_start_main(int (*)(void), int, char **, void *, void *, void *);

int __wrap___libc_start_main(int (*main)(void), int count, char **arguments) {
  return __real___libc_start_main(serve_engine, count, arguments, 0, 0, 0);
}
