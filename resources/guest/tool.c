/* What an OMPT tool calls. It may do so from a signal handler, under a lock or on a thread of its own, so no answer
   takes a trap: all are read from the records that inspector/openmp/tools/records.py keeps. */
#include <stdio.h>
#include <string.h>

#include "../include/omp-tools.h"
#include "stub.h"

struct tool_region {
  ompt_data_t data;
  struct tool_region *outer;
  word size;
};

struct tool_task {
  ompt_data_t data;
  ompt_frame_t frame;
  struct tool_task *ancestor;
  word thread_number;
  struct tool_region *region;
  word flags, memory, memory_size;
};

struct tool_thread {
  ompt_data_t data;
  struct tool_task *task;
  word state, wait_id;
};

#define KEPT __attribute__((used, retain, visibility("hidden"))) /* only the engine refers to it */
#define GIVE(place, value) ((place) ? (void)(*(place) = (value)) : (void)0)

KEPT ompt_callback_t __inspector_tool_callbacks[ompt_callback_error + 1];
KEPT word __inspector_tool_processors;

void __inspector_finalize_tool(void);
__attribute__((weak)) void __inspector_cross_into_tool(int change); /* race_tsan.c */

KEPT word __inspector_call_tool(word (*function)(word, word, word, word, word, word), word first, word second, word third,
                                word fourth, word fifth, word sixth) {
  if (__inspector_cross_into_tool) __inspector_cross_into_tool(1);
  word result = function(first, second, third, fourth, fifth, sixth);
  if (__inspector_cross_into_tool) __inspector_cross_into_tool(-1);
  return result;
}

/* For OMP_TOOL_VERBOSE_INIT. `stream` is 1 or 2, or else `path` is opened. Gives whether that could be done. */
KEPT word __inspector_log_tool_search(word stream, const char *path, const char *mode, const char *text) {
  FILE *file = stream == 1 ? stdout : stream == 2 ? stderr : fopen(path, mode);
  if (file) fputs(text, file), stream ? fflush(file) : fclose(file);
  return !!file;
}

static struct tool_thread *own_thread(void) {
#ifdef __x86_64__
  void *tls;
  __asm__ volatile("movq %%fs:0, %0" : "=r"(tls));
  if (tls != control.thread->tls) return 0; /* a real thread, which a library has started */
#endif
  return control.thread->tool;
}

static struct tool_task *own_task(void) { return own_thread() ? own_thread()->task : 0; }

static int is_for_devices(ompt_callbacks_t event) {
  return (event >= ompt_callback_target && event <= ompt_callback_device_unload && event != ompt_callback_control_tool) ||
         event == ompt_callback_target_map || (event >= ompt_callback_target_emi && event <= ompt_callback_target_map_emi);
}

static int is_event(ompt_callbacks_t event) { return event >= ompt_callback_thread_begin && event <= ompt_callback_error; }

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback) {
  if (!is_event(event)) return ompt_set_error;
  if (is_for_devices(event)) return ompt_set_never;
  __inspector_tool_callbacks[event] = callback;
  return ompt_set_always;
}

static int get_callback(ompt_callbacks_t event, ompt_callback_t *callback) {
  if (!is_event(event) || !__inspector_tool_callbacks[event]) return 0;
  GIVE(callback, __inspector_tool_callbacks[event]);
  return 1;
}

static ompt_data_t *get_thread_data(void) { return own_thread() ? &own_thread()->data : 0; }

/* On a thread that has never used OpenMP, libomp too gives the first state. */
static int get_state(ompt_wait_id_t *wait_id) {
  struct tool_thread *thread = own_thread();
  GIVE(wait_id, thread ? thread->wait_id : ompt_wait_id_none);
  return thread ? thread->state : ompt_state_work_serial;
}

static int get_parallel_info(int level, ompt_data_t **data, int *size) {
  struct tool_region *region = own_task() && level >= 0 ? own_task()->region : 0;
  while (region && level--) region = region->outer;
  GIVE(data, region ? &region->data : 0);
  GIVE(size, region ? region->size : 0);
  return region ? 2 : 0;
}

