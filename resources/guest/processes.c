/* The calls that copy or replace the process, which is the engine's too. inspector/engine/forks.py is the other half. */
#define _GNU_SOURCE
#include "native.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define REPLACEMENT __attribute__((weak, visibility("hidden")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))
#define CALLER __builtin_return_address(0)

/* It gives whether this process is itself a copy. */
int __inspector_starts_process(const void *caller, int is_fork);
void __inspector_replaced(int wait_status);
REPLACEMENT const char *__inspector_true_path(const char *path); /* plugins.c has it */

static int is_forking; /* a library that forks does so unseen, and its child leaves the simulator at once */

/* No other thread runs between these two and the fork, so the engine is copied at rest. */
static void before_fork(void) { if (is_forking) __inspector_yield(MAY_BLOCK, 0); }
static void in_child(void) { if (is_forking) __inspector_yield(FORKED, 0); }

__attribute__((constructor(101))) static void watch_forks(void) { pthread_atfork(before_fork, 0, in_child); }

static pid_t fork_from(const void *caller) {
  __inspector_starts_process(caller, 1);
  is_forking++;
  pid_t child = REAL(fork)();
  is_forking--;
  return child;
}

REPLACEMENT pid_t fork(void) { return fork_from(CALLER); }
REPLACEMENT pid_t vfork(void) { return fork_from(CALLER); }

REPLACEMENT int daemon(int keeps_folder, int keeps_streams) {
  pid_t child = fork_from(CALLER);
  if (child > 0) _exit(0);
  if (child < 0 || setsid() < 0 || (!keeps_folder && chdir("/"))) return -1;
  int null = keeps_streams ? -1 : open("/dev/null", O_RDWR);
  for (int stream = 0; null >= 0 && stream < 3; stream++) dup2(null, stream);
  if (null > 2) close(null);
  return 0;
}

REPLACEMENT FILE *popen(const char *command, const char *mode) {
  __inspector_starts_process(CALLER, 0);
  return REAL(popen)(command, mode);
}

#define SPAWN(name)                                                                                           \
  REPLACEMENT int name(pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,             \
                       const posix_spawnattr_t *attributes, char *const arguments[], char *const variables[]) { \
    __inspector_starts_process(CALLER, 0);                                                                    \
    return REAL(name)(child, file, actions, attributes, arguments, variables);                                \
  }
SPAWN(posix_spawn) SPAWN(posix_spawnp)

/* For one in shared memory. */
EXPORTED long __inspector_semaphore(enum { INITIALISE, TRY, POST, VALUE } operation, sem_t *semaphore, word argument) {
  switch (operation) {
  case INITIALISE: return REAL(sem_init)(semaphore, 1, argument);
  case TRY: return REAL(sem_trywait)(semaphore);
  case POST: return REAL(sem_post)(semaphore);
  case VALUE: return REAL(sem_getvalue)(semaphore, (int *)argument);
  }
}

static int execute(int searches, const char *file, char *const arguments[], char *const variables[]) {
  struct itimerval off = {0}, timer; /* the engine's; it would outlive an exec */
  REAL(setitimer)(ITIMER_VIRTUAL, &off, &timer);
  void *interrupt = signal(SIGINT, SIG_DFL);
  (searches ? REAL(execvpe) : REAL(execve))(file, arguments, variables);
  int error = errno;
  signal(SIGINT, interrupt);
  REAL(setitimer)(ITIMER_VIRTUAL, &timer, 0);
  return error;
}

/* The first process has still to report, so the new program runs as its child, and gives it its exit status. */
static int replace(const void *caller, int searches, const char *file, char *const arguments[], char *const variables[]) {
  if (__inspector_true_path) file = __inspector_true_path(file);
  int is_copy = __inspector_starts_process(caller, 0), failure[2], error, status;
  __inspector_yield(MAY_BLOCK, 0);
  if (is_copy) return errno = execute(searches, file, arguments, variables), -1;
  if (pipe2(failure, O_CLOEXEC)) return -1;
  pid_t child = REAL(_Fork)();
  if (!child) {
    error = execute(searches, file, arguments, variables);
    write(failure[1], &error, sizeof error);
    REAL(_exit)(127);
  }
  error = errno;
  close(failure[1]);
  int has_failed = child < 0 || read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  if (!has_failed) close(0), closefrom(3); /* the other end of a pipe may wait for that */
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {}
  if (!has_failed) __inspector_replaced(status);
  return errno = error, -1;
}

#define WORDS char *const arguments[]
REPLACEMENT int execv(const char *file, WORDS) { return replace(CALLER, 0, file, arguments, environ); }
REPLACEMENT int execvp(const char *file, WORDS) { return replace(CALLER, 1, file, arguments, environ); }
REPLACEMENT int execve(const char *file, WORDS, char *const set[]) { return replace(CALLER, 0, file, arguments, set); }
REPLACEMENT int execvpe(const char *file, WORDS, char *const set[]) { return replace(CALLER, 1, file, arguments, set); }

REPLACEMENT int fexecve(int descriptor, WORDS, char *const set[]) {
  char file[32];
  snprintf(file, sizeof file, "/proc/self/fd/%d", descriptor);
  return replace(CALLER, 0, file, arguments, set);
}

#define LISTING(name, searches, variables)                                 \
  REPLACEMENT int name(const char *file, const char *first, ...) {         \
    va_list words;                                                         \
    int count = 1;                                                         \
    va_start(words, first);                                                \
    while (va_arg(words, char *)) count++;                                 \
    va_end(words);                                                         \
    char *arguments[count + 1];                                            \
    va_start(words, first);                                                \
    for (int each = 0; each <= count; each++) arguments[each] = each ? va_arg(words, char *) : (char *)first; \
    return replace(CALLER, searches, file, arguments, variables);          \
  }
LISTING(execl, 0, environ) LISTING(execlp, 1, environ) LISTING(execle, 0, va_arg(words, char **))
