/* The loader is given a stand-in for each library of the project, and every stand-in needs this. It connects them
   to the guest. In a program that we did not build, it first starts an engine: our own Python, in a link namespace
   of its own, so that it shares nothing with a Python that may be the host. */
#define _GNU_SOURCE
#include "stand_in.h"
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ENGINE_STACK = 32 << 20, POLL_MICROSECONDS = 500, CANNOT_RUN = 126, MOST_WORDS = 16 };

/* The library of our Python, and then its command. */
extern __attribute__((visibility("hidden"))) char *__inspector_engine_command[];
extern __attribute__((visibility("hidden"))) void jump_at_once(void);
__asm__(".text\njump_at_once: jmp *%r11");

static struct host host;
static pthread_t engine;

static _Noreturn void give_up(const char *reason) {
  fprintf(stderr, "inspector: the simulator cannot start in this program: %s\n", reason);
  _exit(CANNOT_RUN);
}

static void *run_engine(void *unused) {
  void *python = dlmopen(LM_ID_NEWLM, __inspector_engine_command[0], RTLD_NOW);
  if (!python) give_up(dlerror());
  int count = 0;
  while (environ[count]) count++;
  char *variables[count + 1], *words[MOST_WORDS] = {0}, address[24];
  for (variables[count] = 0; count--;) variables[count] = strdup(environ[count]);
  *(char ***)dlsym(python, "environ") = variables;
  for (count = 0; (words[count] = __inspector_engine_command[count + 1]);) count++;
  sprintf(words[count] = address, "%lu", (unsigned long)&host);
  ((int (*)(int, char **))dlsym(python, "Py_BytesMain"))(count + 1, words);
  give_up("its Python ended");
}

static void start_engine(void) {
  static const int claimed[] = {SIGINT, SIGPIPE, SIGXFSZ}; /* by a Python that starts */
  struct sigaction actions[3];
  pthread_attr_t attributes;
  sigset_t all, before;
  for (int i = 0; i < 3; i++) sigaction(claimed[i], 0, &actions[i]);
  host.tls = (void *)pthread_self();
  /* A forked child would hand a stack of the C library's to its next thread. */
  void *stack = mmap(0, ENGINE_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, ENGINE_STACK);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = stack == MAP_FAILED || pthread_create(&engine, &attributes, run_engine, 0);
  pthread_sigmask(SIG_SETMASK, &before, 0);
  if (error) give_up("the system refused a thread");
  while (!host.is_served) usleep(POLL_MICROSECONDS);
  for (int i = 0; i < 3; i++) sigaction(claimed[i], &actions[i], 0);
}

/* Constructors run under it, and the engine has to load libraries meanwhile. Null unless this thread holds it. */
static pthread_mutex_t *loaders_lock(void) {
  char *state = dlsym(RTLD_DEFAULT, "_rtld_global");
  const ElfW(Sym) *symbol;
  int thread = syscall(SYS_gettid);
  if (!state || !dladdr1(state, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT)) return 0;
  for (size_t at = 0; at + sizeof(pthread_mutex_t) <= symbol->st_size; at += sizeof(void *)) {
    pthread_mutex_t *lock = (pthread_mutex_t *)(state + at);
    if (lock->__data.__owner == thread && lock->__data.__count && lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE)
      return lock;
  }
  return 0;
}

static int bind_in_host(struct stand_in *library) {
  static _Atomic int has_begun;
  if (pthread_self() == engine) return 0;
  pthread_mutex_t *lock = loaders_lock();
  int depth = lock ? lock->__data.__count : 0;
  for (int i = 0; i < depth; i++) pthread_mutex_unlock(lock);
  if (!has_begun++) start_engine();
  while (!host.is_served) usleep(POLL_MICROSECONDS);
  int is_bound = host.bind(library);
  for (int i = 0; i < depth; i++) pthread_mutex_lock(lock);
  if (is_bound) library->gate = host.gate;
  return is_bound;
}

void __inspector_connect(struct stand_in *library) {
  int (*bind)(struct stand_in *) = dlsym(RTLD_DEFAULT, "__inspector_bind_module");
  library->gate = jump_at_once;
  if (bind ? bind(library) : bind_in_host(library)) return;
  char path[sizeof AS_IT_IS + strlen(library->path)];
  void *plain = dlopen(strcat(strcpy(path, AS_IT_IS), library->path), RTLD_LAZY);
  if (!plain) give_up(dlerror());
  for (struct export *each = library->exports; each->name; each++) each->address = dlsym(plain, each->name);
}
