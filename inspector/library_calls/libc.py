"""The C library. What the simulator serves is not here, and the heap is in resources/guest/race_heap.c."""

from inspector.library_calls.call import LibraryCall, declared

_COPY = "reads(from, n); writes(to, n)"
_COPY_PADDED = "reads(from, at_most(from, n)); writes(to, n)"
_UP_TO_RESULT = "reads(s, result ? through(s, result) : whole(s))"
_UP_TO_PART = "reads(s, result ? result - s + whole(part) - 1 : whole(s))"
_TOKEN = "writes(result, whole(result))"
_NEW_TEXT = "allocates(result, whole(result))"
_NUMBER = "reads(s, number_length(s, end))"


def _compares(length: str) -> str:
    return f"reads(a, {length}); reads(b, {length})"


def _in_each_precision(rows: dict[str, str]) -> dict[str, str]:
    return {
        prototype.replace("REAL", real).replace("#", suffix): effects
        for real, suffix in (("float", "f"), ("double", ""), ("long double", "l"))
        for prototype, effects in rows.items()
    }


_EMITTED = {
    "void *memcpy|memmove(void *to, const void *from, size_t n)": _COPY,
    "void *memset(void *to, int byte, size_t n)": "writes(to, n)",
    "int memcmp|bcmp(const void *a, const void *b, size_t n)": _compares("n"),
    "void *memchr(const void *s, int c, size_t n)": "reads(s, result ? through(s, result) : n)",
    "size_t strlen(const char *s)": "reads(s, result + 1)",
    "size_t wcslen(const wchar_t *s)": "",
}

_STRINGS = {
    "void *mempcpy(void *to, const void *from, size_t n)": _COPY,
    "void bcopy(const void *from, void *to, size_t n)": _COPY,
    "void bzero|explicit_bzero(void *to, size_t n)": "writes(to, n)",
    "void *memccpy(void *to, const void *from, int c, size_t n)": (
        "reads(from, result ? through(to, result) - 1 : n); writes(to, result ? through(to, result) - 1 : n)"
    ),
    "void *memrchr(const void *s, int c, size_t n)": "reads(result ?: s, n - ((result ?: s) - s))",
    "void *memmem(const void *s, size_t n, const void *part, size_t length)": (
        "reads(s, result ? result - s + length : n); reads(part, length)"
    ),
    "size_t strnlen(const char *s, size_t n)": "reads(s, least(result + 1, n))",
    "char *strchr|index|strchrnul(const char *s, int c)": _UP_TO_RESULT,
    "char *strrchr|rindex(const char *s, int c)": "",
    "char *strpbrk(const char *s, const char *set)": _UP_TO_RESULT,
    "char *strstr|strcasestr(const char *s, const char *part)": _UP_TO_PART,
    "size_t strspn|strcspn(const char *s, const char *set)": "reads(s, result + 1)",
    "int strcmp|strcoll(const char *a, const char *b)": _compares("compared(a, b, SIZE_MAX, 0)"),
    "int strncmp(const char *a, const char *b, size_t n)": _compares("compared(a, b, n, 0)"),
    "int strcasecmp(const char *a, const char *b)": _compares("compared(a, b, SIZE_MAX, 1)"),
    "int strncasecmp(const char *a, const char *b, size_t n)": _compares("compared(a, b, n, 1)"),
    "char *strcpy|stpcpy(char *to, const char *from)": "",
    "char *strncpy|stpncpy(char *to, const char *from, size_t n)": _COPY_PADDED,
    "char *strcat(char *to, const char *from)": "appends(to, whole(from))",
    "char *strncat(char *to, const char *from, size_t n)": (
        "reads(from, at_most(from, n)); appends(to, strnlen(from, n) + 1)"
    ),
    "size_t strxfrm(char *to, const char *from, size_t n)": "writes(to, least(result + 1, n))",
    "char *strdup(const char *s)": _NEW_TEXT,
    "char *strndup(const char *s, size_t n)": f"reads(s, at_most(s, n)); {_NEW_TEXT}",
    "char *strtok(char *s, const char *set)": f"reads(s, 1); {_TOKEN}; changes_state(strtok)",
    "char *strtok_r(char *s, const char *set, char **rest)": f"reads(s, 1); {_TOKEN}",
    "char *strsep(char **rest, const char *set)": _TOKEN,
    "wchar_t *wcscpy(wchar_t *to, const wchar_t *from)": "",
    "wchar_t *wmemcpy|wmemmove(wchar_t *to, const wchar_t *from, size_t n)": (
        "reads(from, n * sizeof *to); writes(to, n * sizeof *to)"
    ),
    "wchar_t *wmemset(wchar_t *to, wchar_t c, size_t n)": "writes(to, n * sizeof *to)",
    "int atoi(const char *s)": "reads(s, number_length(s, NULL))",
    "long atol(const char *s)": "reads(s, number_length(s, NULL))",
    "long long atoll(const char *s)": "reads(s, number_length(s, NULL))",
    "double atof(const char *s)": "reads(s, number_length(s, NULL))",
    "float strtof(const char *s, char **end)": _NUMBER,
    "double strtod(const char *s, char **end)": _NUMBER,
    "long double strtold(const char *s, char **end)": _NUMBER,
    "long strtol|strtoimax(const char *s, char **end, int base)": _NUMBER,
    "long long strtoll(const char *s, char **end, int base)": _NUMBER,
    "unsigned long strtoul|strtoumax(const char *s, char **end, int base)": _NUMBER,
    "unsigned long long strtoull(const char *s, char **end, int base)": _NUMBER,
}

