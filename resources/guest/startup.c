/* The program's start and end, which run on a guest thread like the rest of it. */
#define _GNU_SOURCE
#include "stub.h"
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef void constructor(int, char **, char **);
typedef void destructor(void);

/* The linker script keeps these tables from the loader, which would run them outside the scheduler. */
extern constructor *__inspector_constructors[], *__inspector_constructors_end[];
extern destructor *__inspector_destructors[], *__inspector_destructors_end[];
extern char **environ;

int main(int, char **, char **);
void __inspector_exit(int status);
int __cxa_atexit(void (*)(void *), void *, void *);

static int exit_status;

/* Registered first, so it runs after all of the program's own handlers. */
static void finish(void *unused) {
  for (destructor **next = __inspector_destructors_end; next > __inspector_destructors;)
    (*--next)();
#ifdef __GLIBC__
  /* The shared Fortran library would write its buffers out only after this. */
  void (*flush_units)(int *) = dlsym(RTLD_DEFAULT, "_gfortran_flush_i4");
  if (flush_units)
    flush_units(0);
#endif
  fflush(0);
  __inspector_exit(exit_status);
}

#ifdef __GLIBC__
/* Shared libraries call exit too, and only on_exit learns their status. */
static void note_status(int status, void *unused) { exit_status = status; }
#else
_Noreturn void __real_exit(int);
_Noreturn void __wrap_exit(int status) { __real_exit(exit_status = status); }
#endif

EXPORTED void __inspector_call_exit(int status) { exit(status); }

EXPORTED void __inspector_start(int count, char **arguments) {
  /* As on a terminal: lines show while the program runs, and survive its crash. */
  setvbuf(stdout, 0, _IOLBF, BUFSIZ);
  program_invocation_name = program_invocation_short_name = arguments[0]; /* assert and err print it */
  __cxa_atexit(finish, 0, 0);
#ifdef __GLIBC__
  on_exit(note_status, 0);
#endif
  for (constructor **next = __inspector_constructors; next < __inspector_constructors_end; next++)
    (*next)(count, arguments, environ);
  exit(main(count, arguments, environ));
}
