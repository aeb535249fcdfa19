/* How many of a loop's iterations are told apart. */
#pragma once
#include "race_log.h"

/* A thread's first execution of a loop tells all iterations apart. Its others share this budget. */
struct budget {
  int64_t later;
  uint32_t is_listed;
  uint32_t first_of; /* 1 + the thread that was last seen to be in its first execution, or 0 */
};

#pragma GCC visibility push(hidden)
int __inspector_is_affordable(struct budget *budget, const void *loop);
void __inspector_leave_loop(struct budget *budget, uint32_t kind);
void __inspector_note(const void *address, uint32_t how, uint64_t tail);
#pragma GCC visibility pop

INLINE int affordable(struct budget *budget, const void *loop) {
  return budget->first_of == control.thread->id + 1 || __inspector_is_affordable(budget, loop);
}