# What _FORTIFY_SOURCE calls in their place.
_FORTIFIED = {
    "void *__memcpy_chk|__memmove_chk(void *to, const void *from, size_t n, size_t room)": _COPY,
    "void *__memset_chk(void *to, int byte, size_t n, size_t room)": "writes(to, n)",
    "char *__strcpy_chk|__stpcpy_chk(char *to, const char *from, size_t room)": "",
    "char *__strncpy_chk(char *to, const char *from, size_t n, size_t room)": _COPY_PADDED,
    "char *__strcat_chk(char *to, const char *from, size_t room)": "appends(to, whole(from))",
    "size_t __fread_chk(void *to, size_t room, size_t size, size_t n, FILE *file)": (
        "writes(to, result * size)"
    ),
    "ssize_t __read_chk(int file, void *to, size_t n, size_t room)": "writes(to, result < 0 ? 0 : result)",
    "char *__fgets_chk(char *to, size_t room, int n, FILE *file)": "writes(to, result ? whole(to) : 0)",
}

_PRINTS = "prints(format, values)"
_PRINTS_TO = f"{_PRINTS}; writes(to, result < 0 ? 0 : result + 1)"
_PRINTS_UP_TO = f"{_PRINTS}; writes(to, result < 0 ? 0 : least(result + 1, n))"
_SCANS = "scans(format, values, result)"
_FORMAT = "const char *format, va_list values"
# Each also stands for its variadic form, whose name lacks the `v`.
_FORMATTED = {
    f"int vprintf({_FORMAT})": _PRINTS,
    f"int vfprintf(FILE *file, {_FORMAT})": _PRINTS,
    f"int vdprintf(int file, {_FORMAT})": _PRINTS,
    f"int vsprintf(char *to, {_FORMAT})": _PRINTS_TO,
    f"int vsnprintf(char *to, size_t n, {_FORMAT})": _PRINTS_UP_TO,
    f"int vasprintf(char **to, {_FORMAT})": f"{_PRINTS}; allocates(result < 0 ? NULL : *to, result + 1)",
    f"int __vprintf_chk(int level, {_FORMAT})": _PRINTS,
    f"int __vfprintf_chk(FILE *file, int level, {_FORMAT})": _PRINTS,
    f"int __vsprintf_chk(char *to, int level, size_t room, {_FORMAT})": _PRINTS_TO,
    f"int __vsnprintf_chk(char *to, size_t n, int level, size_t room, {_FORMAT})": _PRINTS_UP_TO,
    f"int vscanf({_FORMAT})": _SCANS,
    f"int vfscanf(FILE *file, {_FORMAT})": _SCANS,
    f"int vsscanf(const char *s, {_FORMAT})": _SCANS,
}

