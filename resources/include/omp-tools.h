/* OMPT, the interface of OpenMP 5.2 for a tool inside the program. The names and numbers are the specification's.
   Prototypes name no parameters, as a tool may define any word as a macro. OMPD is not here. */
#ifndef INSPECTOR_OMP_TOOLS_H
#define INSPECTOR_OMP_TOOLS_H
#pragma GCC system_header

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Values */

typedef uint64_t ompt_id_t, ompt_wait_id_t, ompt_hwid_t, ompt_device_time_t, ompt_buffer_cursor_t;
typedef void ompt_device_t, ompt_buffer_t;

/* A word of the tool's own, in each thread, region and task. */
typedef union ompt_data_t {
  uint64_t value;
  void *ptr;
} ompt_data_t;

#define ompt_data_none {0}
#define ompt_addr_none ~0
#define ompt_hwid_none 0
#define ompt_id_none 0
#define ompt_mutex_impl_none 0
#define ompt_time_none 0
#define ompt_wait_id_none 0

typedef enum ompt_scope_endpoint_t { ompt_scope_begin = 1, ompt_scope_end, ompt_scope_beginend } ompt_scope_endpoint_t;

/* Starting a tool */

typedef void (*ompt_interface_fn_t)(void);
typedef ompt_interface_fn_t (*ompt_function_lookup_t)(const char *);
typedef int (*ompt_initialize_t)(ompt_function_lookup_t, int, ompt_data_t *);
typedef void (*ompt_finalize_t)(ompt_data_t *);

typedef struct ompt_start_tool_result_t {
  ompt_initialize_t initialize;
  ompt_finalize_t finalize;
  ompt_data_t tool_data;
} ompt_start_tool_result_t;

__attribute__((visibility("default"))) ompt_start_tool_result_t *ompt_start_tool(unsigned int, const char *);

typedef enum ompt_callbacks_t {
  ompt_callback_thread_begin = 1, ompt_callback_thread_end,
  ompt_callback_parallel_begin, ompt_callback_parallel_end,
  ompt_callback_task_create, ompt_callback_task_schedule, ompt_callback_implicit_task,
  ompt_callback_target = 8, ompt_callback_target_data_op, ompt_callback_target_submit,
  ompt_callback_control_tool = 11,
  ompt_callback_device_initialize, ompt_callback_device_finalize, ompt_callback_device_load, ompt_callback_device_unload,
  ompt_callback_sync_region_wait = 16, ompt_callback_mutex_released,
  ompt_callback_dependences, ompt_callback_task_dependence,
  ompt_callback_work = 20, ompt_callback_masked, ompt_callback_target_map, ompt_callback_sync_region,
  ompt_callback_lock_init = 24, ompt_callback_lock_destroy,
  ompt_callback_mutex_acquire, ompt_callback_mutex_acquired, ompt_callback_nest_lock,
  ompt_callback_flush = 29, ompt_callback_cancel, ompt_callback_reduction, ompt_callback_dispatch,
  ompt_callback_target_emi = 33, ompt_callback_target_data_op_emi,
  ompt_callback_target_submit_emi, ompt_callback_target_map_emi,
  ompt_callback_error = 37,
  ompt_callback_master = ompt_callback_masked
} ompt_callbacks_t;

typedef enum ompt_set_result_t {
  ompt_set_error, ompt_set_never, ompt_set_impossible, ompt_set_sometimes, ompt_set_sometimes_paired, ompt_set_always
} ompt_set_result_t;

typedef void (*ompt_callback_t)(void);
typedef ompt_set_result_t (*ompt_set_callback_t)(ompt_callbacks_t, ompt_callback_t);
typedef int (*ompt_get_callback_t)(ompt_callbacks_t, ompt_callback_t *);
typedef uint64_t (*ompt_get_unique_id_t)(void);
typedef void (*ompt_finalize_tool_t)(void);

typedef enum ompt_severity_t { ompt_warning = 1, ompt_fatal } ompt_severity_t;
typedef void (*ompt_callback_error_t)(ompt_severity_t, const char *, size_t, const void *);
typedef int (*ompt_callback_control_tool_t)(uint64_t, uint64_t, void *, const void *);

