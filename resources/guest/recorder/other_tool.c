/* A runtime takes one tool, so the recorder runs the user's beside itself. Each region and task has one word for a
   tool, which then points to a word for each of the two. */
#include "recorder.h"

#include <string.h>
#include <sys/mman.h>

enum { EVENTS = ompt_callback_error + 1, ARGUMENTS = 7, PAGE_BYTES = 4096 };
enum side { RECORDER, OTHER_TOOL };

typedef void relayed(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

/* For each event that the recorder hears or whose arguments name a region or a task: the bits of those arguments. */
#define SHARED_EVENTS(X)                                                                                      \
  X(thread_begin, 0) X(thread_end, 0) X(parallel_begin, 0b101) X(parallel_end, 0b11) X(task_create, 0b101)    \
  X(task_schedule, 0b101) X(implicit_task, 0b110) X(target, 0b1000) X(sync_region_wait, 0b1100)               \
  X(mutex_released, 0) X(dependences, 0b1) X(task_dependence, 0b11) X(work, 0b1100) X(masked, 0b110)          \
  X(sync_region, 0b1100) X(lock_init, 0) X(lock_destroy, 0) X(mutex_acquire, 0) X(mutex_acquired, 0)          \
  X(nest_lock, 0) X(flush, 0) X(cancel, 0b1) X(reduction, 0b1100) X(dispatch, 0b11) X(target_emi, 0b1000)

static ompt_start_tool_result_t *other_tool;
static ompt_callback_t callbacks[2][EVENTS];
static ompt_function_lookup_t runtime_lookup;
static ompt_get_task_info_t runtime_task_info;
static ompt_get_parallel_info_t runtime_parallel_info;

/* Pairs are never freed: a tool may ask for an ancestor that has ended. It may also ask in a signal handler. */
static ompt_data_t *word_of(enum side side, ompt_data_t *shared) {
  static _Thread_local ompt_data_t *next __attribute__((tls_model("initial-exec")));
  if (shared && !shared->ptr) {
    if (!((uintptr_t)next % PAGE_BYTES))
      next = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    shared->ptr = next;
    next += 2;
  }
  return shared ? (ompt_data_t *)shared->ptr + side : NULL;
}

static void relay(ompt_callbacks_t event, unsigned shared, const uintptr_t *given) {
  for (enum side side = RECORDER; side <= OTHER_TOOL; side++) {
    relayed *callback = (relayed *)callbacks[side][event];
    uintptr_t own[ARGUMENTS];
    for (int index = 0; index < ARGUMENTS; index++)
      own[index] = shared >> index & 1 ? (uintptr_t)word_of(side, (ompt_data_t *)given[index]) : given[index];
    if (callback)
      callback(own[0], own[1], own[2], own[3], own[4], own[5], own[6]);
  }
}

#define RELAY(event, shared)                                                                                  \
  static void relay_##event(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f,     \
                            uintptr_t g) {                                                                    \
    relay(ompt_callback_##event, shared, (uintptr_t[]){a, b, c, d, e, f, g});                                 \
  }
SHARED_EVENTS(RELAY)

static ompt_set_result_t set_for(enum side side, ompt_callbacks_t event, ompt_callback_t callback) {
#define ROW(event, shared) [ompt_callback_##event] = relay_##event,
  static relayed *const relays[EVENTS] = {SHARED_EVENTS(ROW)};
  if (event < EVENTS) {
    callbacks[side][event] = callback;
    if (relays[event] && (callback || callbacks[!side][event]))
      callback = (ompt_callback_t)relays[event];
  }
  return ((ompt_set_callback_t)runtime_lookup("ompt_set_callback"))(event, callback);
}

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback) {
  return set_for(OTHER_TOOL, event, callback);
}

static ompt_set_result_t set_recorders_callback(ompt_callbacks_t event, ompt_callback_t callback) {
  return set_for(RECORDER, event, callback);
}

static int get_callback(ompt_callbacks_t event, ompt_callback_t *callback) {
  return event < EVENTS && (*callback = callbacks[OTHER_TOOL][event]);
}

static int get_task_info(int level, int *flags, ompt_data_t **task, ompt_frame_t **frame, ompt_data_t **region,
                         int *thread_number) {
  int found = runtime_task_info(level, flags, task, frame, region, thread_number);
  if (found == 2 && task)
    *task = word_of(OTHER_TOOL, *task);
  if (found == 2 && region)
    *region = word_of(OTHER_TOOL, *region);
  return found;
}

static int get_parallel_info(int level, ompt_data_t **region, int *size) {
  int found = runtime_parallel_info(level, region, size);
  if (found == 2 && region)
    *region = word_of(OTHER_TOOL, *region);
  return found;
}

static ompt_start_tool_result_t *drop_other_tool(void) {
  ompt_start_tool_result_t *tool = other_tool;
  for (ompt_callbacks_t event = 1; event < EVENTS; event++)
    if (callbacks[OTHER_TOOL][event])
      set_callback(event, NULL);
  other_tool = NULL;
  return tool;
}

/* The recording goes on. */
static void finalize_tool(void) {
  ompt_start_tool_result_t *tool = drop_other_tool();
  if (tool && tool->finalize)
    tool->finalize(&tool->tool_data);
}

static ompt_interface_fn_t lookup(const char *name) {
#define REPLACED(function) !strcmp(name, "ompt_" #function) ? (ompt_interface_fn_t)function
  return REPLACED(set_callback) : REPLACED(get_callback) : REPLACED(get_task_info) : REPLACED(get_parallel_info)
       : REPLACED(finalize_tool) : runtime_lookup(name);
}

static int initialize(ompt_function_lookup_t runtimes, int device, ompt_data_t *unused) {
  runtime_lookup = runtimes;
  runtime_task_info = (ompt_get_task_info_t)runtimes("ompt_get_task_info");
  runtime_parallel_info = (ompt_get_parallel_info_t)runtimes("ompt_get_parallel_info");
  begin_recording(set_recorders_callback, runtime_task_info);
  if (!other_tool->initialize(lookup, device, &other_tool->tool_data))
    drop_other_tool();
  return 1;
}

static void finalize(ompt_data_t *unused) {
  if (other_tool && other_tool->finalize)
    other_tool->finalize(&other_tool->tool_data);
}

ompt_start_tool_result_t *beside_recorder(ompt_start_tool_result_t *other) {
  static ompt_start_tool_result_t both = {initialize, finalize};
  other_tool = other;
  return &both;
}
