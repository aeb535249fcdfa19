/* What the stub's files share. inspector/machine/layout.py mirrors the two structures' leading fields,
   and its constants are macros here. */
#pragma once
#include <stdint.h>
#pragma GCC visibility push(hidden)

typedef uint64_t word;
#define EXPORTED __attribute__((visibility("default")))

#ifdef __x86_64__
#define REGISTER_ARGUMENTS 6
#define STACK_ARGUMENTS_AT 8 /* above the return address */
#define RETURN_ADDRESS_BYTES 8
#define CALLEE_SAVE_AREA 0
/* A probe sits where every register is live. */
#define PROBE __attribute__((no_caller_saved_registers))
#else
#define REGISTER_ARGUMENTS 5
#define STACK_ARGUMENTS_AT 160
#define RETURN_ADDRESS_BYTES 0
#define CALLEE_SAVE_AREA 160
#define PROBE /* the code that calls a probe saves the registers */
#endif

enum { TRAP_ARGUMENTS = 16, DEEPEST_LEVEL = 1 << 22 };

/* Lies in the code of each probed function. */
struct function_record {
  uint32_t frame_bytes;
  int32_t distance; /* from this record to the function's probe */
};

/* A function's probe fills in entry, record and return_address, and zeroes low. The rest is settled on demand. */
struct frame {
  word entry; /* the stack pointer when the function began */
  word low;   /* and now */
  union {
    const struct function_record *record;
    struct {
      uint32_t site, caller;
    };
  };
  word return_address; /* once settled, that of the frame's own latest call to the runtime */
};

struct row {
  int64_t time;
  uint32_t site, caller, level, depth;
};

struct thread {
  word arguments[TRAP_ARGUMENTS]; /* of the trap; after a preemption, where the registers lie */
  word stack_pointer, stack_top, stack_floor, lowest;
  word level, row_count;
  struct frame *frames; /* the shadow call stack; frames[0] is a sentinel */
  struct row *rows;
  word stub_stack_floor, stub_stack_top;
  word tls_block, errno_address, id;
  word last_trap, stub_sp; /* they tell where its registers lie while it waits */
  word function, call_count, call_arguments[CALL_ARGUMENTS]; /* the call that the engine asks for */
  struct tool_thread *tool; /* once an OMPT tool knows the thread */
  /* The engine reads nothing below. */
  word unique_ids;
  word rows_level; /* frames up to this level stand in the rows as they are now */
  word work_top;   /* the frames of the innermost call that the engine asked for lie below it */
  word window_low, library_entry, calls_served;
  int64_t window_end;
  int popped;
  int loader_depth;   /* how often it held the loader's lock as its turn ended */
  _Atomic int lender; /* the state of the native thread that lends its TLS */
  void *switch_point, *tls;
};

struct turn_control {
  /* The engine sets these for each turn. */
  struct thread *thread;
  word result;
  int64_t start, budget, pace; /* pace is in sixteenths of a tick */
  /* The stub answers with these. */
  int64_t trap, clock;
  word return_address;
  /* Sites are numbered in order of first use, by the stub and the engine alike. */
  word site_count, *site_addresses;
  uint32_t *site_at; /* by offset into the user's code */
  word user_code, user_code_size;
  uint16_t *crossing_at; /* by the same offset: how control has left or entered the user's code there */
  word dense_rows; /* how many rows may still be spent on every call */
  word signal, fault_address;
  /* The thread with this id less 1 traps as a turn begins in which it may come to that time. */
  int64_t alarm_thread, alarm_time;
  int64_t withheld; /* ticks that the engine took out of the turn: it traps there, and then gets them back */
  word hosts_tool;
};

EXPORTED extern struct turn_control __inspector_control;
#define control __inspector_control

#define INLINE static inline __attribute__((always_inline))

/* The probes in the user's code use these directly, and count down the ticks that are left of the turn. */
extern word __inspector_guest_sp, __inspector_stub_sp;
extern struct frame *__inspector_top_frame;
extern word __inspector_watermark; /* a frame that reaches below it is written at once; if all ones, returns too */
#ifdef __x86_64__
extern int64_t __inspector_ticks;
INLINE int64_t ticks_left(void) { return __inspector_ticks; }
INLINE void set_ticks_left(int64_t ticks) { __inspector_ticks = ticks; }
INLINE void set_watermark(word low) { __inspector_watermark = low; }

/* Without errno, because a parked thread's belongs to a guest thread. */
INLINE long raw_syscall(long number, long first, long second, long third) {
  register long fourth __asm__("r10") = 0;
  __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third), "r"(fourth) : "rcx", "r11", "memory");
  return number;
}
#else
/* Access registers, because memory is slow under emulation. */
INLINE int64_t ticks_left(void) {
  int32_t ticks;
  __asm__ volatile("ear %0, %%a3" : "=r"(ticks));
  return ticks;
}
INLINE void set_ticks_left(int32_t ticks) { __asm__ volatile("sar %%a3, %0" : : "r"(ticks)); }
INLINE void set_watermark(word low) {
  __inspector_watermark = low;
  __asm__ volatile("sar %%a4, %0" : : "r"(low == -1));
}
#endif

INLINE int64_t now(void) { return control.start + ((control.budget - ticks_left()) * control.pace >> 4); }

/* Whether it is the first of its kind there. */
INLINE int note_crossing(word address, uint16_t crossing) {
  word offset = address - control.user_code;
  if (offset >= control.user_code_size || control.crossing_at[offset] == crossing)
    return 0;
  control.crossing_at[offset] = crossing;
  return 1;
}

INLINE void update_watermark(struct thread *thread) { set_watermark(control.dense_rows ? -1 : thread->window_low); }

/* threads.c */
void __inspector_abandon(word address);
void __inspector_yield(int64_t trap, word address);
void __inspector_turn(void);

/* stack_probes.c */
PROBE void __inspector_reach_trap(word stack_pointer, int is_call);

/* Each machine's own files */
void __inspector_switch(void **from, void *to);
void __inspector_switch_to_new(void **from, word stack, void (*body)(void));
word __inspector_invoke(word function, word *registers, word stack_pointer, word frame);
extern const char __inspector_invoked[]; /* the last place that the code which it calls returns to */
PROBE void __inspector_yield_anywhere(int64_t trap, word address); /* keeps every register */

#pragma GCC visibility pop
