/* Keeps each thread's shadow call stack, and writes its changes as stack rows.

   Rows are dense at first: one for every call and return. Once those are spent, a thread writes its stack
   at each new low of a window of time and at each runtime call, so spikes survive and memory stays bounded. */
#include "stub.h"

/* inspector/machine/layout.py has the same marks. */
#define FUNCTION_SITE (1ull << 62)
#define LIBRARY_SITE (2ull << 62)

enum { LIBRARY_REACH = 96 << 10, SHORTEST_WINDOW = 1 << 17, ALWAYS_MEASURED_CALLS = 16 };

/* The probed code holds one of these for each function, and one for each call into a library. */
struct function_probe {
  uint32_t site, frame_bytes;
};
struct library_probe {
  int32_t countdown;
  uint32_t calls, site;
  char name[];
};

INLINE uint32_t new_site(word address) {
  control.site_addresses[control.site_count] = address;
  return control.site_count++;
}

INLINE uint32_t call_site(word address) {
  word offset = address - control.user_code;
  if (offset >= control.user_code_size)
    return 0;
  if (!control.site_at[offset])
    control.site_at[offset] = new_site(address);
  return control.site_at[offset];
}

INLINE void write_row(struct thread *thread, word level) {
  struct frame *frame = thread->frames + level;
  thread->rows[thread->row_count] = (struct row){now(), frame->site, frame->caller, level, thread->stack_top - frame->low};
  control.dense_rows -= control.dense_rows > 0;
  if (++thread->row_count == ROW_CAPACITY)
    __inspector_yield_anywhere(ROWS_FULL, 0);
}

/* Brings the rows up to date with the shadow stack. */
PROBE static void write_rows(struct thread *thread) {
  if (thread->rows_level == thread->level && thread->popped)
    write_row(thread, thread->level);
  while (thread->rows_level < thread->level)
    write_row(thread, ++thread->rows_level);
  thread->popped = 0;
}

/* Drops the frames that began below `stack_pointer`. Tail calls, exceptions and longjmp leave those behind. */
INLINE void unwind(struct thread *thread, word stack_pointer) {
  word level = thread->level;
  while (thread->frames[level].entry < stack_pointer)
    level--;
  thread->level = level;
  if (level < thread->rows_level) {
    thread->rows_level = level;
    thread->popped = 1;
  }
}

INLINE void resize_top_frame(struct thread *thread, word low) {
  struct frame *top = thread->frames + thread->level;
  if (thread->level && top->low != low) {
    top->low = low;
    if (thread->rows_level == thread->level)
      thread->rows_level--;
  }
}

PROBE static void reach_new_low(struct thread *thread, word low, word address) {
  thread->window_low = low;
  if (low < thread->lowest)
    thread->lowest = low;
  write_rows(thread);
  while (low < thread->stack_floor || thread->level >= FRAME_CAPACITY)
    __inspector_yield_anywhere(OVERFLOWED, address);
}

INLINE void went_down(struct thread *thread, word low, word address) {
  if (low < thread->window_low || thread->level >= FRAME_CAPACITY)
    reach_new_low(thread, low, address);
  else if (control.dense_rows)
    write_rows(thread);
}

INLINE void push(struct thread *thread, word entry, word low, uint32_t site, word return_address) {
  unwind(thread, entry + 1);
  /* Pushed arguments show only now, as does a prologue that the compiler moved off the entry path. */
  resize_top_frame(thread, entry + RETURN_ADDRESS_BYTES);
  thread->frames[++thread->level] = (struct frame){entry, low, site, call_site(return_address)};
}

PROBE void __inspector_enter(struct function_probe *probe, word return_address) {
  struct thread *thread = control.thread;
  word entry = __inspector_guest_sp, here = (word)__builtin_return_address(0);
  if (!probe->site)
    probe->site = new_site(here | FUNCTION_SITE);
  push(thread, entry, entry - probe->frame_bytes, probe->site, return_address);
  went_down(thread, entry - probe->frame_bytes, here);
}

PROBE void __inspector_grow(void) {
  struct thread *thread = control.thread;
  unwind(thread, __inspector_guest_sp);
  resize_top_frame(thread, __inspector_guest_sp);
  went_down(thread, __inspector_guest_sp, (word)__builtin_return_address(0));
}

PROBE void __inspector_leave(void) {
  struct thread *thread = control.thread;
  unwind(thread, __inspector_guest_sp + 1);
  if (control.dense_rows)
    write_rows(thread);
}

PROBE void __inspector_reach_trap(word stack_pointer, int is_call) {
  struct thread *thread = control.thread;
  /* A frame that began at this very stack pointer is a leaf, or else has left by a tail call. */
  unwind(thread, stack_pointer + is_call);
  if (is_call)
    resize_top_frame(thread, stack_pointer + RETURN_ADDRESS_BYTES);
  int new_window = now() >= thread->window_end;
  if (new_window) {
    thread->window_end = now() + SHORTEST_WINDOW + (now() >> 12);
    thread->window_low = thread->stack_top;
  }
  if (is_call || new_window)
    write_rows(thread);
}

/* Library code has no probes. Unused stack is zero, so the lowest word that is not shows how deep it went. */
INLINE word lowest_written(struct thread *thread, word stack_pointer) {
  word *cell = (word *)(stack_pointer - LIBRARY_REACH);
  while ((word)(cell + 4) <= stack_pointer && !(cell[0] | cell[1] | cell[2] | cell[3]))
    cell += 4;
  while ((word)cell < stack_pointer && !*cell)
    cell++;
  return (word)cell;
}

PROBE void __inspector_before_library(void) {
  struct thread *thread = control.thread;
  word stack_pointer = __inspector_guest_sp, written = lowest_written(thread, stack_pointer);
  if (written < thread->lowest)
    thread->lowest = written;
  for (volatile word *cell = (word *)written; (word)cell < stack_pointer; cell++)
    *cell = 0;
  thread->library_entry = stack_pointer;
}

/* Measuring takes microseconds, so a call is measured ever more rarely. The peak misses none of them. */
PROBE void __inspector_after_library(struct library_probe *probe, word here) {
  struct thread *thread = control.thread;
  word stack_pointer = __inspector_guest_sp;
  if (probe->calls >= ALWAYS_MEASURED_CALLS)
    probe->countdown = probe->calls / 2;
  else
    probe->countdown = 0;
  if (probe->calls < 1 << 30)
    probe->calls += probe->countdown + 1;
  if (thread->library_entry != stack_pointer)
    return; /* another thread armed the probe, or a callback measured a call of its own */
  thread->library_entry = 0;
  word low = lowest_written(thread, stack_pointer);
  if (!probe->site)
    probe->site = new_site((word)probe->name | LIBRARY_SITE);
  word entry = stack_pointer - RETURN_ADDRESS_BYTES;
  push(thread, entry, low, probe->site, here);
  went_down(thread, low, here);
  unwind(thread, entry + 1);
  write_rows(thread);
}