/* Threads */

typedef enum ompt_thread_t {
  ompt_thread_initial = 1, ompt_thread_worker, ompt_thread_other, ompt_thread_unknown
} ompt_thread_t;

typedef enum ompt_state_t {
  ompt_state_work_serial, ompt_state_work_parallel, ompt_state_work_reduction,
  ompt_state_wait_barrier = 0x10, ompt_state_wait_barrier_implicit_parallel, ompt_state_wait_barrier_implicit_workshare,
  ompt_state_wait_barrier_implicit, ompt_state_wait_barrier_explicit, ompt_state_wait_barrier_implementation,
  ompt_state_wait_barrier_teams,
  ompt_state_wait_taskwait = 0x20, ompt_state_wait_taskgroup,
  ompt_state_wait_mutex = 0x40, ompt_state_wait_lock, ompt_state_wait_critical, ompt_state_wait_atomic,
  ompt_state_wait_ordered,
  ompt_state_wait_target = 0x80, ompt_state_wait_target_map, ompt_state_wait_target_update,
  ompt_state_idle = 0x100, ompt_state_overhead, ompt_state_undefined
} ompt_state_t;

typedef void (*ompt_callback_thread_begin_t)(ompt_thread_t, ompt_data_t *);
typedef void (*ompt_callback_thread_end_t)(ompt_data_t *);
typedef ompt_data_t *(*ompt_get_thread_data_t)(void);
typedef int (*ompt_get_state_t)(ompt_wait_id_t *);
typedef int (*ompt_enumerate_states_t)(int, int *, const char **);
typedef int (*ompt_get_num_procs_t)(void), (*ompt_get_proc_id_t)(void);
typedef int (*ompt_get_num_places_t)(void), (*ompt_get_place_num_t)(void);
typedef int (*ompt_get_place_proc_ids_t)(int, int, int *);
typedef int (*ompt_get_partition_place_nums_t)(int, int *);

/* Tasks */

typedef enum ompt_frame_flag_t {
  ompt_frame_runtime, ompt_frame_application,
  ompt_frame_cfa = 0x10, ompt_frame_framepointer = 0x20, ompt_frame_stackaddress = 0x30
} ompt_frame_flag_t;

/* A task's own frames lie between these two. */
typedef struct ompt_frame_t {
  ompt_data_t exit_frame, enter_frame;
  int exit_frame_flags, enter_frame_flags;
} ompt_frame_t;

typedef enum ompt_task_flag_t {
  ompt_task_initial = 1, ompt_task_implicit = 2, ompt_task_explicit = 4, ompt_task_target = 8, ompt_task_taskwait = 16,
  ompt_task_undeferred = 1 << 27, ompt_task_untied = 1 << 28, ompt_task_final = 1 << 29, ompt_task_mergeable = 1 << 30,
  ompt_task_merged = 1u << 31
} ompt_task_flag_t;

typedef enum ompt_task_status_t {
  ompt_task_complete = 1, ompt_task_yield, ompt_task_cancel, ompt_task_detach,
  ompt_task_early_fulfill, ompt_task_late_fulfill, ompt_task_switch, ompt_taskwait_complete
} ompt_task_status_t;

typedef enum ompt_dependence_type_t {
  ompt_dependence_type_in = 1, ompt_dependence_type_out, ompt_dependence_type_inout, ompt_dependence_type_mutexinoutset,
  ompt_dependence_type_source, ompt_dependence_type_sink, ompt_dependence_type_inoutset,
  ompt_dependence_type_out_all_memory = 34, ompt_dependence_type_inout_all_memory
} ompt_dependence_type_t;

typedef struct ompt_dependence_t {
  ompt_data_t variable;
  ompt_dependence_type_t dependence_type;
} ompt_dependence_t;

