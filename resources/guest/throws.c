/* Notes where each thread's latest exception was thrown. inspector/engine/exceptions.py reads that.
   The personality routine sees a library's throws too, while their frames are still there. */
#include "stub.h"
#include <unwind.h>

enum { THREADS = 256, FRAMES = 28 };

struct throw {
  word thread; /* its id + 1 */
  word is_searching, is_caught;
  word handler; /* where the frame that takes it stands, or 0 */
  word frames[FRAMES];
} __inspector_throws[THREADS];

static _Unwind_Reason_Code note_frame(struct _Unwind_Context *frame, void *count) {
  if (*(word *)count == FRAMES) return _URC_END_OF_STACK;
  __inspector_throws[control.thread->id % THREADS].frames[(*(word *)count)++] = _Unwind_GetIP(frame);
  return _URC_NO_REASON;
}

typedef _Unwind_Reason_Code personality(int, _Unwind_Action, uint64_t, struct _Unwind_Exception *,
                                        struct _Unwind_Context *);
#pragma GCC visibility push(default)
personality __real___gxx_personality_v0;
#pragma GCC visibility pop

_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions, uint64_t class,
                                                struct _Unwind_Exception *exception, struct _Unwind_Context *frame) {
  word place = _Unwind_GetIP(frame);
  /* The library's handler of std::terminate throws the exception again, to print it. */
  if (!control.thread || place - control.user_code >= control.user_code_size)
    return __real___gxx_personality_v0(version, actions, class, exception, frame);
  struct throw *latest = &__inspector_throws[control.thread->id % THREADS];
  int is_search = actions & _UA_SEARCH_PHASE;
  if (is_search && !(latest->is_searching && latest->thread == control.thread->id + 1)) {
    word count = 0;
    *latest = (struct throw){control.thread->id + 1};
    _Unwind_Backtrace(note_frame, &count);
  }
  latest->is_searching = is_search;
  _Unwind_Reason_Code result = __real___gxx_personality_v0(version, actions, class, exception, frame);
  if (result == _URC_HANDLER_FOUND) latest->handler = place;
  if (result == _URC_INSTALL_CONTEXT && actions & _UA_HANDLER_FRAME) latest->is_caught = 1;
  return result;
}