_LINE = "allocates(*line, *room); writes(*line, result < 0 ? 0 : result + 1)"
_FILES = {
    "size_t fread|fread_unlocked(void *to, size_t size, size_t n, FILE *file)": "writes(to, result * size)",
    "size_t fwrite|fwrite_unlocked(const void *from, size_t size, size_t n, FILE *file)": (
        "reads(from, result * size)"
    ),
    "char *fgets(char *to, int n, FILE *file)": "writes(to, result ? whole(to) : 0)",
    "ssize_t getline(char **line, size_t *room, FILE *file)": _LINE,
    "ssize_t getdelim|__getdelim(char **line, size_t *room, int end, FILE *file)": _LINE,
    "int fputs(const char *s, FILE *file)": "",
    "int puts|remove|unlink|rmdir|chdir(const char *s)": "",
    "void perror(const char *s)": "",
    "FILE *fopen(const char *path, const char *mode)": "",
    "int rename(const char *old, const char *new)": "",
    "int access(const char *path, int mode)": "",
    "int mkdir(const char *path, mode_t mode)": "",
    "int mkstemp(char *pattern)": "",
    "int stat|lstat(const char *path, struct stat *status)": "",
    "int fstat(int file, struct stat *status)": "",
    "int fgetpos(FILE *file, fpos_t *position)": "",
    "char *getcwd(char *to, size_t n)": "writes(to, result ? whole(to) : 0)",
    "int gethostname(char *to, size_t n)": "writes(to, result ? 0 : at_most(to, n))",
    "ssize_t read(int file, void *to, size_t n)": "writes(to, result < 0 ? 0 : result)",
    "ssize_t pread(int file, void *to, size_t n, off_t offset)": "writes(to, result < 0 ? 0 : result)",
    "ssize_t write(int file, const void *from, size_t n)": "reads(from, result < 0 ? 0 : result)",
    "ssize_t pwrite(int file, const void *from, size_t n, off_t offset)": (
        "reads(from, result < 0 ? 0 : result)"
    ),
}

_CALENDAR = {
    "struct tm *localtime|gmtime(const time_t *time)": "returns_state(localtime, sizeof *result)",
    "struct tm *localtime_r|gmtime_r(const time_t *time, struct tm *parts)": "",
    "char *asctime(const struct tm *parts)": "returns_state(asctime, whole(result))",
    "char *ctime(const time_t *time)": "returns_state(asctime, whole(result))",
    "char *asctime_r(const struct tm *parts, char *to)": "writes(to, result ? whole(to) : 0)",
    "char *ctime_r(const time_t *time, char *to)": "writes(to, result ? whole(to) : 0)",
    "time_t mktime|timegm(struct tm *parts)": "",
    "size_t strftime(char *to, size_t n, const char *format, const struct tm *parts)": (
        "writes(to, least(result + 1, n))"
    ),
}

_DRAWS = "changes_state(drand48)"
_SEED = "writes(seed, 3 * sizeof *seed)"
_GENERATOR = "writes(generator, 24)"  # musl's headers lack the type
_UTILITIES = {
    "void qsort(void *base, size_t n, size_t size, comparison order)": "writes(base, n > 1 ? n * size : 0)",
    "void qsort_r(void *base, size_t n, size_t size, comparison_with order, void *context)": (
        "writes(base, n > 1 ? n * size : 0)"
    ),
    "int rand()": "draws(rand)",
    "long random()": "draws(random)",
    "int rand_r(unsigned *seed)": "",
    "double drand48()": _DRAWS,
    "long lrand48|mrand48()": _DRAWS,
    "void srand48(long seed)": _DRAWS,
    "double erand48(unsigned short *seed)": _SEED,
    "long nrand48|jrand48(unsigned short *seed)": _SEED,
    "int drand48_r(struct drand48_data *generator, double *number)": _GENERATOR,
    "int lrand48_r|mrand48_r(struct drand48_data *generator, long *number)": _GENERATOR,
    "int srand48_r(long seed, struct drand48_data *generator)": _GENERATOR,
    "char *getenv|secure_getenv(const char *name)": "reads_state(getenv)",
    "int setenv(const char *name, const char *value, int replaces)": "changes_state(getenv)",
    "int unsetenv(const char *name)": "changes_state(getenv)",
    "int putenv(char *setting)": "reads(setting, whole(setting)); changes_state(getenv)",
    "char *setlocale(int category, const char *name)": "if (name) changes_state(setlocale)",
    "char *ecvt|fcvt(double x, int digits, int *point, int *sign)": "returns_state(ecvt, whole(result))",
}