static int get_task_info(int level, int *flags, ompt_data_t **data, ompt_frame_t **frame, ompt_data_t **region,
                         int *thread_number) {
  struct tool_task *task = level >= 0 ? own_task() : 0;
  while (task && level--) task = task->ancestor;
  GIVE(flags, task ? task->flags : 0);
  GIVE(data, task ? &task->data : 0);
  GIVE(frame, task ? &task->frame : 0);
  GIVE(region, task ? &task->region->data : 0);
  GIVE(thread_number, task ? task->thread_number : 0);
  return task ? 2 : 0;
}

/* A task has one block at most, and the result says whether more follow. */
static int get_task_memory(void **address, size_t *size, int block) {
  struct tool_task *task = block ? 0 : own_task();
  GIVE(address, task ? (void *)task->memory : 0);
  GIVE(size, task ? task->memory_size : 0);
  return 0;
}

/* Each thread counts by itself, so a thread's ids do not depend on the schedule, and sort by thread. */
static uint64_t get_unique_id(void) {
  static uint64_t foreign_count;
  if (!own_thread()) return (1ul << 63) + __atomic_add_fetch(&foreign_count, 1, __ATOMIC_RELAXED);
  return (control.thread->id + 1 << 40) + ++control.thread->unique_ids;
}

struct name {
  int value;
  const char *text;
};

static int enumerate(const struct name *names, int current, int *next, const char **next_text) {
  while (names->text && names->value != current) names++;
  if (!names->text || !names[1].text) return 0;
  GIVE(next, names[1].value);
  GIVE(next_text, names[1].text);
  return 1;
}

static int enumerate_states(int current, int *next, const char **text) {
#define STATE(name) {ompt_state_##name, "ompt_state_" #name}
  static const struct name states[] = {
      STATE(undefined), STATE(work_serial), STATE(work_parallel), STATE(work_reduction),
      STATE(wait_barrier_implicit_parallel), STATE(wait_barrier_implicit_workshare), STATE(wait_barrier_explicit),
      STATE(wait_barrier_implementation), STATE(wait_barrier_teams), STATE(wait_taskwait), STATE(wait_taskgroup),
      STATE(wait_lock), STATE(wait_critical), STATE(wait_atomic), STATE(wait_ordered), STATE(idle), {0}};
  return enumerate(states, current, next, text);
}

static int enumerate_mutex_impls(int current, int *next, const char **text) {
  static const struct name kinds[] = {{ompt_mutex_impl_none, "none"}, {QUEUING_LOCK, "queuing"}, {0}};
  return enumerate(kinds, current, next, text);
}

static int get_num_procs(void) { return __inspector_tool_processors; }
static int get_proc_id(void) { return own_thread() ? control.thread->id % __inspector_tool_processors : -1; }
static int none(void) { return 0; } /* simulated threads are bound to no place, and no device reports to a tool */
static int no_place(void) { return -1; }
static void finalize_tool(void) { __inspector_finalize_tool(); }

KEPT ompt_interface_fn_t __inspector_tool_lookup(const char *name) {
#define AS(name, function) {"ompt_" #name, (ompt_interface_fn_t)function}
#define OWN(name) AS(name, name)
  static const struct {
    const char *name;
    ompt_interface_fn_t function;
  } functions[] = {
      OWN(set_callback), OWN(get_callback), OWN(get_thread_data), OWN(get_state), OWN(get_parallel_info),
      OWN(get_task_info), OWN(get_task_memory), OWN(get_unique_id), OWN(enumerate_states), OWN(enumerate_mutex_impls),
      OWN(get_num_procs), OWN(get_proc_id), OWN(finalize_tool), AS(get_place_num, no_place), AS(get_num_places, none),
      AS(get_place_proc_ids, none), AS(get_partition_place_nums, none), AS(get_num_devices, none),
      AS(get_target_info, none)};
  for (size_t index = 0; index < sizeof functions / sizeof *functions; index++)
    if (!strcmp(name, functions[index].name)) return functions[index].function;
  return 0;
}
