/* An OMPT tool in a shared library. inspector/openmp/tools/search.py is the other half. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "stub.h"

#pragma GCC visibility push(hidden)

extern uintptr_t __inspector_loader_start, __inspector_loader_size; /* system_calls.c */

/* Unlike a `dlopen` of the program's, it does not keep the run from being replayed. */
void *__inspector_open_tool(const char *name) {
  const ElfW(Ehdr) *loader = (void *)(__inspector_loader_start = getauxval(AT_BASE));
  for (int index = 0; loader && index < loader->e_phnum; index++) {
    const ElfW(Phdr) *part = (ElfW(Phdr) *)((char *)loader + loader->e_phoff) + index;
    if (part->p_type == PT_LOAD && part->p_flags & PF_X) __inspector_loader_size = part->p_vaddr + part->p_memsz;
  }
  void *library = dlopen(name, RTLD_LAZY);
  __inspector_loader_size = 0;
  return library;
}

void *__inspector_find_tool(void *library) { return dlsym(library, "ompt_start_tool"); }
const char *__inspector_loader_error(void) { return dlerror(); }

/* Its locks are the C library's own. To wait for one for real would stop every guest thread, the owner too.
   Each thread polls at a rate of its own, or a thousand would come at once and all but one in vain. */
#define POLLING(name, attempt)                               \
  int __inspector_polling_##name(void *lock) {               \
    static int (*try)(void *);                               \
    int error;                                               \
    try = try ?: (int (*)(void *))dlsym(RTLD_NEXT, attempt); \
    while ((error = try(lock)) == EBUSY)                     \
      usleep(1 + 4 * control.thread->id);                    \
    return error;                                            \
  }
POLLING(pthread_mutex_lock, "pthread_mutex_trylock")
POLLING(pthread_rwlock_rdlock, "pthread_rwlock_tryrdlock")
POLLING(pthread_rwlock_wrlock, "pthread_rwlock_trywrlock")
POLLING(pthread_spin_lock, "pthread_spin_trylock")
POLLING(flockfile, "ftrylockfile")
