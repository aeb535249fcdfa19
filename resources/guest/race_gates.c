/* What the gates of inspector/machine/native/gates.py call. A gate that is shut adds its address to its list. Most
   have none, and come here at once. One that goes on being logged gets a list, until the log is next closed. */
#include "integer_registers.h"
#include "race_log.h"

enum { LIST_LENGTH = 32, LIST_BYTES = LIST_LENGTH * sizeof(word), MOST_LISTS = 256, MOST_RUNS = 3 };

struct gate_state { word *cursor, stretch; };
/* This follows the call. `back` counts from its own end, and the other distances from their starts. */
struct __attribute__((packed)) gate { uint8_t jump; int32_t back; uint32_t how; int32_t state, name; };

/* A list is full when its cursor is aligned. */
__attribute__((visibility("hidden"))) _Alignas(LIST_BYTES) word __inspector_no_list[LIST_LENGTH];
static _Alignas(LIST_BYTES) word lists[MOST_LISTS][LIST_LENGTH];
static const struct gate *owners[MOST_LISTS];
#define NO_LIST (&__inspector_no_list[LIST_LENGTH - 1])

INLINE struct gate_state *state_of(const struct gate *gate) { return (void *)((char *)&gate->state + gate->state); }

INLINE uint64_t place_of(const struct gate *gate) {
  return place((char *)&gate->how + gate->back, gate->name ? (char *)&gate->name + gate->name : NULL);
}

/* Whether each address is past the one before by `least`, and by at most `slack` more. */
INLINE int steps_within(const word *addresses, word count, word least, word slack) {
  for (word index = 1; index < count; index++)
    if (addresses[index] - addresses[index - 1] - least > slack) return 0;
  return 1;
}

INLINE void add_list(const word *addresses, word count, uint32_t how, uint64_t where) {
  struct probe *probe = &race_log.probes[race_log.used];
  word pairs = (count + 1) / 2;
  *probe++ = (struct probe){count << 16 | how | LISTED, where};
  for (word index = 0; index < pairs; index++) {
    probe[index] = ((const struct probe *)addresses)[index];
    __atomic_signal_fence(__ATOMIC_RELEASE); /* as in add_range; it also keeps memcpy away */
  }
  race_log.used += 1 + pairs;
}

/* Of evenly spaced addresses. A list that crosses the end of a row has several. */
INLINE word end_of_run(const word *addresses, word start, word count) {
  word end = start + 1;
  while (end < count && addresses[end] - addresses[end - 1] == addresses[start + 1] - addresses[start]) end++;
  return end;
}

/* What the pass could not prove to be a range often is one. */
static void log_list(const struct gate *gate, const word *addresses, word count) {
  uint32_t how = gate->how;
  uint64_t where = place_of(gate), size = how >> 8;
  word first = addresses[0], span = addresses[count - 1] - first;
  if (span < count * size && steps_within(addresses, count, 0, size)) {
    check_fences(first, span + size, 0, how, where);
    __inspector_note_logged(&first, 1, span + size, how);
    return add_bytes(first, span + size, how & WRITES, where);
  }
  for (word index = 0; index < count; index++) check_fences(addresses[index], size, 0, how, where);
  __inspector_note_logged(addresses, count, size, how);
  word ends[MOST_RUNS], runs = 0;
  for (word end = 0; end < count; ends[runs++] = end) {
    if (runs == MOST_RUNS) return add_list(addresses, count, how, where);
    end = end_of_run(addresses, end, count);
  }
  for (word run = 0, start = 0; run < runs; start = ends[run++]) {
    word length = ends[run] - start, low = addresses[start], high = addresses[ends[run] - 1];
    int64_t stride = length > 1 ? addresses[start + 1] - low : 0;
    add_strided(stride < 0 ? high : low, stride < 0 ? -stride : stride, length, how, where);
  }
}

void __inspector_close_lists(void) {
  while (race_log.lists) {
    word index = --race_log.lists;
    struct gate_state *state = state_of(owners[index]);
    word count = state->cursor - lists[index];
    state->cursor = NO_LIST;
    if (count - 1 < LIST_LENGTH) log_list(owners[index], lists[index], count);
  }
}

PROBE void __inspector_pass_gate(void) {
  const struct gate *gate = CALLER;
  struct gate_state *state = state_of(gate);
  if (state->cursor != NO_LIST + 1) {
    state->cursor -= LIST_LENGTH;
    log_list(gate, state->cursor, LIST_LENGTH);
  } else {
    uint64_t where = place_of(gate), address = *NO_LIST;
    enum admission admission = __inspector_admit(address, gate->how >> 8, gate->how, site_of(where));
    state->cursor = NO_LIST;
    check_fences(address, gate->how >> 8, 0, gate->how, where);
    if (admission == SKIP) return;
    add_access(address, gate->how, where);
    if (admission == LOG_ALWAYS && state->stretch == race_log.stretch && race_log.lists < MOST_LISTS) {
      owners[race_log.lists] = gate;
      state->cursor = lists[race_log.lists++];
    }
    state->stretch = race_log.stretch;
  }
  if (race_log.used >= FULL) __inspector_yield_anywhere(ROWS_FULL, 0);
}

/* After a compare-and-swap in GCC's code that has succeeded. */
PROBE void __inspector_exchanged(const void *address, uint32_t size) {
  record_atomic(address, size << 8 | ATOMIC_UPDATE, place(CALLER, NULL));
}

END_OF_INTEGER_REGISTERS
