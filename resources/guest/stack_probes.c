/* Keeps each thread's shadow call stack, and writes its changes as stack rows.

   Rows are dense at first: one for every call and return. Once those are spent, a thread writes its stack
   at each new low of a window of time and at each runtime call, so spikes survive and memory stays bounded.
   While there are spare rows, each runtime call opens a new window too, so every task and lock keeps its own peak. */
#include "stub.h"

/* inspector/machine/layout.py has the same marks. */
#define SITE_BITS(kind) ((word)(kind) << SITE_KIND_SHIFT)

enum { LIBRARY_REACH = 96 << 10, SHORTEST_WINDOW = 1 << 17, ALWAYS_MEASURED_CALLS = 16 };

word __inspector_spare_rows;

/* The probed code holds one of these for each call into a library. */
struct library_probe {
  int32_t countdown;
  uint32_t calls, site;
  char name[];
};

INLINE uint32_t new_site(word address) {
  control.site_addresses[control.site_count] = address;
  return control.site_count++;
}

INLINE uint32_t site_at(word address, word mark) {
  word offset = address - control.user_code;
  if (offset >= control.user_code_size)
    return 0;
  if (!control.site_at[offset])
    control.site_at[offset] = new_site(address | mark);
  return control.site_at[offset];
}

INLINE void write_row(struct thread *thread, word level) {
  struct frame *frame = thread->frames + level;
  thread->rows[thread->row_count] = (struct row){now(), frame->site, frame->caller, level, thread->stack_top - frame->low};
  if (control.dense_rows)
    control.dense_rows--;
  else if (__inspector_spare_rows)
    __inspector_spare_rows--;
  if (++thread->row_count == ROW_CAPACITY)
    __inspector_yield_anywhere(ROWS_FULL, 0);
}

/* Brings the rows up to date with the shadow stack. */
INLINE void write_rows(struct thread *thread) {
  if (thread->rows_level == thread->level && thread->popped)
    write_row(thread, thread->level);
  while (thread->rows_level < thread->level)
    write_row(thread, ++thread->rows_level);
  thread->popped = 0;
}

INLINE void resize_frame(struct thread *thread, word level, word low) {
  if (level && thread->frames[level].low != low) {
    thread->frames[level].low = low;
    if (thread->rows_level == level)
      thread->rows_level--;
  }
}

/* Catches up with the functions' probes. First it drops the frames that began below `stack_pointer`:
   probes only push, so returns, tail calls, exceptions and longjmp all leave those behind. */
INLINE struct thread *settle(word stack_pointer) {
  struct thread *thread = control.thread;
  struct frame *top = __inspector_top_frame, *frame;
  while (top->entry < stack_pointer)
    top--;
  for (frame = top; !frame->low;)
    frame--;
  word level = frame - thread->frames;
  if (level < thread->rows_level) {
    thread->rows_level = level;
    thread->popped = 1;
  }
  while (frame++ < top) {
    const struct function_record *record = frame->record;
    /* Pushed arguments show only now, as does a prologue that the compiler moved off the entry path. */
    resize_frame(thread, level++, frame->entry + RETURN_ADDRESS_BYTES);
    frame->low = frame->entry - record->frame_bytes;
    frame->site = site_at((word)record + record->distance, SITE_BITS(FUNCTION_SITE));
    int by_runtime = frame->return_address > (word)__inspector_invoke && frame->return_address <= (word)__inspector_invoked;
    frame->caller = site_at(frame[-by_runtime].return_address, 0);
  }
  __inspector_top_frame = top;
  thread->level = level;
  return thread;
}

/* `address` is where the thread is, should it have overflowed; 0 stands for the start of the top function. */
INLINE void went_down(struct thread *thread, word address) {
  word low = thread->frames[thread->level].low;
  if (low < thread->window_low || control.dense_rows)
    write_rows(thread);
  if (low < thread->window_low)
    thread->window_low = low;
  if (low < thread->lowest)
    thread->lowest = low;
  update_watermark(thread);
  while (low < thread->stack_floor || thread->level >= DEEPEST_LEVEL)
    __inspector_yield_anywhere(OVERFLOWED, address);
}

PROBE void __inspector_enter(void) { went_down(settle(__inspector_guest_sp), 0); }

PROBE void __inspector_leave(void) {
  struct thread *thread = settle(__inspector_guest_sp + 1);
  write_rows(thread);
  update_watermark(thread);
}

/* `here` is in the function that moved its stack pointer. */
PROBE void __inspector_grow(word here) {
  struct thread *thread = settle(__inspector_guest_sp);
  resize_frame(thread, thread->level, __inspector_guest_sp);
  went_down(thread, here);
}

PROBE void __inspector_reach_trap(word stack_pointer, int is_call) {
  /* A frame that began at this very stack pointer is a leaf, or else has left by a tail call. */
  struct thread *thread = settle(stack_pointer + is_call);
  if (is_call)
    resize_frame(thread, thread->level, stack_pointer + RETURN_ADDRESS_BYTES);
  int new_window = now() >= thread->window_end || (is_call && __inspector_spare_rows);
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
  /* It may never return, as when it waits for input, so the engine first sends what it has. */
  if (note_crossing((word)__builtin_return_address(0), CALLS_LIBRARY))
    __inspector_yield_anywhere(MAY_BLOCK, 0);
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
  word stack_pointer = __inspector_guest_sp, entry = stack_pointer - RETURN_ADDRESS_BYTES;
  struct thread *thread = settle(entry + 1);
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
    probe->site = new_site((word)probe->name | SITE_BITS(LIBRARY_SITE));
  resize_frame(thread, thread->level, stack_pointer);
  *++__inspector_top_frame = (struct frame){entry, low, .site = probe->site, .caller = site_at(here, 0)};
  thread->level++;
  went_down(thread, here);
  write_rows(settle(entry + 1));
}
