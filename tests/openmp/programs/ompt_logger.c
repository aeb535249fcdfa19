/* An OMPT tool that prints each event to standard error as: thread, name, detail, number, codeptr_ra. */
#include <omp-tools.h>
#include <stdio.h>

static int threads;
static __thread int me;

static void note(const char *name, ompt_scope_endpoint_t end, long detail, long number, const void *address) {
  const char *suffix = end == ompt_scope_begin ? "_BEGIN" : end == ompt_scope_end ? "_END" : "";
  fprintf(stderr, "%d %s%s %ld %ld %lu\n", me, name, suffix, detail, number, (unsigned long)address);
}

typedef ompt_scope_endpoint_t End;
typedef ompt_data_t *Data;
typedef const void *Address;
typedef const ompt_frame_t *Frame;

static void on_thread_begin(ompt_thread_t type, Data thread) {
  thread->value = me = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
  note("THREAD_BEGIN", 0, type, 0, 0);
}
static void on_thread_end(Data thread) { note("THREAD_END", 0, 0, 0, 0); }
static void on_parallel_begin(Data task, Frame frame, Data region, unsigned size, int flags, Address address) {
  note("PARALLEL_BEGIN", 0, !!(flags & ompt_parallel_league), size, address);
}
static void on_parallel_end(Data region, Data task, int flags, Address address) {
  note("PARALLEL_END", 0, !!(flags & ompt_parallel_league), 0, address);
}
static void on_implicit_task(End end, Data region, Data task, unsigned size, unsigned number, int flags) {
  note("IMPLICIT_TASK", end, 0, end == ompt_scope_end || number >= size ? 0 : size << 16 | number, 0);
}
static void on_work(ompt_work_t type, End end, Data region, Data task, uint64_t count, Address address) {
  note("WORK", end, type, count, address);
}
static void on_dispatch(Data region, Data task, ompt_dispatch_t type, ompt_data_t instance) {
  ompt_dispatch_chunk_t *chunk = instance.ptr;
  note("DISPATCH", 0, type, type == ompt_dispatch_section ? 0 : chunk->start << 16 | chunk->iterations, 0);
}
static void on_sync_region(ompt_sync_region_t type, End end, Data region, Data task, Address address) {
  note("SYNC", end, type, 0, address);
}
static void on_sync_region_wait(ompt_sync_region_t type, End end, Data region, Data task, Address address) {
  note("WAIT", end, type, 0, address);
}
static void on_reduction(ompt_sync_region_t type, End end, Data region, Data task, Address address) {
  note("REDUCTION", end, 0, 0, address);
}
static void on_mutex_acquire(ompt_mutex_t type, unsigned hint, unsigned way, ompt_wait_id_t id, Address address) {
  note("MUTEX_ACQUIRE", 0, type, 0, address);
}
static void on_lock_init(ompt_mutex_t type, unsigned hint, unsigned way, ompt_wait_id_t id, Address address) {
  note("LOCK_INIT", 0, type, 0, address);
}
static void on_mutex_acquired(ompt_mutex_t type, ompt_wait_id_t id, Address address) {
  note("MUTEX_ACQUIRED", 0, type, 0, address);
}
static void on_mutex_released(ompt_mutex_t type, ompt_wait_id_t id, Address address) {
  note("MUTEX_RELEASED", 0, type, 0, address);
}
static void on_lock_destroy(ompt_mutex_t type, ompt_wait_id_t id, Address address) {
  note("LOCK_DESTROY", 0, type, 0, address);
}
static void on_nest_lock(End end, ompt_wait_id_t id, Address address) {
  note("NEST_LOCK", 0, 0, end == ompt_scope_begin ? 1 : -1, address);
}
static void on_masked(End end, Data region, Data task, Address address) { note("MASKED", end, 0, 0, address); }
static void on_flush(Data thread, Address address) { note("FLUSH", 0, 0, 0, address); }
static void on_cancel(Data task, int flags, Address address) { note("CANCEL", 0, flags, 0, address); }
static void on_task_create(Data parent, Frame frame, Data task, int flags, int dependent, Address address) {
  note("TASK_CREATE", 0, 0, (unsigned)flags, address);
}
static void on_task_schedule(Data prior, ompt_task_status_t status, Data next) {
  note("TASK_SCHEDULE", 0, status, 0, 0);
}
static void on_dependences(Data task, const ompt_dependence_t *list, int count) {
  for (int i = 0; i < count; i++)
    note("DEPENDENCE", 0, list[i].dependence_type, 0, 0);
}
static void on_task_dependence(Data source, Data sink) { note("TASK_DEPENDENCE", 0, 0, 0, 0); }

static int initialize(ompt_function_lookup_t lookup, int device, Data tool) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
#define ON(name) set(ompt_callback_##name, (ompt_callback_t)on_##name)
  ON(thread_begin), ON(thread_end), ON(parallel_begin), ON(parallel_end), ON(implicit_task), ON(work);
  ON(dispatch), ON(sync_region), ON(sync_region_wait), ON(reduction), ON(mutex_acquire), ON(mutex_acquired);
  ON(mutex_released), ON(lock_init), ON(lock_destroy), ON(nest_lock), ON(masked), ON(flush), ON(cancel);
  ON(task_create), ON(task_schedule), ON(dependences), ON(task_dependence);
  return 1;
}

static void finalize(Data tool) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