typedef void (*ompt_callback_task_create_t)(ompt_data_t *, const ompt_frame_t *, ompt_data_t *, int, int, const void *);
typedef void (*ompt_callback_task_schedule_t)(ompt_data_t *, ompt_task_status_t, ompt_data_t *);
typedef void (*ompt_callback_dependences_t)(ompt_data_t *, const ompt_dependence_t *, int);
typedef void (*ompt_callback_task_dependence_t)(ompt_data_t *, ompt_data_t *);
typedef int (*ompt_get_task_info_t)(int, int *, ompt_data_t **, ompt_frame_t **, ompt_data_t **, int *);
typedef int (*ompt_get_task_memory_t)(void **, size_t *, int);

/* Regions, and the work that their threads share */

typedef enum ompt_parallel_flag_t {
  ompt_parallel_invoker_program = 1, ompt_parallel_invoker_runtime,
  ompt_parallel_league = 1 << 30, ompt_parallel_team = 1u << 31
} ompt_parallel_flag_t;

typedef enum ompt_work_t {
  ompt_work_loop = 1, ompt_work_sections, ompt_work_single_executor, ompt_work_single_other, ompt_work_workshare,
  ompt_work_distribute, ompt_work_taskloop, ompt_work_scope,
  ompt_work_loop_static = 10, ompt_work_loop_dynamic, ompt_work_loop_guided, ompt_work_loop_other
} ompt_work_t;

typedef enum ompt_dispatch_t {
  ompt_dispatch_iteration = 1, ompt_dispatch_section,
  ompt_dispatch_ws_loop_chunk, ompt_dispatch_taskloop_chunk, ompt_dispatch_distribute_chunk
} ompt_dispatch_t;

typedef struct ompt_dispatch_chunk_t {
  uint64_t start, iterations;
} ompt_dispatch_chunk_t;

typedef enum ompt_cancel_flag_t {
  ompt_cancel_parallel = 1, ompt_cancel_sections = 2, ompt_cancel_loop = 4, ompt_cancel_taskgroup = 8,
  ompt_cancel_activated = 16, ompt_cancel_detected = 32, ompt_cancel_discarded_task = 64
} ompt_cancel_flag_t;

typedef void (*ompt_callback_parallel_begin_t)(ompt_data_t *, const ompt_frame_t *, ompt_data_t *, unsigned int, int,
                                               const void *);
typedef void (*ompt_callback_parallel_end_t)(ompt_data_t *, ompt_data_t *, int, const void *);
typedef void (*ompt_callback_implicit_task_t)(ompt_scope_endpoint_t, ompt_data_t *, ompt_data_t *, unsigned int,
                                              unsigned int, int);
typedef void (*ompt_callback_work_t)(ompt_work_t, ompt_scope_endpoint_t, ompt_data_t *, ompt_data_t *, uint64_t,
                                     const void *);
typedef void (*ompt_callback_dispatch_t)(ompt_data_t *, ompt_data_t *, ompt_dispatch_t, ompt_data_t);
typedef void (*ompt_callback_masked_t)(ompt_scope_endpoint_t, ompt_data_t *, ompt_data_t *, const void *);
typedef ompt_callback_masked_t ompt_callback_master_t;
typedef void (*ompt_callback_cancel_t)(ompt_data_t *, int, const void *);
typedef int (*ompt_get_parallel_info_t)(int, ompt_data_t **, int *);

/* Synchronisation */

typedef enum ompt_sync_region_t {
  ompt_sync_region_barrier = 1, ompt_sync_region_barrier_implicit, ompt_sync_region_barrier_explicit,
  ompt_sync_region_barrier_implementation, ompt_sync_region_taskwait, ompt_sync_region_taskgroup,
  ompt_sync_region_reduction, ompt_sync_region_barrier_implicit_workshare, ompt_sync_region_barrier_implicit_parallel,
  ompt_sync_region_barrier_teams
} ompt_sync_region_t;

typedef enum ompt_mutex_t {
  ompt_mutex_lock = 1, ompt_mutex_test_lock, ompt_mutex_nest_lock, ompt_mutex_test_nest_lock,
  ompt_mutex_critical, ompt_mutex_atomic, ompt_mutex_ordered
} ompt_mutex_t;

