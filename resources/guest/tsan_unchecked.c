/* ThreadSanitizer's interface for a plain run: the atomics work, and nothing is recorded. */
#include "race_log.h"
#define record(...) ((void)0)
#define record_access(...) ((void)0)
#define record_atomic(...) ((void)0)
#define record_bytes(...) ((void)0)
#define begin_call(...) ((void)0)
#define end_call() ((void)0)
#include "race_tsan.c"

#include <string.h>
void *__tsan_memcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size); }
void *__tsan_memmove(void *to, const void *from, size_t size) { return memmove(to, from, size); }
void *__tsan_memset(void *to, int byte, size_t size) { return memset(to, byte, size); }
