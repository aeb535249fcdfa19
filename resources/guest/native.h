/* What the native machine's files share. */
#pragma once
#include "stub.h"
#include <signal.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)
extern volatile char __inspector_in_guest; /* Linux reads it too, to know whose system call it has */
#define in_guest __inspector_in_guest
extern greg_t *volatile __inspector_calling; /* the guest's registers, while a system call is made for it */

void __inspector_stop_guest(greg_t *registers);
long __inspector_call_engine(long (*function)(void));
#pragma GCC visibility pop
