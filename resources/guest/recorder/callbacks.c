/* The OMPT callbacks. Types and numbers are those of OpenMP 5.2, chapter 19. */
#include "recorder.h"

typedef uint64_t data; /* ompt_data_t, in which the tool keeps the id of a region or task */
struct dependence {
  uint64_t variable;
  int type;
};
struct loop_chunk {
  uint64_t start, iterations;
};

enum { SCOPE_BEGIN = 1, SCOPE_END = 2, INITIAL_TASK = 1, LEAGUE = 0x40000000 };
enum { SECTION = 2, FIRST_CHUNK_KIND = 3 }; /* kinds of dispatch */

static _Atomic uint32_t region_count, task_count;

void event(enum kind kind, int detail, const void *address, uint64_t subject, int64_t value) {
  if (!enter_tool())
    return;
  uint32_t depth = depth_of((uintptr_t)__builtin_frame_address(0));
  append((struct record){0, (uintptr_t)address, subject, value, depth, kind, detail});
  leave_tool();
}

/* Each kind that begins a scope is followed by the kind that ends it. An endpoint may be both. */
static void scope(enum kind begin, int endpoint, int detail, const void *address, int64_t value) {
  if (endpoint & SCOPE_BEGIN)
    event(begin, detail, address, 0, value);
  if (endpoint & SCOPE_END)
    event(begin + 1, detail, address, 0, value);
}

static uint64_t id_of(const data *holder) { return holder ? (uint32_t)*holder : 0; }

static void on_thread_begin(int type, data *thread) {
  self.known_to_runtime = true;
  if (type == WORKER)
    self.type = WORKER;
}

static void on_thread_end(data *thread) { event(THREAD_END, 0, NULL, 0, 0); }

static void on_parallel_begin(data *task, const void *frame, data *region, unsigned size, int flags,
                              const void *at) {
  count_forked_child();
  *region = ++region_count;
  event(PARALLEL_BEGIN, !!(flags & LEAGUE), at, *region, size);
}

static void on_parallel_end(data *region, data *task, int flags, const void *at) {
  event(PARALLEL_END, !!(flags & LEAGUE), at, id_of(region), 0);
}

static void on_implicit_task(int endpoint, data *region, data *task, unsigned size, unsigned number,
                             int flags) {
  if (endpoint == SCOPE_END) {
    event(IMPLICIT_TASK_END, 0, NULL, 0, 0); /* the reader knows which task is open */
    return;
  }
  bool is_threads_own = flags & INITIAL_TASK && number == size;
  *task = ++task_count;
  event(IMPLICIT_TASK_BEGIN, 0, NULL, is_threads_own ? 0 : id_of(region),
        *task << 32 | (size & 0xFFFF) << 16 | (is_threads_own ? 0 : number & 0xFFFF));
}

static void on_work(int type, int endpoint, data *region, data *task, uint64_t count, const void *at) {
  scope(WORK_BEGIN, endpoint, type, at, count);
}

static void on_dispatch(data *region, data *task, int kind, uint64_t instance) {
  const struct loop_chunk *chunk = (const struct loop_chunk *)instance;
  if (kind >= FIRST_CHUNK_KIND)
    event(DISPATCH, kind, NULL, chunk->iterations > UINT32_MAX ? UINT32_MAX : chunk->iterations,
          chunk->start);
  else
    event(DISPATCH, kind, kind == SECTION ? chunk : NULL, 1, kind == SECTION ? 0 : instance);
}

static void on_sync(int kind, int endpoint, data *region, data *task, const void *at) {
  scope(SYNC_BEGIN, endpoint, kind, at, 0);
}

static void on_wait(int kind, int endpoint, data *region, data *task, const void *at) {
  scope(WAIT_BEGIN, endpoint, kind, at, 0);
}

static void on_reduction(int kind, int endpoint, data *region, data *task, const void *at) {
  scope(REDUCTION_BEGIN, endpoint, 0, at, 0);
}

static void on_masked(int endpoint, data *region, data *task, const void *at) {
  scope(MASKED_BEGIN, endpoint, 0, at, 0);
}

static void on_lock_init(int kind, unsigned hint, unsigned implementation, uint64_t mutex, const void *at) {
  event(LOCK_INIT, kind, at, mutex, 0);
}

static void on_acquire(int kind, unsigned hint, unsigned implementation, uint64_t mutex, const void *at) {
  event(MUTEX_ACQUIRE, kind, at, mutex, 0);
}

static void on_acquired(int kind, uint64_t mutex, const void *at) {
  event(MUTEX_ACQUIRED, kind, at, mutex, 0);
}

static void on_released(int kind, uint64_t mutex, const void *at) {
  event(MUTEX_RELEASED, kind, at, mutex, 0);
}

static void on_lock_destroy(int kind, uint64_t mutex, const void *at) {
  event(LOCK_DESTROY, kind, at, mutex, 0);
}

static void on_nest_lock(int endpoint, uint64_t mutex, const void *at) {
  event(NEST_LOCK, 0, at, mutex, endpoint == SCOPE_BEGIN ? 1 : -1);
}

static void on_task_create(data *parent, const void *frame, data *task, int flags, int depends,
                           const void *at) {
  *task = ++task_count;
  event(TASK_CREATE, 0, at, *task, id_of(parent) << 32 | (uint32_t)flags);
}

static void on_task_schedule(data *prior, int status, data *next) {
  event(TASK_SCHEDULE, status, NULL, id_of(next), id_of(prior));
}

static void on_dependences(data *task, const struct dependence *dependences, int count) {
  for (int index = 0; index < count; index++)
    event(DEPENDENCE, dependences[index].type, NULL, id_of(task), dependences[index].variable);
}

static void on_task_dependence(data *source, data *sink) {
  event(TASK_DEPENDENCE, 0, NULL, id_of(sink), id_of(source));
}

static void on_flush(data *thread, const void *at) { event(FLUSH, 0, at, 0, 0); }

static void on_cancel(data *task, int flags, const void *at) { event(CANCEL, flags, at, 0, 0); }

void begin_recording(ompt_set_callback_t set_callback, const void *in_runtime) {
  static const void *const callbacks[] = {
      [1] = on_thread_begin, [2] = on_thread_end,       [3] = on_parallel_begin, [4] = on_parallel_end,
      [5] = on_task_create,  [6] = on_task_schedule,    [7] = on_implicit_task,  [16] = on_wait,
      [17] = on_released,    [18] = on_dependences,     [19] = on_task_dependence, [20] = on_work,
      [21] = on_masked,      [23] = on_sync,            [24] = on_lock_init,     [25] = on_lock_destroy,
      [26] = on_acquire,     [27] = on_acquired,        [28] = on_nest_lock,     [29] = on_flush,
      [30] = on_cancel,      [31] = on_reduction,       [32] = on_dispatch,
  };
  for (size_t number = 0; number < sizeof callbacks / sizeof *callbacks; number++)
    if (callbacks[number])
      set_callback(number, (ompt_callback_t)callbacks[number]);
  if (enter_tool()) {
    note_module((uintptr_t)in_runtime);
    spool->runtime_address = (uintptr_t)in_runtime;
    leave_tool();
  }
}
