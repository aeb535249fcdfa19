/* The OpenMP 5.2 library interface. Sizes and values are those of libomp's binary interface.
   Parameters have reserved names, as a program may define `size` or `count` as a macro. */
#ifndef INSPECTOR_OMP_H
#define INSPECTOR_OMP_H
#pragma GCC system_header

/* Programs lean on libomp's header including these. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
#define INSPECTOR_DEFAULT(value) = value
extern "C" {
#else
#define INSPECTOR_DEFAULT(value)
#endif

typedef intptr_t omp_intptr_t;
typedef uintptr_t omp_uintptr_t;

/* Teams of threads */

typedef enum omp_sched_t {
  omp_sched_static = 1,
  omp_sched_dynamic = 2,
  omp_sched_guided = 3,
  omp_sched_auto = 4,
  omp_sched_monotonic = -0x7fffffff - 1 /* the top bit; LLVM passes this type as signed */
} omp_sched_t;

void omp_set_num_threads(int __count);
int omp_get_num_threads(void);
int omp_get_max_threads(void);
int omp_get_thread_num(void);
int omp_get_thread_limit(void);
int omp_in_parallel(void);
void omp_set_dynamic(int __enabled);
int omp_get_dynamic(void);
int omp_get_cancellation(void);
void omp_set_nested(int __enabled);
int omp_get_nested(void);
void omp_set_schedule(omp_sched_t __kind, int __chunk);
void omp_get_schedule(omp_sched_t *__kind, int *__chunk);
int omp_get_supported_active_levels(void);
void omp_set_max_active_levels(int __levels);
int omp_get_max_active_levels(void);
int omp_get_level(void);
int omp_get_active_level(void);
int omp_get_ancestor_thread_num(int __level);
int omp_get_team_size(int __level);

/* Leagues of teams */

int omp_get_num_teams(void);
int omp_get_team_num(void);
void omp_set_num_teams(int __count);
int omp_get_max_teams(void);
void omp_set_teams_thread_limit(int __limit);
int omp_get_teams_thread_limit(void);

/* Affinity */

typedef enum omp_proc_bind_t {
  omp_proc_bind_false = 0,
  omp_proc_bind_true = 1,
  omp_proc_bind_primary = 2,
  omp_proc_bind_master = 2,
  omp_proc_bind_close = 3,
  omp_proc_bind_spread = 4
} omp_proc_bind_t;

omp_proc_bind_t omp_get_proc_bind(void);
int omp_get_num_procs(void);
int omp_get_num_places(void);
int omp_get_place_num_procs(int __place);
void omp_get_place_proc_ids(int __place, int *__ids);
int omp_get_place_num(void);
int omp_get_partition_num_places(void);
void omp_get_partition_place_nums(int *__places);
void omp_set_affinity_format(const char *__format);
size_t omp_get_affinity_format(char *__buffer, size_t __size);
void omp_display_affinity(const char *__format);
size_t omp_capture_affinity(char *__buffer, size_t __size, const char *__format);

/* Tasks */

typedef void *omp_depend_t;
typedef enum omp_event_handle_t { inspector_event_handle_max = UINTPTR_MAX } omp_event_handle_t;

int omp_get_max_task_priority(void);
int omp_in_explicit_task(void);
int omp_in_final(void);
void omp_fulfill_event(omp_event_handle_t __event);

/* Locks */

typedef struct omp_lock_t { void *opaque; } omp_lock_t;
typedef struct omp_nest_lock_t { void *opaque; } omp_nest_lock_t;

typedef enum omp_sync_hint_t {
  omp_sync_hint_none = 0,
  omp_sync_hint_uncontended = 1,
  omp_sync_hint_contended = 2,
  omp_sync_hint_nonspeculative = 4,
  omp_sync_hint_speculative = 8,
  omp_lock_hint_none = 0,
  omp_lock_hint_uncontended = 1,
  omp_lock_hint_contended = 2,
  omp_lock_hint_nonspeculative = 4,
  omp_lock_hint_speculative = 8
} omp_sync_hint_t;
typedef omp_sync_hint_t omp_lock_hint_t;

