/* The part of ThreadSanitizer's interface that the simulator serves. The embedded Clang ships no such header. */
#pragma once
#ifdef __cplusplus
extern "C" {
#endif

void __tsan_acquire(void *address);
void __tsan_release(void *address);

static const unsigned __tsan_mutex_linker_init = 1 << 0, __tsan_mutex_write_reentrant = 1 << 1,
                      __tsan_mutex_read_reentrant = 1 << 2, __tsan_mutex_read_lock = 1 << 3,
                      __tsan_mutex_try_lock = 1 << 4, __tsan_mutex_try_lock_failed = 1 << 5,
                      __tsan_mutex_recursive_lock = 1 << 6, __tsan_mutex_recursive_unlock = 1 << 7,
                      __tsan_mutex_not_static = 1 << 8, __tsan_mutex_try_read_lock = 1 << 3 | 1 << 4,
                      __tsan_mutex_try_read_lock_failed = 1 << 3 | 1 << 4 | 1 << 5;

void __tsan_mutex_create(void *mutex, unsigned flags);
void __tsan_mutex_destroy(void *mutex, unsigned flags);
void __tsan_mutex_pre_lock(void *mutex, unsigned flags);
void __tsan_mutex_post_lock(void *mutex, unsigned flags, int recursion);
int __tsan_mutex_pre_unlock(void *mutex, unsigned flags);
void __tsan_mutex_post_unlock(void *mutex, unsigned flags);
void __tsan_mutex_pre_signal(void *mutex, unsigned flags);
void __tsan_mutex_post_signal(void *mutex, unsigned flags);
void __tsan_mutex_pre_divert(void *mutex, unsigned flags);
void __tsan_mutex_post_divert(void *mutex, unsigned flags);
void __tsan_check_no_mutexes_held(void);

void *__tsan_external_register_tag(const char *type);
void __tsan_external_register_header(void *tag, const char *header);
void __tsan_external_assign_tag(void *object, void *tag);
void __tsan_external_read(void *object, void *caller, void *tag);
void __tsan_external_write(void *object, void *caller, void *tag);

static const unsigned __tsan_switch_to_fiber_no_sync = 1 << 0;

void *__tsan_get_current_fiber(void);
void *__tsan_create_fiber(unsigned flags);
void __tsan_destroy_fiber(void *fiber);
void __tsan_switch_to_fiber(void *fiber, unsigned flags);
void __tsan_set_fiber_name(void *fiber, const char *name);

void __tsan_flush_memory(void);

/* A program may define these. */
const char *__tsan_default_options(void);
const char *__tsan_default_suppressions(void);

#ifdef __cplusplus
}
#endif
