/* Turns the marks in GCC's code into the records that the probes in Clang's code write. */
#include "race_marks.h"

enum { PLACES = 1 << 16, THREADS = 1 << 13, IS_OVER = -1 };

/* Where a thread is in a loop. */
static struct progress { word key, execution, laps, is_resting; } places[PLACES];

/* The variables that the lanes of a thread's next simd loop share. */
static struct shares { word count; struct { word address, size; } variables[SIMD_VARIABLES]; } shares[THREADS];

INLINE word key_of(const struct marked_loop *loop) { return (word)loop << 16 ^ control.thread->id; }
INLINE struct progress *place_in(word key) { return &places[key * 0x9E3779B97F4A7C15 >> 48]; }

/* No mark can follow the loop of a `parallel do` inside its region, so a thread learns of its end at the next start. */
static __attribute__((noinline)) void begin(struct progress *own, struct marked_loop *loop, uint32_t end) {
  if (own->key == key_of(loop)) __inspector_leave_loop(&loop->budget, end);
  *own = (struct progress){key_of(loop), loop->executions};
}

INLINE struct progress *progress_in(struct marked_loop *loop, uint32_t end) {
  struct progress *own = place_in(key_of(loop));
  if (own->key != key_of(loop) || own->execution != loop->executions) begin(own, loop, end);
  return own;
}

/* The setting is the number of iterations that stay together, or 0 if the runtime tells them apart. */
void __inspector_mark_iteration(const volatile struct mark *mark, struct marked_loop *loop) {
  word period = mark->setting;
  if (!period) return;
  struct progress *own = progress_in(loop, ITERATIONS_END);
  if (own->is_resting || own->laps--) return;
  own->laps = period - 1;
  own->is_resting = !affordable(&loop->budget, CALLER);
  record(NULL, own->is_resting ? ITERATIONS_END : ITERATION, 0);
}

/* The setting is the safelen, or 0. All in the loop's frame is each lane's own, unless a mark has shared it. */
void __inspector_mark_simd_lane(const volatile struct mark *mark, struct marked_loop *loop, const void *frame) {
  struct progress *own = progress_in(loop, SIMD_END);
  if (own->is_resting) return;
  own->is_resting = !affordable(&loop->budget, CALLER);
  __inspector_filter_lanes(!own->is_resting);
  struct shares *shared = &shares[control.thread->id % THREADS];
  for (; shared->count && !own->is_resting; shared->count--)
    record((void *)shared->variables[shared->count - 1].address, SIMD_SHARED, shared->variables[shared->count - 1].size);
  record(frame, own->is_resting ? SIMD_END : SIMD_LANE, mark->setting ?: 1L << 62);
}

void __inspector_mark_share(const volatile struct mark *mark) {
  struct shares *shared = &shares[control.thread->id % THREADS];
  int is_on_stack = mark->setting - control.thread->stack_floor < control.thread->stack_top - control.thread->stack_floor;
  if (is_on_stack && shared->count < SIMD_VARIABLES)
    shared->variables[shared->count++] = (__typeof__(*shared->variables)){mark->setting, mark->values[0]};
}

static void end(struct marked_loop *loop, uint32_t kind) {
  struct progress *own = place_in(key_of(loop));
  if (own->key != key_of(loop) || own->execution == IS_OVER) return; /* it got no iteration */
  own->execution = IS_OVER;
  if (!own->is_resting) __inspector_note(NULL, kind, 0);
}

void __inspector_mark_end_iterations(const void *mark, struct marked_loop *loop) { end(loop, ITERATIONS_END); }

void __inspector_mark_end_simd_lanes(const void *mark, struct marked_loop *loop) {
  shares[control.thread->id % THREADS].count = 0;
  end(loop, SIMD_END);
}

void __inspector_mark_end_of_team(const void *mark, struct marked_loop *loop) { loop->executions++; }

/* At `ordered simd`, on an address of this thread's. */
void __inspector_mark_take_turn(void) { record(control.thread, ACQUIRE, 0); }
void __inspector_mark_pass_turn(void) { record(control.thread, RELEASE, 0); }