void omp_init_lock(omp_lock_t *__lock);
void omp_init_lock_with_hint(omp_lock_t *__lock, omp_sync_hint_t __hint);
void omp_destroy_lock(omp_lock_t *__lock);
void omp_set_lock(omp_lock_t *__lock);
void omp_unset_lock(omp_lock_t *__lock);
int omp_test_lock(omp_lock_t *__lock);
void omp_init_nest_lock(omp_nest_lock_t *__lock);
void omp_init_nest_lock_with_hint(omp_nest_lock_t *__lock, omp_sync_hint_t __hint);
void omp_destroy_nest_lock(omp_nest_lock_t *__lock);
void omp_set_nest_lock(omp_nest_lock_t *__lock);
void omp_unset_nest_lock(omp_nest_lock_t *__lock);
int omp_test_nest_lock(omp_nest_lock_t *__lock);

/* Time */

double omp_get_wtime(void);
double omp_get_wtick(void);

/* Devices */

enum { omp_initial_device = -1, omp_invalid_device = -2 };

void omp_set_default_device(int __device);
int omp_get_default_device(void);
int omp_get_num_devices(void);
int omp_get_device_num(void);
int omp_get_initial_device(void);
int omp_is_initial_device(void);
void *omp_target_alloc(size_t __size, int __device);
void omp_target_free(void *__memory, int __device);
int omp_target_is_present(const void *__memory, int __device);
int omp_target_is_accessible(const void *__memory, size_t __size, int __device);
int omp_target_memcpy(void *__to, const void *__from, size_t __size, size_t __to_offset, size_t __from_offset,
                      int __to_device, int __from_device);
int omp_target_memcpy_rect(void *__to, const void *__from, size_t __element_size, int __rank, const size_t *__volume,
                           const size_t *__to_offsets, const size_t *__from_offsets, const size_t *__to_shape,
                           const size_t *__from_shape, int __to_device, int __from_device);
int omp_target_memcpy_async(void *__to, const void *__from, size_t __size, size_t __to_offset, size_t __from_offset,
                            int __to_device, int __from_device, int __dependence_count, omp_depend_t *__dependences);
int omp_target_memcpy_rect_async(void *__to, const void *__from, size_t __element_size, int __rank,
                                 const size_t *__volume, const size_t *__to_offsets, const size_t *__from_offsets,
                                 const size_t *__to_shape, const size_t *__from_shape, int __to_device,
                                 int __from_device, int __dependence_count, omp_depend_t *__dependences);
void *omp_target_memset(void *__to, int __byte, size_t __size, int __device);
void *omp_target_memset_async(void *__to, int __byte, size_t __size, int __device, int __dependence_count,
                              omp_depend_t *__dependences);
int omp_target_associate_ptr(const void *__on_host, const void *__on_device, size_t __size, size_t __offset,
                             int __device);
int omp_target_disassociate_ptr(const void *__on_host, int __device);
void *omp_get_mapped_ptr(const void *__on_host, int __device);

/* Allocators */

typedef enum omp_memspace_handle_t {
  omp_null_mem_space = 0,
  omp_default_mem_space = 99,
  omp_large_cap_mem_space = 1,
  omp_const_mem_space = 2,
  omp_high_bw_mem_space = 3,
  omp_low_lat_mem_space = 4,
  inspector_memspace_handle_max = UINTPTR_MAX
} omp_memspace_handle_t;

typedef enum omp_allocator_handle_t {
  omp_null_allocator = 0,
  omp_default_mem_alloc = 1,
  omp_large_cap_mem_alloc = 2,
  omp_const_mem_alloc = 3,
  omp_high_bw_mem_alloc = 4,
  omp_low_lat_mem_alloc = 5,
  omp_cgroup_mem_alloc = 6,
  omp_pteam_mem_alloc = 7,
  omp_thread_mem_alloc = 8,
  inspector_allocator_handle_max = UINTPTR_MAX
} omp_allocator_handle_t;

typedef enum omp_alloctrait_key_t {
  omp_atk_sync_hint = 1,
  omp_atk_alignment = 2,
  omp_atk_access = 3,
  omp_atk_pool_size = 4,
  omp_atk_fallback = 5,
  omp_atk_fb_data = 6,
  omp_atk_pinned = 7,
  omp_atk_partition = 8
} omp_alloctrait_key_t;

