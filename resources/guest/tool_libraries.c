/* An OMPT tool in a shared library. inspector/openmp/tools/search.py is the other half. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

void *__inspector_open_tool(const char *name) { return dlopen(name, RTLD_LAZY); }
void *__inspector_find_tool(void *library) { return dlsym(library, "ompt_start_tool"); }
const char *__inspector_loader_error(void) { return dlerror(); }

/* Its locks are the C library's own. To wait for one for real would stop every guest thread, the owner too. */
#define POLLING(name, attempt)                               \
  int __inspector_polling_##name(void *lock) {               \
    static int (*try)(void *);                               \
    int error;                                               \
    try = try ?: (int (*)(void *))dlsym(RTLD_NEXT, attempt); \
    while ((error = try(lock)) == EBUSY) usleep(1);          \
    return error;                                            \
  }
POLLING(pthread_mutex_lock, "pthread_mutex_trylock")
POLLING(pthread_rwlock_rdlock, "pthread_rwlock_tryrdlock")
POLLING(pthread_rwlock_wrlock, "pthread_rwlock_trywrlock")
POLLING(pthread_spin_lock, "pthread_spin_trylock")
POLLING(flockfile, "ftrylockfile")
