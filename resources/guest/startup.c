/* The program's start and end, and the calls that the unwinder must get through. All run on guest threads. */
#define _GNU_SOURCE
#include "stub.h"
#include <dlfcn.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unwind.h>

typedef void constructor(int, char **, char **);
typedef void destructor(void);

/* The linker script keeps these tables from the loader, which would run them outside the scheduler. */
extern constructor *__inspector_constructors[], *__inspector_constructors_end[];
extern destructor *__inspector_destructors[], *__inspector_destructors_end[];
extern char **environ;

int main(int, char **, char **);
void __inspector_exit(int status), __inspector_end_workers(void);
int __cxa_atexit(void (*)(void *), void *, void *);

static int exit_status;

/* Registered first, so it runs after all of the program's own handlers. */
static void finish(void *unused) {
  for (destructor **next = __inspector_destructors_end; next > __inspector_destructors;)
    if (*--next) /* a plugin's are null unless it was loaded */
      (*next)();
  __inspector_end_workers();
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

EXPORTED word __inspector_has_shared_cxx_library(void) { return dlsym(RTLD_DEFAULT, "__cxa_thread_atexit") != 0; }
#else
_Noreturn void __real_exit(int);
void __inspector_destroy_thread_locals(void);

/* glibc's exit begins with these destructors, and musl's knows nothing of them. */
_Noreturn void __wrap_exit(int status) {
  __inspector_destroy_thread_locals();
  __real_exit(exit_status = status);
}
#endif

EXPORTED void __inspector_call_exit(int status) { exit(status); }

void __inspector_finish(int status) { exit_status = status, finish(0); }

void __inspector_construct(int count, char **arguments) {
  for (constructor **next = __inspector_constructors; next < __inspector_constructors_end; next++)
    if (*next)
      (*next)(count, arguments, environ);
}

/* hosted.c has another. */
__attribute__((weak)) EXPORTED void __inspector_start(int count, char **arguments) {
  /* As on a terminal: lines show while the program runs, and survive its crash. */
  setvbuf(stdout, 0, _IOLBF, BUFSIZ);
  program_invocation_name = program_invocation_short_name = arguments[0]; /* assert and err print it */
  __cxa_atexit(finish, 0, 0);
#ifdef __GLIBC__
  on_exit(note_status, 0);
#endif
  __inspector_construct(count, arguments);
  exit(main(count, arguments, environ));
}

/* For a timer that is due. Gives whether the program has a handler for the signal. */
EXPORTED word __inspector_handle_signal(int signal, void *value) {
  struct sigaction action;
  if (sigaction(signal, 0, &action) || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
    return 0;
  if (action.sa_flags & SA_RESETHAND)
    sigaction(signal, &(struct sigaction){.sa_handler = SIG_DFL}, 0);
  siginfo_t details = {.si_signo = signal, .si_code = SI_TIMER};
  details.si_value.sival_ptr = value;
  action.sa_sigaction(signal, &details, &(ucontext_t){0});
  return 1;
}

/* The runtime's halves of these are in inspector/openmp/posix. */
void __inspector_begin_thread_exit(void *result), *__inspector_leave_frames(word limit);
int __inspector_claim_once(void *once, void *caller);
void __inspector_finish_once(void *once), __inspector_give_up_once(void);

/* A program without the unwinder has no frame that needs it. */
#pragma weak _Unwind_ForcedUnwind
#pragma weak _Unwind_GetCFA
#define REPLACEMENT __attribute__((weak, visibility("hidden")))

static void leave_frames(word limit) {
  void *cleanup = __inspector_leave_frames(limit);
  if (cleanup)
    longjmp(cleanup, 1);
}

static _Unwind_Reason_Code before_frame(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                                        struct _Unwind_Exception *exception, struct _Unwind_Context *frame,
                                        void *unused) {
  leave_frames(actions & _UA_END_OF_STACK ? -1 : _Unwind_GetCFA(frame));
  return _URC_NO_REASON;
}

/* glibc's pthread_cleanup_push calls this after its handler. */
REPLACEMENT void __pthread_unwind_next(void *cleanup) {
  if (_Unwind_ForcedUnwind && _Unwind_GetCFA)
    _Unwind_ForcedUnwind(calloc(1, sizeof(struct _Unwind_Exception)), before_frame, 0);
  leave_frames(-1);
}

REPLACEMENT void pthread_exit(void *result) {
  __inspector_begin_thread_exit(result);
  __pthread_unwind_next(0);
  __builtin_unreachable();
}

EXPORTED void __inspector_exit_thread(void *result) { pthread_exit(result); }
REPLACEMENT void thrd_exit(int result) { pthread_exit((void *)(long)result); }

/* A cleanup would bring the unwinder into every program. A personality routine needs none of it. */
__attribute__((used)) static _Unwind_Reason_Code give_up_once(int version, _Unwind_Action actions) {
  if (actions & _UA_CLEANUP_PHASE)
    __inspector_give_up_once();
  return _URC_CONTINUE_UNWIND;
}

REPLACEMENT int pthread_once(void *once, void (*initialise)(void)) {
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
  __asm__(".cfi_personality 0x1b, give_up_once");
#endif
  if (__inspector_claim_once(once, __builtin_return_address(0))) {
    initialise();
    __inspector_finish_once(once);
  }
  return 0;
}

/* C11's. The C library's own would wait for real, and so stop every guest thread. */
REPLACEMENT int c11_once(void *, void (*)(void)) __asm__("call_once") __attribute__((alias("pthread_once")));
