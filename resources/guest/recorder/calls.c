/* The hooks that a program built with -finstrument-functions calls. */
#include "recorder.h"

#include <errno.h>
#include <sys/mman.h>

enum { MOST_FRAMES = 1 << 21, FRAMES_BYTES = MOST_FRAMES * sizeof(struct frame) };

void forget_frames(void) {
  if (self.frames)
    munmap(self.frames, FRAMES_BYTES);
  self.frames = NULL, self.level = 0;
}

__attribute__((noinline)) static bool allocate_frames(void) {
  int saved_errno = errno;
  void *frames = mmap(NULL, FRAMES_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  errno = saved_errno;
  return (self.frames = frames == MAP_FAILED ? NULL : frames);
}

/* Frame 0 stays empty, and stands for the empty stack. */
static void record_top(enum kind kind) {
  struct frame *top = &self.frames[self.level];
  append((struct record){0, top->function, top->caller, self.level, top->depth, kind});
}

/* An inlined function shares the depth and the return address of the one that holds it. */
static bool is_inlined(const struct frame *top, const struct frame *entered) {
  return top->depth == entered->depth && top->caller == entered->caller && top->function != entered->function;
}

/* An exception or longjmp leaves frames without calling the exit hook. */
static bool is_abandoned(const struct frame *top, const struct frame *entered) {
  bool is_overwritten = top->return_slot && *top->return_slot != top->caller;
  return is_overwritten || (top->depth >= entered->depth && !is_inlined(top, entered));
}

/* Where a call pushes its return address, the caller's call of the hook put one at the same place. */
static const uint64_t *return_slot(const struct frame *top, const struct frame *entered) {
  if (is_inlined(top, entered))
    return top->return_slot;
  const uint64_t *slot = (const uint64_t *)(self.stack_top - top->depth) + 1;
  bool is_on_stack = top->depth && top->depth < entered->depth && entered->depth <= self.stack_size;
  return is_on_stack && *slot == entered->caller ? slot : NULL;
}

EXPORT void __cyg_profile_func_enter(void *function, void *caller) {
  if (!spool && !self.busy) {
    self.busy = true; /* the program may have instrumented what claiming calls */
    claim_spool();
    self.busy = false;
  }
  if (!enter_tool())
    return;
  if ((self.frames || allocate_frames()) && self.level + 1 < MOST_FRAMES) {
    uint32_t depth = depth_of((uintptr_t)__builtin_frame_address(0)), level = self.level;
    struct frame entered = {(uintptr_t)function, (uintptr_t)caller, NULL, depth};
    while (self.level && entered.depth && is_abandoned(&self.frames[self.level], &entered))
      self.level--;
    if (self.level != level)
      record_top(RETURN);
    entered.return_slot = return_slot(&self.frames[self.level], &entered);
    note_module(entered.caller);
    self.frames[++self.level] = entered;
    record_top(CALL);
  } else {
    spool->lost_events++;
  }
  leave_tool();
}

EXPORT void __cyg_profile_func_exit(void *function, void *caller) {
  if (!enter_tool())
    return;
  uint32_t level = self.level;
  while (level && self.frames[level].function != (uintptr_t)function)
    level--;
  if (level) {
    self.level = level - 1;
    record_top(RETURN);
  }
  leave_tool();
}