typedef enum omp_alloctrait_value_t {
  omp_atv_false = 0,
  omp_atv_true = 1,
  omp_atv_contended = 3,
  omp_atv_uncontended = 4,
  omp_atv_serialized = 5,
  omp_atv_sequential = 5,
  omp_atv_private = 6,
  omp_atv_device = 7,
  omp_atv_thread = 8,
  omp_atv_pteam = 9,
  omp_atv_cgroup = 10,
  omp_atv_default_mem_fb = 11,
  omp_atv_null_fb = 12,
  omp_atv_abort_fb = 13,
  omp_atv_allocator_fb = 14,
  omp_atv_environment = 15,
  omp_atv_nearest = 16,
  omp_atv_blocked = 17,
  omp_atv_interleaved = 18,
  omp_atv_all = 19
} omp_alloctrait_value_t;
#define omp_atv_default ((omp_uintptr_t)-1)

typedef struct omp_alloctrait_t {
  omp_alloctrait_key_t key;
  omp_uintptr_t value;
} omp_alloctrait_t;

omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t __space, int __count,
                                          const omp_alloctrait_t __traits[]);
void omp_destroy_allocator(omp_allocator_handle_t __allocator);
void omp_set_default_allocator(omp_allocator_handle_t __allocator);
omp_allocator_handle_t omp_get_default_allocator(void);
void *omp_alloc(size_t __size, omp_allocator_handle_t __allocator INSPECTOR_DEFAULT(omp_null_allocator));
void *omp_aligned_alloc(size_t __alignment, size_t __size,
                        omp_allocator_handle_t __allocator INSPECTOR_DEFAULT(omp_null_allocator));
void *omp_calloc(size_t __count, size_t __size,
                 omp_allocator_handle_t __allocator INSPECTOR_DEFAULT(omp_null_allocator));
void *omp_aligned_calloc(size_t __alignment, size_t __count, size_t __size,
                         omp_allocator_handle_t __allocator INSPECTOR_DEFAULT(omp_null_allocator));
void *omp_realloc(void *__memory, size_t __size,
                  omp_allocator_handle_t __allocator INSPECTOR_DEFAULT(omp_null_allocator),
                  omp_allocator_handle_t __old_allocator INSPECTOR_DEFAULT(omp_null_allocator));
void omp_free(void *__memory, omp_allocator_handle_t __allocator INSPECTOR_DEFAULT(omp_null_allocator));

/* Control of the runtime and of tools */

typedef enum omp_pause_resource_t { omp_pause_soft = 1, omp_pause_hard = 2, omp_pause_stop_tool = 3 } omp_pause_resource_t;

typedef enum omp_control_tool_t {
  omp_control_tool_start = 1,
  omp_control_tool_pause = 2,
  omp_control_tool_flush = 3,
  omp_control_tool_end = 4
} omp_control_tool_t;

typedef enum omp_control_tool_result_t {
  omp_control_tool_notool = -2,
  omp_control_tool_nocallback = -1,
  omp_control_tool_success = 0,
  omp_control_tool_ignored = 1
} omp_control_tool_result_t;

int omp_pause_resource(omp_pause_resource_t __kind, int __device);
int omp_pause_resource_all(omp_pause_resource_t __kind);
int omp_control_tool(int __command, int __modifier, void *__argument);
void omp_display_env(int __verbose);

/* libomp's extensions */

size_t kmp_get_stacksize_s(void);
int kmp_get_stacksize(void);
void kmp_set_stacksize_s(size_t __size);
void kmp_set_stacksize(int __size);
int kmp_get_blocktime(void);
void kmp_set_blocktime(int __milliseconds);
void *kmp_malloc(size_t __size);
void *kmp_aligned_malloc(size_t __size, size_t __alignment);
void *kmp_calloc(size_t __count, size_t __size);
void *kmp_realloc(void *__memory, size_t __size);
void kmp_free(void *__memory);

#ifdef __cplusplus
}
#endif
#undef INSPECTOR_DEFAULT
#endif
