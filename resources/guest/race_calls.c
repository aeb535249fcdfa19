/* Puts calls into the log, but only once something is logged beneath them. Until then a function has merely pushed
   itself on `__inspector_calls`, in code from inspector/passes/race_probes/calls.py. When a turn ends all of its
   thread's calls are logged, so one array serves every thread. */
#include "integer_registers.h"
#include "race_log.h"

enum { THREADS = 1 << 16, MOST_LOGGED = 1 << 20, SPARE_LEVELS = 1 << 20 };
enum { ALWAYS_LOGGED = 64 }; /* of the outermost new calls, when the log has no room for all */
enum { RECURSIVE = 2 };

struct call __inspector_calls[DEEPEST_LEVEL + SPARE_LEVELS];
struct call *__inspector_next_call = __inspector_calls, *__inspector_unlogged_call = __inspector_calls;

/* A call that stands in the log, and has not returned. */
struct logged {
  struct call *call;
  struct context outer;
  struct logged *below;
};
struct logged __inspector_logged_calls[MOST_LOGGED];
static struct logged *innermost, *spare, *unused = __inspector_logged_calls;
static uint64_t calls_begin, calls_end; /* the latest run of CALL probes */

static struct saved { struct call *next_call; struct logged *innermost; struct context context; } saved[THREADS];

/* Only the first call of a function by itself counts, so that the probes of a whole recursion can grow together. */
INLINE void log_call(struct call *call) {
  struct context outer = race_log.context;
  uint32_t function = (word)call->function << 2;
  struct logged *entry = spare ? spare : unused;
  if (outer.function == (function | RECURSIVE) || entry == __inspector_logged_calls + MOST_LOGGED) return;
  end_stretch();
  spare ? spare = entry->below : unused++;
  *entry = (struct logged){call, outer, innermost};
  innermost = entry;
  uint32_t below = is_users(call->caller) ? outer.stack : 0; /* a task is no callee of what its thread ran before */
  race_log.context.stack = (below + (uint32_t)(call->caller - __inspector_text_begin)) * 0x2545F4914F6CDD1D >> 32;
  race_log.context.function = function | (outer.function == function ? RECURSIVE : 0);
  if (race_log.used != calls_end) calls_begin = race_log.used;
  word probe_frame = call->stack_pointer - 2 * RETURN_ADDRESS_BYTES;
  append(probe_frame << 16 | CALL, call_place(call->caller) | (uint32_t)place(NULL, call->function));
  calls_end = race_log.used;
}

void __inspector_log_calls(void) {
  struct call *first = __inspector_unlogged_call, *end = __inspector_unlogged_call = __inspector_next_call;
  for (struct call *call = first; call < end; call++) {
    int64_t room = FULL + CALL_CAPACITY - (int64_t)race_log.used;
    if (room > 0 && (call - first < ALWAYS_LOGGED || end - call <= room)) log_call(call);
  }
}

/* This call and those above it have ended. One that added no probe leaves nothing in the log. */
void __inspector_end_calls(struct call *call) {
  __inspector_next_call = call;
  if (call >= __inspector_unlogged_call) return;
  __inspector_unlogged_call = call;
  while (innermost && innermost->call >= call) {
    struct logged *entry = innermost;
    end_stretch();
    race_log.context = entry->outer;
    innermost = entry->below, entry->below = spare, spare = entry;
    if (race_log.used == calls_end && calls_end > calls_begin && calls_end > race_log.closed) {
      race_log.used = --calls_end;
    } else {
      append(RETURN, 0);
      calls_end = 0;
    }
    finish();
  }
}

void __inspector_resume_calls(void) {
  struct saved *own = &saved[control.thread->id % THREADS];
  if (!control.thread->switch_point) *own = (struct saved){__inspector_calls};
  __inspector_next_call = __inspector_unlogged_call = own->next_call;
  innermost = own->innermost, race_log.context = own->context, calls_end = 0;
}

/* What a library catches, or a longjmp passes, stays on the array until a function below it returns. */
void __inspector_suspend_calls(void) {
  log_calls();
  struct call *deepest = __inspector_calls + DEEPEST_LEVEL, *next = __inspector_next_call;
  saved[control.thread->id % THREADS] = (struct saved){next < deepest ? next : deepest, innermost, race_log.context};
}

END_OF_INTEGER_REGISTERS
