/* How many of a loop's iterations are told apart. */
#pragma once
#include "race_log.h"

/* A thread's first execution of a loop tells all iterations apart. Its others share this budget. */
struct budget {
  int64_t later;
  uint32_t is_listed;
  /* 1 + the thread that was last seen to be in its first execution, or that negated if it found the budget spent.
     Then the loop's own code compares this with __inspector_resting_mark, and calls nothing. */
  uint32_t first_of;
};

#pragma GCC visibility push(hidden)
extern uint32_t __inspector_resting_mark; /* of the running thread */
int __inspector_is_affordable(struct budget *budget, const void *loop);
void __inspector_leave_loop(struct budget *budget, uint32_t kind);
void __inspector_note(const void *address, uint32_t how, uint64_t tail);
#pragma GCC visibility pop

INLINE int affordable(struct budget *budget, const void *loop) {
  if (budget->first_of == control.thread->id + 1 || __inspector_is_affordable(budget, loop)) return 1;
  budget->first_of = __inspector_resting_mark;
  return 0;
}
