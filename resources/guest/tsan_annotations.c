/* The calls by which a program tells ThreadSanitizer about itself. Those that do nothing there do nothing here. */
#include <stddef.h>
#include <stdint.h>

#include "../include/sanitizer/tsan_interface.h"

#define WEAK __attribute__((weak)) /* a program may bring its own */
#define AT const char *file, int line

void __tsan_ignore_thread_begin(void), __tsan_ignore_thread_end(void), __tsan_read1(void *), __tsan_write1(void *);

/* Only a check serves these, in inspector/races/acceptance.py. */
WEAK void __inspector_benign_race(AT, const void *address, size_t size, const char *description);
WEAK void __inspector_suppress(const char *text);
#pragma weak __tsan_default_suppressions

__attribute__((constructor(101))) static void add_default_suppressions(void) {
  if (__inspector_suppress && __tsan_default_suppressions) __inspector_suppress(__tsan_default_suppressions());
}

WEAK void AnnotateBenignRaceSized(AT, const void *address, size_t size, const char *description) {
  if (__inspector_benign_race) __inspector_benign_race(file, line, address, size, description);
}
WEAK void AnnotateBenignRace(AT, const void *address, const char *description) {
  AnnotateBenignRaceSized(file, line, address, 1, description);
}
WEAK void WTFAnnotateBenignRaceSized(AT, const void *address, size_t size, const char *description) {
  AnnotateBenignRaceSized(file, line, address, size, description);
}

/* Either pair hides reads and writes alike. */
WEAK void AnnotateIgnoreReadsBegin(AT) { __tsan_ignore_thread_begin(); }
WEAK void AnnotateIgnoreReadsEnd(AT) { __tsan_ignore_thread_end(); }
WEAK void AnnotateIgnoreWritesBegin(AT) { __tsan_ignore_thread_begin(); }
WEAK void AnnotateIgnoreWritesEnd(AT) { __tsan_ignore_thread_end(); }

/* A lock of the program's own making. Readers leave their order at another address, which only writers acquire. */
static void *readers_of(void *lock) { return (void *)((uintptr_t)lock ^ 1L << 47); }

static void locked(void *lock, int is_writer) {
  __tsan_acquire(lock);
  if (is_writer) __tsan_acquire(readers_of(lock));
}

static void unlocking(void *lock, int is_writer) { __tsan_release(is_writer ? lock : readers_of(lock)); }

WEAK void AnnotateRWLockAcquired(AT, void *lock, long is_writer) { locked(lock, !!is_writer); }
WEAK void AnnotateRWLockReleased(AT, void *lock, long is_writer) { unlocking(lock, !!is_writer); }

WEAK void __tsan_mutex_pre_lock(void *lock, unsigned flags) { __tsan_ignore_thread_begin(); }
WEAK void __tsan_mutex_post_lock(void *lock, unsigned flags, int recursion) {
  __tsan_ignore_thread_end();
  if (!(flags & __tsan_mutex_try_lock_failed)) locked(lock, !(flags & __tsan_mutex_read_lock));
}
WEAK int __tsan_mutex_pre_unlock(void *lock, unsigned flags) {
  unlocking(lock, !(flags & __tsan_mutex_read_lock));
  __tsan_ignore_thread_begin();
  return 1;
}
WEAK void __tsan_mutex_post_unlock(void *lock, unsigned flags) { __tsan_ignore_thread_end(); }
WEAK void __tsan_mutex_pre_signal(void *lock, unsigned flags) { __tsan_ignore_thread_begin(); }
WEAK void __tsan_mutex_post_signal(void *lock, unsigned flags) { __tsan_ignore_thread_end(); }
WEAK void __tsan_mutex_pre_divert(void *lock, unsigned flags) { __tsan_ignore_thread_end(); }
WEAK void __tsan_mutex_post_divert(void *lock, unsigned flags) { __tsan_ignore_thread_begin(); }

/* An object of a library is its first byte. These are tail calls, so the access is the caller's. */
WEAK void __tsan_external_read(void *object, void *caller, void *tag) { __tsan_read1(object); }
WEAK void __tsan_external_write(void *object, void *caller, void *tag) { __tsan_write1(object); }
WEAK void *__tsan_external_register_tag(const char *type) { return (void *)type; }

/* A fiber takes its past along to whichever thread runs it next. Its handle lies where no memory does. */
static uintptr_t last_fiber = 3L << 46;
static _Thread_local void *current_fiber;

WEAK void *__tsan_create_fiber(unsigned flags) {
  void *fiber = (void *)(last_fiber += 8);
  __tsan_release(fiber);
  return fiber;
}
WEAK void *__tsan_get_current_fiber(void) { return current_fiber ?: (current_fiber = __tsan_create_fiber(0)); }
WEAK void __tsan_switch_to_fiber(void *fiber, unsigned flags) {
  __tsan_release(__tsan_get_current_fiber());
  __tsan_acquire(current_fiber = fiber);
}

WEAK int RunningOnValgrind(void) { return 0; }
WEAK double ValgrindSlowdown(void) { return 10; }
WEAK const char *ThreadSanitizerQuery(const char *query) { return query[0] == 'p' ? "1" : "0"; /* pure_happens_before */ }

__attribute__((used)) static void nothing(void) {}
#define IGNORED(prefix, names) \
  __asm__(".irp name, " names "; .weak " prefix "\\name; .set " prefix "\\name, nothing; .endr");
IGNORED("Annotate", "CondVarSignal, CondVarSignalAll, CondVarWait, EnableRaceDetection, ExpectRace, FlushExpectedRaces,"
                    "FlushState, IgnoreSyncBegin, IgnoreSyncEnd, MemoryIsInitialized, MemoryIsUninitialized,"
                    "MutexIsNotPHB, MutexIsUsedAsCondVar, NewMemory, NoOp, PCQCreate, PCQDestroy, PCQGet, PCQPut,"
                    "PublishMemoryRange, RWLockCreate, RWLockCreateStatic, RWLockDestroy, ThreadName, TraceMemory,"
                    "UnpublishMemoryRange")
IGNORED("WTFAnnotate", "HappensAfter, HappensBefore")
IGNORED("__tsan_", "check_no_mutexes_held, destroy_fiber, external_assign_tag, external_register_header, flush_memory,"
                   "mutex_create, mutex_destroy, set_fiber_name")

#ifdef OUTSIDE_SIMULATOR /* for what `inspector build` links, which must run by itself */
IGNORED("Annotate", "HappensAfter, HappensBefore")
IGNORED("__tsan_", "acquire, release, ignore_thread_begin, ignore_thread_end, read1, write1")
#endif
