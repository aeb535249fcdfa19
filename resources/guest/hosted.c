/* A guest that is only libraries, in a program that we did not build. Its initial thread has no main, and waits for
   the host's calls. The caller's real thread then runs the whole simulator, engine and all, until its call returns.
   So calls from several threads take turns. inspector/machine/native/hosted.py is the other half. */
#define _GNU_SOURCE
#include "native.h"
#include "stand_in.h"
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)
enum { POLL_NANOSECONDS = 50000, POLLS_AT_EXIT = 50000, PAGE = 4096 };

/* hosted_calls.s fills it from the caller's registers. */
struct call { void *function; word integers[8], vectors[16], *stack; };

void __inspector_call_in(void), __inspector_make_call(struct call *call);
int __inspector_bind_module(struct stand_in *library), __inspector_starts_process(const void *caller, int is_fork);
void __inspector_construct(int count, char **arguments), __inspector_finish(int status);
__attribute__((weak)) void __inspector_follow_python_lock(void);

EXPORTED struct host *__inspector_host;
word __inspector_has_had_other_threads;

static struct thread *initial;
static struct call *pending;
static void *waiting_point, *caller_point;
static _Atomic long caller; /* the real thread that runs the simulator, if any does */
static long first_caller, process;
static int is_new_child, is_forking, is_leaving, is_over, exit_status;

static long real_thread(void) { return raw_syscall(SYS_gettid, 0, 0, 0); }

int __inspector_is_in_host(void) { return caller != real_thread(); }

static int take_turn(long thread, long polls) {
  for (long nobody = 0; !__c11_atomic_compare_exchange_strong(&caller, &nobody, thread, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST); nobody = 0) {
    if (!polls--) return 0;
    raw_syscall(SYS_nanosleep, (long)&(struct timespec){0, POLL_NANOSECONDS}, 0, 0);
  }
  return 1;
}

/* The thread whose turn it is may need Python's lock to end it. */
static void await_turn(long thread) {
  if (take_turn(thread, 0)) return;
  int (*has_lock)(void) = dlsym(RTLD_DEFAULT, "PyGILState_Check");
  void *(*release)(void) = dlsym(RTLD_DEFAULT, "PyEval_SaveThread");
  void (*acquire)(void *) = dlsym(RTLD_DEFAULT, "PyEval_RestoreThread");
  void *state = has_lock && has_lock() ? release() : 0;
  take_turn(thread, -1);
  if (state) acquire(state);
}

static void run_in_guest(struct call *call) {
  pending = call;
  __asm__("movq %%fs:0, %0" : "=r"(initial->tls));
  __inspector_note_stack(initial);
  in_guest = 1;
  __inspector_switch(&caller_point, waiting_point);
  in_guest = __inspector_stack_top = 0;
}

/* False if the simulator runs on this thread already, so that the call can go ahead by itself. */
int __inspector_take_call(struct call *call) {
  long thread = real_thread();
  if (caller == thread && is_over) fflush(0), raw_syscall(SYS_exit_group, exit_status, 0, 0);
  if (caller == thread) return 0;
  await_turn(thread);
  first_caller = first_caller ? first_caller : thread;
  __inspector_has_had_other_threads |= thread != first_caller;
  run_in_guest(call);
  caller = 0;
  return 1;
}

static int bind(struct stand_in *library) {
  struct call call = {__inspector_bind_module, {(word)library}};
  return __inspector_take_call(&call) ? call.integers[0] : __inspector_bind_module(library);
}

static void at_exit(int status, void *unused) {
  if (!__inspector_is_in_host()) __inspector_finish(status);
  if (!take_turn(real_thread(), POLLS_AT_EXIT)) return;
  is_leaving = 1, exit_status = status;
  run_in_guest(&(struct call){__inspector_finish, {status}});
}

/* Python's worker processes end with _exit, which runs no handler. */
static void at_immediate_exit(int status) {
  int is_simulating = process == raw_syscall(SYS_getpid, 0, 0, 0) && !is_new_child && !is_over;
  if (is_simulating && !__inspector_is_in_host()) _exit(status);
  if (is_simulating && take_turn(real_thread(), POLLS_AT_EXIT)) run_in_guest(&(struct call){_exit, {status}});
  raw_syscall(SYS_exit_group, status, 0, 0);
}

static void redirect_exit(struct link_map *object) {
  word table[DT_NUM] = {0};
  for (ElfW(Dyn) *entry = object->l_ld; entry->d_tag; entry++)
    if (entry->d_tag < DT_NUM) table[entry->d_tag] = entry->d_un.d_val;
  static const int lists[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
  for (int list = 0; list < 2; list++)
    for (word at = 0; at < table[lists[list][1]]; at += sizeof(ElfW(Rela))) {
      ElfW(Rela) *relocation = (void *)(table[lists[list][0]] + at);
      ElfW(Sym) *symbol = (ElfW(Sym) *)table[DT_SYMTAB] + ELF64_R_SYM(relocation->r_info);
      void **slot = (void *)(object->l_addr + relocation->r_offset);
      if (!strcmp((char *)table[DT_STRTAB] + symbol->st_name, "_exit") &&
          !mprotect((void *)((word)slot & -PAGE), PAGE, PROT_READ | PROT_WRITE))
        *slot = at_immediate_exit;
    }
}

/* The engine has sent its last word. If the host was exiting, it goes on with that. */
EXPORTED void __inspector_leave_host(void) {
  if (!is_leaving) return;
  is_over = 1;
  __inspector_use_tls(initial->tls);
  __inspector_switch(&waiting_point, caller_point);
}

static void come_to_rest(void) {
  __inspector_starts_process(0, 1);
  __inspector_yield(MAY_BLOCK, 0);
}

static void before_fork(void) {
  if (!__inspector_is_in_host()) return;
  await_turn(real_thread());
  is_forking = 1;
  run_in_guest(&(struct call){come_to_rest});
}

static void after_fork(void) { if (is_forking) is_forking = 0, caller = 0; }

static void in_child(void) {
  is_new_child |= is_forking, process = raw_syscall(SYS_getpid, 0, 0, 0);
  first_caller = 0, caller = is_forking ? 0 : real_thread(), is_forking = 0;
}

/* The real thread that started the engine is no longer needed, but its thread-local storage is. */
static void park(void) {
  in_guest = __inspector_stack_top = 0;
  __inspector_host->is_served = 1;
  for (;;) raw_syscall(SYS_pause, 0, 0, 0);
}

EXPORTED void __inspector_start(int count, char **arguments) {
  static char parking[1024] __attribute__((aligned(16)));
  initial = control.thread;
  __inspector_construct(count, arguments);
  on_exit(at_exit, 0);
  process = raw_syscall(SYS_getpid, 0, 0, 0);
  for (struct link_map *object = dlopen(0, RTLD_LAZY); object; object = object->l_next)
    if (!object->l_prev || strstr(object->l_name, "libpython")) redirect_exit(object);
  pthread_atfork(before_fork, after_fork, in_child);
  __inspector_host->gate = __inspector_call_in, __inspector_host->bind = bind;
  __inspector_switch_to_new(&waiting_point, (word)parking + sizeof parking, park);
  for (;; __inspector_switch(&waiting_point, caller_point)) {
    if (is_new_child) is_new_child = 0, __inspector_yield(FORKED, 0);
    if (__inspector_follow_python_lock) __inspector_follow_python_lock();
    word calls = initial->calls_served;
    __inspector_make_call(pending);
    if (initial->calls_served != calls) __inspector_yield(MAY_BLOCK, 0); /* the host may never call again */
  }
}

__attribute__((weak)) int main(void) { return 0; }