typedef void (*ompt_callback_sync_region_t)(ompt_sync_region_t, ompt_scope_endpoint_t, ompt_data_t *, ompt_data_t *,
                                            const void *);
typedef void (*ompt_callback_mutex_acquire_t)(ompt_mutex_t, unsigned int, unsigned int, ompt_wait_id_t, const void *);
typedef void (*ompt_callback_mutex_t)(ompt_mutex_t, ompt_wait_id_t, const void *);
typedef void (*ompt_callback_nest_lock_t)(ompt_scope_endpoint_t, ompt_wait_id_t, const void *);
typedef void (*ompt_callback_flush_t)(ompt_data_t *, const void *);
typedef int (*ompt_enumerate_mutex_impls_t)(int, int *, const char **);

/* Devices. The simulated runtime makes none of these calls, but a tool that can use them must compile. */

typedef enum ompt_target_t {
  ompt_target = 1, ompt_target_enter_data, ompt_target_exit_data, ompt_target_update,
  ompt_target_nowait = 9, ompt_target_enter_data_nowait, ompt_target_exit_data_nowait, ompt_target_update_nowait
} ompt_target_t;

typedef enum ompt_target_data_op_t {
  ompt_target_data_alloc = 1, ompt_target_data_transfer_to_device, ompt_target_data_transfer_from_device,
  ompt_target_data_delete, ompt_target_data_associate, ompt_target_data_disassociate,
  ompt_target_data_alloc_async = 17, ompt_target_data_transfer_to_device_async,
  ompt_target_data_transfer_from_device_async, ompt_target_data_delete_async
} ompt_target_data_op_t;

typedef enum ompt_target_map_flag_t {
  ompt_target_map_flag_to = 1, ompt_target_map_flag_from = 2, ompt_target_map_flag_alloc = 4,
  ompt_target_map_flag_release = 8, ompt_target_map_flag_delete = 16, ompt_target_map_flag_implicit = 32
} ompt_target_map_flag_t;

typedef int (*ompt_get_num_devices_t)(void);
typedef int (*ompt_get_target_info_t)(uint64_t *, ompt_id_t *, ompt_id_t *);
typedef void (*ompt_callback_device_initialize_t)(int, const char *, ompt_device_t *, ompt_function_lookup_t,
                                                  const char *);
typedef void (*ompt_callback_device_finalize_t)(int);
typedef void (*ompt_callback_device_load_t)(int, const char *, int64_t, void *, size_t, void *, void *, uint64_t);
typedef void (*ompt_callback_device_unload_t)(int, uint64_t);
typedef void (*ompt_callback_target_t)(ompt_target_t, ompt_scope_endpoint_t, int, ompt_data_t *, ompt_id_t,
                                       const void *);
typedef void (*ompt_callback_target_emi_t)(ompt_target_t, ompt_scope_endpoint_t, int, ompt_data_t *, ompt_data_t *,
                                           ompt_data_t *, const void *);
typedef void (*ompt_callback_target_data_op_t)(ompt_id_t, ompt_id_t, ompt_target_data_op_t, void *, int, void *, int,
                                               size_t, const void *);
typedef void (*ompt_callback_target_data_op_emi_t)(ompt_scope_endpoint_t, ompt_data_t *, ompt_data_t *, ompt_id_t *,
                                                   ompt_target_data_op_t, void *, int, void *, int, size_t,
                                                   const void *);
typedef void (*ompt_callback_target_map_t)(ompt_id_t, unsigned int, void **, void **, size_t *, unsigned int *,
                                           const void *);
typedef void (*ompt_callback_target_map_emi_t)(ompt_data_t *, unsigned int, void **, void **, size_t *, unsigned int *,
                                               const void *);
typedef void (*ompt_callback_target_submit_t)(ompt_id_t, ompt_id_t, unsigned int);
typedef void (*ompt_callback_target_submit_emi_t)(ompt_scope_endpoint_t, ompt_data_t *, ompt_id_t *, unsigned int);

/* A device's trace */

