/* For a file whose code may be called where the program's vector registers are live. */
#ifdef __x86_64__
#pragma clang attribute push(__attribute__((target("general-regs-only"))), apply_to = function)
#define END_OF_INTEGER_REGISTERS _Pragma("clang attribute pop")
#else
#define END_OF_INTEGER_REGISTERS
#endif
