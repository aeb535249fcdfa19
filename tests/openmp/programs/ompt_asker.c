/* An OMPT tool that names each region and task by its place in the program, and prints with each event what the
   inquiry functions say. A line begins with its task's name, so a stable sort takes the schedule out. */
#define _GNU_SOURCE
#include <omp-tools.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef ompt_scope_endpoint_t End;
typedef ompt_data_t *Data;
typedef const void *Address;
typedef struct {
  char *text;
  int children, arrivals, size;
} Name;

static ompt_get_task_info_t task_info;
static ompt_get_parallel_info_t parallel_info;
static ompt_get_thread_data_t thread_data;
static ompt_get_state_t state;
static pthread_mutex_t printing = PTHREAD_MUTEX_INITIALIZER;
static __thread Data own_data;
static int is_timing, lines, threads_begun, threads_ended;

#define NAME(data) ((Name *)(data)->ptr)
#define REQUIRE(condition) ((condition) ? 0 : printf("! not so: %s\n", #condition))

static void name(Data data, Name *parent, char letter, int number) {
  REQUIRE(!data->ptr);
  data->ptr = calloc(1, sizeof(Name));
  asprintf(&NAME(data)->text, "%s/%c%d", parent ? parent->text : "", letter, number);
}

/* Whether the frames of the innermost task lie where the runtime says, on this thread's stack. */
static void check_frames(void) {
  ompt_frame_t *frame;
  task_info(0, 0, 0, &frame, 0, 0);
  char *here = __builtin_frame_address(0), *enter = frame->enter_frame.ptr, *exit = frame->exit_frame.ptr;
  REQUIRE(here < enter && enter < here + 65536);
  REQUIRE(!exit || (here < exit && exit < here + 65536));
}

static void say(Data task, const char *event, long detail) {
  Data each, region;
  int flags, number, size;
  REQUIRE(thread_data() == own_data);
  while (__atomic_exchange_n(&is_timing, 1, __ATOMIC_ACQUIRE)) continue;
  omp_get_wtime();
  __atomic_store_n(&is_timing, 0, __ATOMIC_RELEASE);
  pthread_mutex_lock(&printing);
  printf("%s %s %ld:", NAME(task)->text, event, detail);
  if (detail == 3) usleep(1); /* others may run, in the middle of the line */
  for (int level = 0; task_info(level, &flags, &each, 0, &region, &number); level++)
    printf(" %s(%x in %s)", NAME(each)->text, flags & ompt_task_implicit ?: flags, NAME(region)->text);
  for (int level = 0; parallel_info(level, &region, &size); level++)
    printf(" %s[%d]", NAME(region)->text, size);
  printf("\n");
  lines++;
  pthread_mutex_unlock(&printing);
}

static Data current(void) {
  Data task;
  task_info(0, 0, &task, 0, 0, 0);
  return task;
}

static void on_thread_begin(ompt_thread_t type, Data thread) {
  own_data = thread;
  __atomic_fetch_add(&threads_begun, 1, __ATOMIC_SEQ_CST);
}
static void on_thread_end(Data thread) { __atomic_fetch_add(&threads_ended, 1, __ATOMIC_SEQ_CST); }
static void on_parallel_begin(Data task, const ompt_frame_t *frame, Data region, unsigned size, int flags, Address at) {
  check_frames();
  say(task, "parallel", size);
  name(region, NAME(task), 'r', NAME(task)->children++);
}
static void on_implicit_task(End end, Data region, Data task, unsigned size, unsigned number, int flags) {
  if (end == ompt_scope_end)
    return;
  if (!region->ptr)
    name(region, 0, 'r', 0);
  name(task, NAME(region), 'i', number);
  if (!number)
    NAME(region)->size = size;
  say(task, "implicit", size);
}
static void on_work(ompt_work_t type, End end, Data region, Data task, uint64_t count, Address at) {
  say(task, end == ompt_scope_begin ? "work" : "work-end", type);
}
static void on_masked(End end, Data region, Data task, Address at) { say(task, "masked", state(0)); }
static void on_sync_region_wait(ompt_sync_region_t kind, End end, Data region, Data task, Address at) {
  if (kind != ompt_sync_region_barrier_explicit)
    return;
  if (end == ompt_scope_begin) {
    check_frames();
    say(task, "barrier", kind);
    __atomic_fetch_add(&NAME(region)->arrivals, 1, __ATOMIC_SEQ_CST);
  } else {
    REQUIRE(__atomic_load_n(&NAME(region)->arrivals, __ATOMIC_SEQ_CST) >= NAME(region)->size);
  }
}
static void on_mutex_acquired(ompt_mutex_t kind, ompt_wait_id_t id, Address at) { say(current(), "acquired", kind); }
static void on_task_create(Data parent, const ompt_frame_t *frame, Data task, int flags, int dependent, Address at) {
  task->ptr = 0; /* libomp has one word for all of a thread's waits for dependences */
  name(task, NAME(parent), 't', NAME(parent)->children++);
  printf("%s creates %x %d\n", NAME(parent)->text, flags, dependent);
}
static void on_dependences(Data task, const ompt_dependence_t *list, int count) {
  for (int index = 0; index < count; index++)
    printf("%s dependence %d\n", NAME(task)->text, list[index].dependence_type);
}
static void on_task_dependence(Data source, Data sink) { printf("%s after %s\n", NAME(sink)->text, NAME(source)->text); }
static void on_task_schedule(Data prior, ompt_task_status_t status, Data next) {
  printf("%s leaves %d for %s\n", NAME(prior)->text, status, next ? NAME(next)->text : "none");
}
static int on_control_tool(uint64_t command, uint64_t modifier, void *argument, Address at) { return command + modifier; }

static int initialize(ompt_function_lookup_t lookup, int device, Data tool) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
  parallel_info = (ompt_get_parallel_info_t)lookup("ompt_get_parallel_info");
  thread_data = (ompt_get_thread_data_t)lookup("ompt_get_thread_data");
  state = (ompt_get_state_t)lookup("ompt_get_state");
#define ON(name) set(ompt_callback_##name, (ompt_callback_t)on_##name)
  ON(thread_begin), ON(thread_end), ON(parallel_begin), ON(implicit_task), ON(work), ON(masked), ON(sync_region_wait);
  ON(mutex_acquired), ON(task_create), ON(dependences), ON(task_dependence), ON(task_schedule), ON(control_tool);
  return 1;
}

static void finalize(Data tool) { printf("~ %d lines, %d threads begun, %d ended\n", lines, threads_begun, threads_ended); }

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