typedef enum ompt_record_t { ompt_record_ompt = 1, ompt_record_native, ompt_record_invalid } ompt_record_t;
typedef enum ompt_record_native_t { ompt_record_native_info = 1, ompt_record_native_event } ompt_record_native_t;

typedef enum ompt_native_mon_flag_t {
  ompt_native_data_motion_explicit = 1, ompt_native_data_motion_implicit = 2, ompt_native_kernel_invocation = 4,
  ompt_native_kernel_execution = 8, ompt_native_driver = 16, ompt_native_runtime = 32, ompt_native_overhead = 64,
  ompt_native_idleness = 128
} ompt_native_mon_flag_t;

#define INSPECTOR_RECORD(name, fields) typedef struct ompt_record_##name##_t { fields } ompt_record_##name##_t
#define INSPECTOR_PLACE const void *codeptr_ra;
#define INSPECTOR_IDS ompt_id_t parallel_id, task_id;
INSPECTOR_RECORD(abstract, ompt_record_native_t rclass; const char *type; ompt_device_time_t start_time;
                 ompt_device_time_t end_time; ompt_hwid_t hwid;);
INSPECTOR_RECORD(thread_begin, ompt_thread_t thread_type;);
INSPECTOR_RECORD(parallel_begin, ompt_id_t encountering_task_id; ompt_id_t parallel_id;
                 unsigned int requested_parallelism; int flags; INSPECTOR_PLACE);
INSPECTOR_RECORD(parallel_end, ompt_id_t parallel_id; ompt_id_t encountering_task_id; int flags; INSPECTOR_PLACE);
INSPECTOR_RECORD(work, ompt_work_t work_type; ompt_scope_endpoint_t endpoint; INSPECTOR_IDS uint64_t count;
                 INSPECTOR_PLACE);
INSPECTOR_RECORD(dispatch, INSPECTOR_IDS ompt_dispatch_t kind; ompt_data_t instance;);
INSPECTOR_RECORD(task_create, ompt_id_t encountering_task_id; ompt_id_t new_task_id; int flags; int has_dependences;
                 INSPECTOR_PLACE);
INSPECTOR_RECORD(dependences, ompt_id_t task_id; ompt_dependence_t dep; int ndeps;);
INSPECTOR_RECORD(task_dependence, ompt_id_t src_task_id; ompt_id_t sink_task_id;);
INSPECTOR_RECORD(task_schedule, ompt_id_t prior_task_id; ompt_task_status_t prior_task_status; ompt_id_t next_task_id;);
INSPECTOR_RECORD(implicit_task, ompt_scope_endpoint_t endpoint; INSPECTOR_IDS unsigned int actual_parallelism;
                 unsigned int index; int flags;);
INSPECTOR_RECORD(masked, ompt_scope_endpoint_t endpoint; INSPECTOR_IDS INSPECTOR_PLACE);
INSPECTOR_RECORD(sync_region, ompt_sync_region_t kind; ompt_scope_endpoint_t endpoint; INSPECTOR_IDS INSPECTOR_PLACE);
INSPECTOR_RECORD(mutex_acquire, ompt_mutex_t kind; unsigned int hint; unsigned int impl; ompt_wait_id_t wait_id;
                 INSPECTOR_PLACE);
INSPECTOR_RECORD(mutex, ompt_mutex_t kind; ompt_wait_id_t wait_id; INSPECTOR_PLACE);
INSPECTOR_RECORD(nest_lock, ompt_scope_endpoint_t endpoint; ompt_wait_id_t wait_id; INSPECTOR_PLACE);
INSPECTOR_RECORD(flush, INSPECTOR_PLACE);
INSPECTOR_RECORD(cancel, ompt_id_t task_id; int flags; INSPECTOR_PLACE);
INSPECTOR_RECORD(target, ompt_target_t kind; ompt_scope_endpoint_t endpoint; int device_num; ompt_id_t task_id;
                 ompt_id_t target_id; INSPECTOR_PLACE);
INSPECTOR_RECORD(target_data_op, ompt_id_t host_op_id; ompt_target_data_op_t optype; void *src_addr; int src_device_num;
                 void *dest_addr; int dest_device_num; size_t bytes; ompt_device_time_t end_time; INSPECTOR_PLACE);