_EMITTED_MATH = _in_each_precision(
    {
        "REAL frexp#(REAL x, int *exponent)": "",
        "REAL modf#(REAL x, REAL *integral)": "",
        "void sincos#(REAL x, REAL *sine, REAL *cosine)": "",
    }
)
_MATH = _in_each_precision(
    {
        "REAL remquo#(REAL x, REAL y, int *quotient)": "",
        "REAL lgamma#_r(REAL x, int *sign)": "",
        "REAL lgamma#|gamma#(REAL x)": "sets_signgam()",
    }
)

# ThreadSanitizer's pass leaves these alone. Clang calls them for what is too wide for the processor.
_WIDE_ATOMICS = {
    "void __atomic_load(size_t n, void *cell, void *to, int order)": (
        "atomically(cell, n, ATOMIC_LOAD, order)"
    ),
    "void __atomic_store(size_t n, void *cell, void *from, int order)": (
        "atomically(cell, n, ATOMIC_STORE, order)"
    ),
    "void __atomic_exchange(size_t n, void *cell, void *from, void *to, int order)": (
        "atomically(cell, n, ATOMIC_UPDATE, order)"
    ),
    "_Bool __atomic_compare_exchange(size_t n, void *cell, void *old, void *new, int order, int failure)": (
        "atomically(cell, n, result ? ATOMIC_UPDATE : ATOMIC_LOAD, result ? order : failure)"
    ),
}

CALLS: dict[str, LibraryCall] = (
    declared(_STRINGS | _FORTIFIED | _FORMATTED | _FILES | _CALENDAR | _UTILITIES | _MATH)
    | declared(_EMITTED | _WIDE_ATOMICS, is_emitted=True)
    | declared(_EMITTED_MATH, is_emitted=True, only_computes=True)
)

PURE_MATH = (
    r"(?:__)?(?:c?a?(?:sin|cos|tan)h?|atan2|c?exp|exp(?:2|10|m1)|c?log|log(?:2|10|1p|b)|ilogb|c?pow|c?sqrt|cbrt"
    r"|hypot|erfc?|tgamma|[jy][01n]|ceil|floor|trunc|l{0,2}(?:round|rint)|roundeven|nearbyint|fmod|remainder"
    r"|f(?:abs|dim|ma|max|min)|copysign|nan|next(?:after|toward)|ldexp|scalbl?n|c(?:abs|arg|imag|real|proj)|conj"
    r"|isnan|isinf|finite|fpclassify|signbit)[flq]?(?:_finite)?"
)
# These touch none of the program's memory, or only what a lock of the library's guards.
WITHOUT_EFFECTS = (
    PURE_MATH,
    r"_ZGV[a-e][NM]\d.*|fe(?:[gs]etround|(?:clear|test|raise|enable|disable)except)|l{0,2}(?:abs|div)",
    r"srand(?:om)?|bsearch|strerror|(?:is|to)w?(?:lower|upper)|__ctype_\w+|__errno_location",
    r"isw?(?:alnum|alpha|blank|cntrl|digit|graph|print|punct|space|xdigit)",
    r"f(?:close|flush|eof|error|ileno|seeko?|tello?|sync)|f?(?:get|put)c|(?:get|put)char|ungetc|rewind|clearerr",
    r"setv?buf|open|close|lseek|isatty|difftime|getp?pid|gettid|getpagesize|sysconf|sched_\w+|syscall",
    r"(?:m|c|re|aligned_)alloc|(?:posix_)?memalign|free|malloc_usable_size|m(?:un)?map|madvise|mprotect",
    r"abort|(?:quick_|at)?exit|raise|signal|_{0,2}(?:sig)?(?:set|long)jmp(?:_chk)?|__assert_fail|dl[a-z]+",
    r"(?:pthread|sem|mtx|cnd|thrd|tss)_\w+|__(?:cyg_profile|atomic|sync|cxa|stack_chk|tls)_\w+|_Unwind_\w+|Annotate\w+",
    r"__[a-z]+(?:[sdtxh][ifc]){1,2}\d?",  # the compiler's arithmetic, such as __muldc3
)
