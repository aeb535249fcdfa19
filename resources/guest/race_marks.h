/* The marks in GCC's code: see inspector/model/marks.py. Each call gets its own array, and its construct. */
#pragma once
#include "race_budgets.h"

struct mark { word unused, setting, values[]; };

/* What a call has in its registers and on the stack. */
struct arguments { void *registers[REGISTER_ARGUMENTS], *others[3], *caller, *stack[]; };

/* Defines a symbol that may be called just before another call. The function must use integer registers alone. */
#define BEFORE_CALL(symbol, function)                                                                     \
  __asm__(".text; .globl " #symbol "; .hidden " #symbol "; " #symbol ":\n"                                \
          ".irp each, r11, r10, rax, r9, r8, rcx, rdx, rsi, rdi\n pushq %\\each\n .endr\n"                \
          "movq %rsp, %rdi; call " #function "\n"                                                         \
          ".irp each, rdi, rsi, rdx, rcx, r8, r9, rax, r10, r11\n popq %\\each\n .endr\n ret");

/* inspector/passes/gcc/marks.py lays these out. */
struct marked_loop {
  struct budget budget;
  word executions; /* that a team has made of it, if its construct holds nothing else */
  char names[];    /* of its variables, as samples.c wants them; an empty one ends the list */
};
