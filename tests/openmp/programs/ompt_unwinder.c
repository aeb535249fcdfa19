/* A program with a tool of its own, which walks the stack in one callback and crashes in the next. */
#include <execinfo.h>
#include <omp-tools.h>
#include <stdio.h>

static const void *fork_address;

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *region, unsigned size,
                              int flags, const void *address) {
  fork_address = address;
}

static void on_masked(ompt_scope_endpoint_t end, ompt_data_t *region, ompt_data_t *task, const void *address) {
  if (end == ompt_scope_end)
    *(volatile int *)0 = 1;
  void *stack[32];
  int at_construct = 0, at_fork = 0;
  for (int index = backtrace(stack, 32); index--;)
    at_construct += stack[index] == address, at_fork += stack[index] == fork_address;
  printf("at the construct %d, in main %d\n", at_construct, at_fork);
  fflush(stdout);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
  set(ompt_callback_masked, (ompt_callback_t)on_masked);
  return 1;
}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize};
  return &tool;
}

int main(void) {
#pragma omp parallel
#pragma omp masked
  fflush(stdout);
}
