/* What s390x code that was compiled against glibc's headers calls, and musl lacks. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FALLBACK __attribute__((weak))
#define FORWARD(type, name, parameters, call) FALLBACK type name parameters { return call; }
#define FORWARD_VARIADIC(name, parameters, call) \
  FALLBACK int name parameters {                 \
    va_list rest;                                \
    va_start(rest, format);                      \
    return call;                                 \
  }

/* _FORTIFY_SOURCE. The sizes go unchecked, as they would in a build without it. */
FORWARD_VARIADIC(__printf_chk, (int level, const char *format, ...), vprintf(format, rest))
FORWARD_VARIADIC(__fprintf_chk, (FILE *file, int level, const char *format, ...), vfprintf(file, format, rest))
FORWARD_VARIADIC(__sprintf_chk, (char *to, int level, size_t room, const char *format, ...), vsprintf(to, format, rest))
FORWARD_VARIADIC(__snprintf_chk, (char *to, size_t size, int level, size_t room, const char *format, ...),
                 vsnprintf(to, size, format, rest))
FORWARD(int, __vfprintf_chk, (FILE *file, int level, const char *format, va_list rest), vfprintf(file, format, rest))
FORWARD(int, __vsnprintf_chk, (char *to, size_t size, int level, size_t room, const char *format, va_list rest),
        vsnprintf(to, size, format, rest))
FORWARD(int, __vprintf_chk, (int level, const char *format, va_list rest), vprintf(format, rest))
FORWARD(int, __vsprintf_chk, (char *to, int level, size_t room, const char *format, va_list rest),
        vsprintf(to, format, rest))
FORWARD(char *, __fgets_chk, (char *to, size_t room, int size, FILE *file), fgets(to, size, file))
FORWARD(size_t, __fread_chk, (void *to, size_t room, size_t size, size_t count, FILE *file),
        fread(to, size, count, file))
FORWARD(void, __longjmp_chk, (jmp_buf place, int value), longjmp(place, value))

/* The names that newer standards and large-file support select. */
FORWARD_VARIADIC(__isoc23_scanf, (const char *format, ...), vscanf(format, rest))
FORWARD_VARIADIC(__isoc23_fscanf, (FILE *file, const char *format, ...), vfscanf(file, format, rest))
FORWARD_VARIADIC(__isoc23_sscanf, (const char *text, const char *format, ...), vsscanf(text, format, rest))
FORWARD(int, __isoc23_vscanf, (const char *format, va_list rest), vscanf(format, rest))
FORWARD(int, __isoc23_vfscanf, (FILE *file, const char *format, va_list rest), vfscanf(file, format, rest))
FORWARD(int, __isoc23_vsscanf, (const char *text, const char *format, va_list rest), vsscanf(text, format, rest))
FORWARD(long, __isoc23_strtol, (const char *text, char **end, int base), strtol(text, end, base))
FORWARD(long, __isoc23_strtoll, (const char *text, char **end, int base), strtol(text, end, base))
FORWARD(unsigned long, __isoc23_strtoul, (const char *text, char **end, int base), strtoul(text, end, base))
FORWARD(unsigned long, __isoc23_strtoull, (const char *text, char **end, int base), strtoul(text, end, base))
FORWARD(FILE *, fopen64, (const char *path, const char *mode), fopen(path, mode))
FORWARD(int, open64, (const char *path, int flags, int mode), open(path, flags, mode))
FORWARD(int, fseeko64, (FILE *file, off_t offset, int from), fseeko(file, offset, from))
FORWARD(off_t, ftello64, (FILE *file), ftello(file))
FORWARD(off_t, lseek64, (int file, off_t offset, int from), lseek(file, offset, from))
FORWARD(int, stat64, (const char *path, struct stat *status), stat(path, status))
FORWARD(int, fstat64, (int file, struct stat *status), fstat(file, status))
FORWARD(void *, mmap64, (void *at, size_t size, int access, int flags, int file, off_t offset),
        mmap(at, size, access, flags, file, offset))
FORWARD(sighandler_t, __sysv_signal, (int number, sighandler_t handler), signal(number, handler))
