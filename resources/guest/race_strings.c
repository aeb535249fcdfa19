/* The C library's memory, string and stream functions, as accesses. Our own pass calls __inspector_NAME. Code with
   ThreadSanitizer's probes reaches __wrap_NAME, and so do libraries, whose calls do not count. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "race_log.h"

static struct { const void *address; const char *name; } named[2];

/* Says what the source calls one of the first two arguments of the call that follows. */
void __inspector_name(const void *address, uint32_t position, const char *name) {
  named[position].address = address;
  named[position].name = name;
}

static const char *name_of(const void *address) {
  return address == named[0].address ? named[0].name : address == named[1].address ? named[1].name : NULL;
}

#define READ(address, size) record_bytes(address, size, READS, place(caller, name_of(address)))
#define WRITE_AT(address, offset, size) \
  record_bytes(address + (offset), size, WRITES, place(caller, name_of(address)))
#define WRITE(address, size) WRITE_AT(address, 0, size)
#define FUNCTION(type, name, parameters, arguments, ...)                         \
  type __real_##name parameters;                                                 \
  type __inspector_##name parameters {                                           \
    const void *caller = CALLER;                                                 \
    type result = __real_##name arguments;                                       \
    __VA_ARGS__;                                                                 \
    return result;                                                               \
  }                                                                              \
  type __wrap_##name parameters {                                                \
    if (!__inspector_tsan_started || !is_users(CALLER))                          \
      __attribute__((musttail)) return __real_##name arguments;                  \
    __attribute__((musttail)) return __inspector_##name arguments;               \
  }

/* The simulated runtime has read or written these bytes, for the call that returns to `caller`. */
__attribute__((used, retain)) void __inspector_runtime_access(void *address, size_t size, int kind, void *caller) {
  if (is_users(caller)) record_bytes(address, size, kind, place(caller, NULL));
}

size_t __real_strlen(const char *), __real_strnlen(const char *, size_t);

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static size_t whole(const char *text) { return __real_strlen(text) + 1; }
static size_t at_most(const char *text, size_t limit) { return least(__real_strnlen(text, limit) + 1, limit); }
static size_t through(const void *start, const void *found) { return (char *)found - (char *)start + 1; }

/* A comparison stops at the first difference. */
static size_t compared(const char *a, const char *b, size_t limit) {
  size_t length = 0;
  while (length < limit && a[length] && a[length] == b[length]) length++;
  return least(length + 1, limit);
}

static size_t compared_ignoring_case(const char *a, const char *b, size_t limit) {
  size_t length = 0;
  while (length < limit && a[length] && tolower((unsigned char)a[length]) == tolower((unsigned char)b[length]))
    length++;
  return least(length + 1, limit);
}

#define COPY(name) \
  FUNCTION(void *, name, (void *to, const void *from, size_t n), (to, from, n), READ(from, n); WRITE(to, n))
#define COMPARE(name) \
  FUNCTION(int, name, (const void *a, const void *b, size_t n), (a, b, n), READ(a, n); READ(b, n))
#define COPY_STRING(name)                                          \
  FUNCTION(char *, name, (char *to, const char *from), (to, from), \
           READ(from, whole(from)); WRITE(to, whole(from)))

COPY(memcpy) COPY(memmove) COMPARE(memcmp) COMPARE(bcmp) COPY_STRING(strcpy) COPY_STRING(stpcpy)
FUNCTION(void *, memset, (void *to, int byte, size_t n), (to, byte, n), WRITE(to, n))
FUNCTION(void *, memchr, (const void *s, int c, size_t n), (s, c, n), READ(s, result ? through(s, result) : n))
FUNCTION(size_t, strlen, (const char *s), (s), READ(s, result + 1))
FUNCTION(size_t, strnlen, (const char *s, size_t n), (s, n), READ(s, least(result + 1, n)))
FUNCTION(char *, strchr, (const char *s, int c), (s, c), READ(s, result ? through(s, result) : whole(s)))
FUNCTION(char *, strrchr, (const char *s, int c), (s, c), READ(s, whole(s)))
FUNCTION(char *, strstr, (const char *s, const char *part), (s, part),
         READ(s, result ? result - s + whole(part) - 1 : whole(s)); READ(part, whole(part)))
