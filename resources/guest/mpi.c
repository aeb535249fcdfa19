/* The guest's side of inspector/mpi: the way from an MPI function to its entry, and from there to the real library. */
#define _GNU_SOURCE
#include "native.h"
#include <dlfcn.h>
#include <stddef.h>

#define ARGUMENTS(word) word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
enum { ENDLESS_TURN = 1L << 40 };

void __tsan_ignore_thread_begin(void), __tsan_ignore_thread_end(void);
__attribute__((weak)) void __inspector_runtime_access(word address, size_t size, int kind, void *caller);

static struct thread *inside; /* the real library, whose calls of its own functions are no business of ours */

/* Races on these bytes are misuses. inspector/races/mpi_state.py says what each stands for. */
char __inspector_mpi_state[MPI_STATE_BYTES];

EXPORTED void *__inspector_mpi_find(const char *name, int is_data) { return dlsym(is_data ? RTLD_DEFAULT : RTLD_NEXT, name); }

/* Null for a call that is to be served. The library's own threads, and constructors, are not simulated. */
__attribute__((used)) static void *bypass(const char *name) {
  int is_served = in_guest && control.thread != inside && control.thread->tls == __builtin_thread_pointer();
  return is_served ? NULL : dlsym(RTLD_NEXT, name);
}

/* %r10 is the function's name, and %r11 the number of its entry. */
__asm__(".text; .globl __inspector_mpi_gate; .hidden __inspector_mpi_gate; __inspector_mpi_gate:\n"
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, r11; pushq %\\register; .endr\n"
        "movq %r10, %rdi; call bypass\n"
        ".irp register, r11, r9, r8, rcx, rdx, rsi, rdi; popq %\\register; .endr\n"
        "testq %rax, %rax; jz __inspector_trap; jmp *%rax");

/* Tries again until the call sets `*flag`. The program's reduction operators run within it, on the library's own
   memory and under its locks. So with `has_callbacks` they are neither checked nor preempted. */
EXPORTED long __inspector_mpi_call(int (*function)(ARGUMENTS(word)), long tries, int *flag, long has_callbacks, ARGUMENTS(word)) {
  int error;
  inside = control.thread;
  if (has_callbacks) __tsan_ignore_thread_begin(), control.budget += ENDLESS_TURN, __inspector_ticks += ENDLESS_TURN;
  do error = function(ARGUMENTS());
  while (--tries && !error && !*flag);
  if (control.budget >= ENDLESS_TURN) control.budget -= ENDLESS_TURN, __inspector_ticks -= ENDLESS_TURN;
  if (has_callbacks) __tsan_ignore_thread_end();
  inside = NULL;
  return error;
}

/* The library may end the process in the next call, so the engine first sends what it has. */
EXPORTED void __inspector_mpi_flush(void) { __inspector_yield(MAY_BLOCK, 0); }

/* `runs` are the offset and the size of each stretch of bytes in one element. */
EXPORTED void __inspector_mpi_touch(word address, long count, long extent, const long (*runs)[2], long run_count, int kind, void *caller) {
  for (; count--; address += extent)
    for (long each = 0; each < run_count; each++) __inspector_runtime_access(address + runs[each][0], runs[each][1], kind, caller);
}

/* Each callback of a generalised request that is complete from the start. */
EXPORTED int __inspector_mpi_succeed(void) { return 0; }
