/* What the native machine's files share. */
#pragma once
#include "stub.h"
#include <signal.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)
extern volatile char __inspector_in_guest; /* Linux reads it too, to know whose system call it has */
#define in_guest __inspector_in_guest
extern greg_t *volatile __inspector_calling; /* the guest's registers, while a system call is made for it */
EXPORTED extern gregset_t __inspector_last_registers; /* of a thread that was abandoned */

extern word __inspector_stack_bottom, __inspector_stack_top; /* both stacks of the thread whose turn it is */

INLINE void __inspector_note_stack(struct thread *thread) {
  __inspector_stack_bottom = thread->stub_stack_floor, __inspector_stack_top = thread->stack_top;
}

void __inspector_use_tls(void *tls);
void __inspector_stop_guest(greg_t *registers);
long __inspector_call_engine(long (*function)(void));
#pragma GCC visibility pop