FUNCTION(int, strcmp, (const char *a, const char *b), (a, b),
         size_t n = compared(a, b, SIZE_MAX); READ(a, n); READ(b, n))
FUNCTION(int, strncmp, (const char *a, const char *b, size_t limit), (a, b, limit),
         size_t n = compared(a, b, limit); READ(a, n); READ(b, n))
FUNCTION(char *, strncpy, (char *to, const char *from, size_t n), (to, from, n),
         READ(from, at_most(from, n)); WRITE(to, n))
FUNCTION(char *, strcat, (char *to, const char *from), (to, from),
         size_t n = whole(from), all = whole(to); READ(from, n); READ(to, all - n); WRITE_AT(to, all - n, n))
FUNCTION(char *, strncat, (char *to, const char *from, size_t limit), (to, from, limit),
         size_t n = __real_strnlen(from, limit) + 1, all = whole(to);
         READ(from, least(n, limit)); READ(to, all - n); WRITE_AT(to, all - n, n))
FUNCTION(char *, strdup, (const char *s), (s), READ(s, whole(s)); if (result) record(result, ALLOCATE, whole(s)))
FUNCTION(char *, strndup, (const char *s, size_t n), (s, n),
         READ(s, at_most(s, n)); if (result) record(result, ALLOCATE, whole(result)))
FUNCTION(int, strcasecmp, (const char *a, const char *b), (a, b),
         size_t n = compared_ignoring_case(a, b, SIZE_MAX); READ(a, n); READ(b, n))
FUNCTION(int, strncasecmp, (const char *a, const char *b, size_t limit), (a, b, limit),
         size_t n = compared_ignoring_case(a, b, limit); READ(a, n); READ(b, n))
#define SPAN(name) \
  FUNCTION(size_t, name, (const char *s, const char *set), (s, set), READ(s, result + 1); READ(set, whole(set)))
SPAN(strspn) SPAN(strcspn)
FUNCTION(char *, strpbrk, (const char *s, const char *set), (s, set),
         READ(s, result ? through(s, result) : whole(s)); READ(set, whole(set)))

/* A stream has a lock of its own, so only the caller's buffer counts. */
FUNCTION(size_t, fread, (void *to, size_t size, size_t n, FILE *file), (to, size, n, file), WRITE(to, result * size))
FUNCTION(size_t, fwrite, (const void *from, size_t size, size_t n, FILE *file), (from, size, n, file),
         READ(from, result * size))
FUNCTION(char *, fgets, (char *to, int n, FILE *file), (to, n, file), if (result) WRITE(to, whole(to)))
FUNCTION(int, fputs, (const char *s, FILE *file), (s, file), READ(s, whole(s)))
FUNCTION(int, puts, (const char *s), (s), READ(s, whole(s)))
FUNCTION(int, rand_r, (unsigned *seed), (seed), WRITE(seed, sizeof *seed))

#define PRINT(name, parameters, call, limit)                                        \
  INLINE int checked_##name(const void *caller, int result, char *to, size_t n) {   \
    if (caller && result >= 0) WRITE(to, least(result + 1, n));                     \
    return result;                                                                  \
  }                                                                                 \
  PRINT_AS(__inspector_##name, name, parameters, call, limit, CALLER)               \
  PRINT_AS(__wrap_##name, name, parameters, call, limit,                            \
           __inspector_tsan_started && is_users(CALLER) ? CALLER : NULL)
#define PRINT_AS(symbol, name, parameters, call, limit, caller) \
  int symbol parameters {                                       \
    va_list values;                                             \
    va_start(values, format);                                   \
    int result = call;                                          \
    va_end(values);                                             \
    return checked_##name(caller, result, to, limit);           \
  }
PRINT(sprintf, (char *to, const char *format, ...), vsprintf(to, format, values), SIZE_MAX)
PRINT(snprintf, (char *to, size_t n, const char *format, ...), vsnprintf(to, n, format, values), n)

void *__tsan_memcpy(void *, const void *, size_t) __attribute__((alias("__inspector_memcpy")));
void *__tsan_memmove(void *, const void *, size_t) __attribute__((alias("__inspector_memmove")));
void *__tsan_memset(void *, int, size_t) __attribute__((alias("__inspector_memset")));