INSPECTOR_RECORD(target_map, ompt_id_t target_id; unsigned int nitems; void **host_addr; void **device_addr;
                 size_t *bytes; unsigned int *mapping_flags; INSPECTOR_PLACE);
INSPECTOR_RECORD(target_kernel, ompt_id_t host_op_id; unsigned int requested_num_teams; unsigned int granted_num_teams;
                 ompt_device_time_t end_time;);
INSPECTOR_RECORD(control_tool, uint64_t command; uint64_t modifier; INSPECTOR_PLACE);
INSPECTOR_RECORD(error, ompt_severity_t severity; const char *message; size_t length; INSPECTOR_PLACE);
#undef INSPECTOR_RECORD
#undef INSPECTOR_PLACE
#undef INSPECTOR_IDS

typedef struct ompt_record_ompt_t {
  ompt_callbacks_t type;
  ompt_device_time_t time;
  ompt_id_t thread_id, target_id;
  union {
#define INSPECTOR_KIND(name) ompt_record_##name##_t name;
    INSPECTOR_KIND(thread_begin) INSPECTOR_KIND(parallel_begin) INSPECTOR_KIND(parallel_end) INSPECTOR_KIND(work)
    INSPECTOR_KIND(dispatch) INSPECTOR_KIND(task_create) INSPECTOR_KIND(dependences) INSPECTOR_KIND(task_dependence)
    INSPECTOR_KIND(task_schedule) INSPECTOR_KIND(implicit_task) INSPECTOR_KIND(masked) INSPECTOR_KIND(sync_region)
    INSPECTOR_KIND(mutex_acquire) INSPECTOR_KIND(mutex) INSPECTOR_KIND(nest_lock) INSPECTOR_KIND(flush)
    INSPECTOR_KIND(cancel) INSPECTOR_KIND(target) INSPECTOR_KIND(target_data_op) INSPECTOR_KIND(target_map)
    INSPECTOR_KIND(target_kernel) INSPECTOR_KIND(control_tool) INSPECTOR_KIND(error)
#undef INSPECTOR_KIND
  } record;
} ompt_record_ompt_t;

typedef void (*ompt_callback_buffer_request_t)(int, ompt_buffer_t **, size_t *);
typedef void (*ompt_callback_buffer_complete_t)(int, ompt_buffer_t *, size_t, ompt_buffer_cursor_t, int);
typedef int (*ompt_get_device_num_procs_t)(ompt_device_t *);
typedef ompt_device_time_t (*ompt_get_device_time_t)(ompt_device_t *);
typedef double (*ompt_translate_time_t)(ompt_device_t *, ompt_device_time_t);
typedef ompt_set_result_t (*ompt_set_trace_ompt_t)(ompt_device_t *, unsigned int, unsigned int);
typedef ompt_set_result_t (*ompt_set_trace_native_t)(ompt_device_t *, int, int);
typedef int (*ompt_start_trace_t)(ompt_device_t *, ompt_callback_buffer_request_t, ompt_callback_buffer_complete_t);
typedef int (*ompt_pause_trace_t)(ompt_device_t *, int);
typedef int (*ompt_flush_trace_t)(ompt_device_t *), (*ompt_stop_trace_t)(ompt_device_t *);
typedef int (*ompt_advance_buffer_cursor_t)(ompt_device_t *, ompt_buffer_t *, size_t, ompt_buffer_cursor_t,
                                            ompt_buffer_cursor_t *);
typedef ompt_record_t (*ompt_get_record_type_t)(ompt_buffer_t *, ompt_buffer_cursor_t);
typedef ompt_record_ompt_t *(*ompt_get_record_ompt_t)(ompt_buffer_t *, ompt_buffer_cursor_t);
typedef void *(*ompt_get_record_native_t)(ompt_buffer_t *, ompt_buffer_cursor_t, ompt_id_t *);
typedef ompt_record_abstract_t *(*ompt_get_record_abstract_t)(void *);

#ifdef __cplusplus
}
#endif
#endif
