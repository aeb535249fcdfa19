/* The tool that `inspector record` preloads into a real program. It writes straight into a mapped file, the
   spool, so nothing is lost however the process ends. trace/readers/spool.py holds the same layout. */
#define _GNU_SOURCE
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../include/omp-tools.h"

#define EXPORT __attribute__((visibility("default")))

enum { CHUNK_BYTES = 1 << 17, MOST_MODULES = 255, MOST_CHUNKS = 1 << 15 };

/* Below FRAME these are the numbers of trace/events.py. */
enum kind {
  THREAD_BEGIN = 1, THREAD_END, PARALLEL_BEGIN, PARALLEL_END, IMPLICIT_TASK_BEGIN, IMPLICIT_TASK_END,
  WORK_BEGIN, WORK_END, DISPATCH, SYNC_BEGIN, SYNC_END, WAIT_BEGIN, WAIT_END, MUTEX_ACQUIRE, MUTEX_ACQUIRED,
  MUTEX_RELEASED, NEST_LOCK, LOCK_INIT, LOCK_DESTROY, MASKED_BEGIN, MASKED_END, TASK_CREATE, TASK_SCHEDULE,
  DEPENDENCE, TASK_DEPENDENCE, FLUSH, CANCEL, REDUCTION_BEGIN, REDUCTION_END,
  FRAME = 252,  /* after a CRASH, innermost first; address where the frame returns to */
  CALL = 253,   /* address the function; subject its caller; value the new level */
  RETURN = 254, /* as CALL, for the frame that is on top again */
  CRASH = 255,  /* address the instruction; detail the signal */
};
enum thread_type { INITIAL = 1, WORKER, OTHER };

struct record {
  uint64_t time, address, subject;
  int64_t value;
  uint32_t depth;
  uint8_t kind, detail;
};

enum { CHUNK_RECORDS = (CHUNK_BYTES - 16) / sizeof(struct record) };

/* Only one thread writes a chunk. */
struct chunk {
  _Atomic uint32_t progress; /* twice the whole records, plus 1 while another is being written */
  uint32_t thread;
  uint64_t stack_size;
  struct record records[CHUNK_RECORDS];
};

struct module {
  uint64_t start, end, bias;
  char path[1000];
};

struct header {
  char magic[8];
  _Atomic uint32_t owner; /* the one process that is recorded */
  _Atomic uint32_t other_processes, chunks, module_count, exited, unused;
  _Atomic uint64_t lost_events;
  _Atomic uint64_t runtime_address; /* any address in the OpenMP runtime, once that has attached the tool */
  char reserved[1024 - 48];
  struct module modules[MOST_MODULES];
};

struct frame {
  uint64_t function, caller;
  const uint64_t *return_slot; /* where `caller` lies on the stack, if that is known */
  uint32_t depth;
};

struct thread {
  struct chunk *chunk;
  uint32_t number, level;
  uint8_t type;
  bool prepared, begun, known_to_runtime;
  volatile bool busy; /* a signal handler that interrupts the tool must not enter it */
  uintptr_t stack_top, stack_size;
  const struct module *module; /* of the last address seen */
  struct frame *frames;
  void *signal_stack;
};

extern struct header *spool; /* null in a process that is not recorded */
extern _Thread_local struct thread self __attribute__((tls_model("initial-exec")));

static inline bool holds(const struct module *module, uint64_t address) {
  return address - module->start < module->end - module->start;
}

void event(enum kind kind, int detail, const void *address, uint64_t subject, int64_t value);
void begin_recording(ompt_set_callback_t set_callback, const void *in_runtime);
ompt_start_tool_result_t *beside_recorder(ompt_start_tool_result_t *other);
bool claim_spool(void);
void count_forked_child(void);
bool enter_tool(void);
void leave_tool(void);
uint32_t depth_of(uintptr_t stack_pointer);
void append(struct record record);
void note_module(uint64_t address);

void watch_for_crashes(void);
void add_signal_stack(void);
void remove_signal_stack(void);
void forget_frames(void);
