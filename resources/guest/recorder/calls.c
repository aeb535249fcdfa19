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
  void *frames = mmap(NULL, FRAMES_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  errno = saved_errno;
  return (self.frames = frames == MAP_FAILED ? NULL : frames);
}

/* Frame 0 stays empty, and stands for the empty stack. */
static void record_top(enum kind kind) {
  struct frame *top = &self.frames[self.level];
  append((struct record){0, top->function, top->caller, self.level, top->depth, kind});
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
    /* An exception or longjmp leaves frames without calling the exit hook. An inlined function shares its
       caller's depth and return address. */
    for (struct frame *top = &self.frames[level]; depth && self.level; top--, self.level--)
      if (top->depth < depth || (top->depth == depth && top->caller == (uintptr_t)caller && top->function != (uintptr_t)function))
        break;
    if (self.level != level)
      record_top(RETURN);
    note_module((uintptr_t)caller);
    self.frames[++self.level] = (struct frame){(uintptr_t)function, (uintptr_t)caller, depth};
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
