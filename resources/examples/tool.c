/* An OMPT tool that counts regions and loops, and the loops whose address it was not told. */
#include <omp-tools.h>
#include <stdio.h>

static _Atomic int regions, loops, nameless;

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region,
                              unsigned threads, int flags, const void *address) {
  regions++;
}

static void on_work(ompt_work_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                    uint64_t count, const void *address) {
  if (endpoint == ompt_scope_begin && task->value) {
    loops++;
    nameless += !address;
  }
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *region, ompt_data_t *task,
                             unsigned threads, unsigned number, int flags) {
  task->value = number == 0; /* only a team's primary thread counts its loops */
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_set_callback_t set_callback = (ompt_set_callback_t)lookup("ompt_set_callback");
  set_callback(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
  set_callback(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  set_callback(ompt_callback_work, (ompt_callback_t)on_work);
  return 1;
}

static void finalize(ompt_data_t *data) {
  printf("regions: %d, loops: %d, with no address: %d\n", regions, loops, nameless);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}
