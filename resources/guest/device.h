/* What the race detector's guest code tells device.c, which only a program with `target` regions has. */
#pragma once
#include "stub.h"

#define IF_DEVICE(function, ...) (__inspector_device_##function ? __inspector_device_##function(__VA_ARGS__) : (void)0)

#pragma GCC visibility push(hidden)
__attribute__((weak)) void __inspector_device_turn(void);
/* A heap block begins, or ends. */
__attribute__((weak)) void __inspector_device_block(word address, word size, int begins);
/* A library's access. MPI and OpenMP's own routines take either side's addresses. */
__attribute__((weak)) void __inspector_device_call(word address, word size, uint32_t kind, const void *caller, int takes_either);
#pragma GCC visibility pop
