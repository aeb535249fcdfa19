/* The words in which inspector/library_calls says what a call does. The file that WRAPPERS names uses them:
   inspector/races/wrappers.py writes it for the calls that one program makes. */
#define _GNU_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <wchar.h>

#include "device.h"
#include "race_marks.h"

typedef int (*comparison)(const void *, const void *), (*comparison_with)(const void *, const void *, void *);
struct drand48_data;

enum { NAMED_ARGUMENTS = 16 };
static struct { const void *address; const char *name; } named[NAMED_ARGUMENTS];

/* Says what the source calls an argument of the call that follows. */
void __inspector_name(const void *address, uint32_t position, const char *name) {
  named[position % NAMED_ARGUMENTS].address = address;
  named[position % NAMED_ARGUMENTS].name = name;
}

/* The low bits of a name's address are flags. */
#define NAME(text) ({ _Alignas(4) static const char name[sizeof text + 3] = text; name; })

#ifdef __x86_64__
/* For GCC's code, which tells only whether the call that follows depends on the thread. */
#define NAME_ARGUMENTS(symbol, flags)                                                                           \
  __attribute__((used, target("general-regs-only"))) static void name##symbol(struct arguments *given) {        \
    for (int each = 0; each < NAMED_ARGUMENTS; each++) {                                                        \
      named[each].address = each < REGISTER_ARGUMENTS ? given->registers[each] : given->stack[each - REGISTER_ARGUMENTS]; \
      named[each].name = NAME("") + flags;                                                                      \
    }                                                                                                           \
  }                                                                                                             \
  BEFORE_CALL(symbol, name##symbol)
NAME_ARGUMENTS(__inspector_shared_arguments, 0)
NAME_ARGUMENTS(__inspector_own_arguments, THREAD_DEPENDENT)
#endif

static const char *name_of(const void *address) {
  for (int each = 0; each < NAMED_ARGUMENTS; each++)
    if (named[each].address == address) return named[each].name;
  return NAME("") + UNANALYSED;
}

extern const char __ehdr_start[], _etext[];
static int is_constant(const char *address) { return __ehdr_start <= address && address < _etext; }

/* A probe grows by the next access from its place, which must be of its own sort. So each sort has its own byte of
   the call instruction. */
static __attribute__((noinline)) void touch(const char *caller, uint32_t kind, const void *address, size_t size,
                                            const char *name) {
  if (!size || is_constant(address)) return;
  IF_DEVICE(call, (word)address, size, kind, caller, 0);
  if (size <= LONGEST_ACCESS) record_access(address, size << 8 | kind, place(caller - 2 * kind, name));
  else record_bytes(address, size, kind, place(caller - 2 * kind - 1, name));
}

/* The simulated runtime has read or written these bytes, for the call that returns to `caller`. */
__attribute__((used, retain)) void __inspector_runtime_access(void *address, size_t size, int kind, void *caller) {
  if (is_users(caller)) IF_DEVICE(call, (word)address, size, kind, caller, 1);
  if (is_users(caller)) record_bytes(address, size, kind, place(caller, NULL));
}

/* Memory. A null pointer leads to none, and its size is not computed. */

#define TOUCH(kind, address, size) ((address) ? touch(caller, kind, address, size, name_of(address)) : (void)0)
#define reads(address, size) TOUCH(READS, address, size)
#define writes(address, size) TOUCH(WRITES, address, size)
#define allocates(address, size) ((address) ? record(address, ALLOCATE, call_place(caller) | (uint32_t)(size)) : (void)0)
#define atomically(cell, size, kind, order) \
  record_atomic(cell, (order_bits(order) | least(size, 16)) << 8 | (kind), place(caller, NULL))
#define uses_heap() (__inspector_heap_caller = caller)
#define appends(text, size) \
  (reads(text, whole(text) - (size)), touch(caller, WRITES, text + whole(text) - (size), size, name_of(text)))

/* Hidden state, which is named after one of the functions that share it. */

static char strtok_state, drand48_state, getenv_state, setlocale_state;
extern int signgam;
#define STATE(function) NAME("the hidden state of " #function)
#define reads_state(function) touch(caller, READS, &function##_state, 1, STATE(function))
#define changes_state(function) touch(caller, WRITES, &function##_state, 1, STATE(function))
#define returns_state(function, size) (result ? touch(caller, WRITES, result, size, STATE(function)) : (void)0)
#define draws(function) __inspector_draw(place(caller, NAME(#function)))
#define sets_signgam() touch(caller, WRITES, &signgam, sizeof signgam, NAME("signgam"))

/* Lengths, in bytes. */

static size_t least(size_t a, size_t b) { return a < b ? a : b; }
static size_t whole(const char *text) { return strlen(text) + 1; }
static size_t whole_wide(const wchar_t *text) { return (wcslen(text) + 1) * sizeof *text; }
static size_t at_most(const char *text, size_t limit) { return least(strnlen(text, limit) + 1, limit); }
static size_t through(const void *start, const void *found) { return (char *)found - (char *)start + 1; }
static char folded(char c, int ignores_case) { return ignores_case && c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* A comparison stops at the first difference. */
static size_t compared(const char *a, const char *b, size_t limit, int ignores_case) {
  size_t length = 0;
  while (length < limit && a[length] && folded(a[length], ignores_case) == folded(b[length], ignores_case)) length++;
  return least(length + 1, limit);
}

/* A number may stand in a long text, of which other threads own the rest. */
static size_t number_length(const char *text, char **end) {
  if (end) return through(text, *end);
  size_t blanks = strspn(text, " \t\n+-");
  return blanks + strspn(text + blanks, "0123456789") + 1;
}

/* Formats. Their walks give up at a numbered argument, or at a conversion that they do not know. */

#define prints(format, values) walk_printed(caller, format, unread)
#define scans(format, values, count) (reads(format, whole(format)), walk_scanned(caller, format, unread, count))

static size_t read_number(const char **format) {
  size_t number = 0;
  while (**format >= '0' && **format <= '9') number = 10 * number + *(*format)++ - '0';
  return number;
}

/* Passes the length modifier, and gives the size of the integer that it stands for. */
static size_t read_modifier(const char **format) {
  const char *modifier = *format;
  size_t length = strspn(modifier, "hlLqjzt");
  *format += length;
  return !length ? sizeof(int) : *modifier == 'h' ? sizeof(short) / length : sizeof(long);
}

/* The analysis of thread dependence does not follow what is printed, so it may be the thread's own. */
static void read_printed(const void *caller, const char *text, size_t limit) {
  touch(caller, READS, text, at_most(text, least(limit, PTRDIFF_MAX)), NAME("") + THREAD_DEPENDENT);
}

static void walk_printed(const void *caller, const char *format, va_list values) {
  if (!format) return;
  read_printed(caller, format, SIZE_MAX);
  while ((format = strchr(format, '%'))) {
    format += 1 + strspn(format + 1, "-+ #0'");
    size_t precision = SIZE_MAX;
    if (*format == '*') format++, va_arg(values, int);
    read_number(&format);
    if (*format == '.') precision = *++format == '*' ? (format++, va_arg(values, int)) : read_number(&format);
    size_t size = read_modifier(&format);
    char modifier = format[-1], conversion = *format++;
    if (!conversion || !strchr("%mdiouxXbcpaAeEfFgGsn", conversion)) return;
    if (conversion == 's' || conversion == 'n') {
      const char *pointer = va_arg(values, const char *);
      if (conversion == 'n') writes(pointer, size);
      else if (pointer) read_printed(caller, pointer, precision);
    } else if (strchr("aAeEfFgG", conversion)) {
      modifier == 'L' ? (void)va_arg(values, long double) : (void)va_arg(values, double);
    } else if (!strchr("%m", conversion)) {
      va_arg(values, long);
    }
  }
}

/* Only the first `count` conversions were made. */
static void walk_scanned(const void *caller, const char *format, va_list values, int count) {
  while (count >= 0 && (format = strchr(format, '%'))) {
    int is_skipped = *++format == '*';
    format += is_skipped;
    size_t width = read_number(&format);
    int is_allocated = *format == 'm';
    format += is_allocated;
    size_t size = read_modifier(&format);
    char modifier = format[-1], conversion = *format++;
    if (!conversion || !strchr("%diouxXbpaAeEfFgGsc[n", conversion)) return;
    if (conversion == '[' && !(format = strchr(format + (*format == '^') + 1, ']'))) return;
    if (conversion == '%' || is_skipped) continue;
    if (conversion != 'n' && !count--) return;
    char *target = va_arg(values, char *);
    if (is_allocated || conversion == 'p') size = sizeof(void *);
    else if (conversion == 'c') size = width ?: 1;
    else if (conversion == 's' || conversion == '[') size = whole(target);
    else if (modifier == 'L' && strchr("aAeEfFgG", conversion)) size = sizeof(long double);
    writes(target, size);
  }
}

/* C++. LIBCXX says which library's layouts the program has. */

#ifdef __x86_64__
#define AFTER_SMALL_RESULT 0
#define IS_LONG_STRING 1
#else
#define AFTER_SMALL_RESULT 1 /* every structure is returned in memory */
#define IS_LONG_STRING 128
#endif

#define changes_string(string) writes(string, 16)
#define reads_string(string) read_string(caller, (const char **)(string))

static void read_string(const void *caller, const char **string) {
  touch(caller, READS, string, 1, name_of(string));
  if (!LIBCXX || *(char *)string & IS_LONG_STRING)
    touch(caller, READS, string[LIBCXX ? 2 : 0], (size_t)string[1], name_of(string));
}

/* A list's node begins with its links to the next and to the previous one. */
#define relinks_before(node) (writes((void **)(node) + 1, 8), writes(((void **)(node))[1], 8))

#define changes_stream(stream) touch_stream(caller, WRITES, stream)
#define reads_stream(stream) touch_stream(caller, READS, stream)
#define changes_ios(ios) touch_ios(caller, WRITES, ios, name_of(ios))
#define reads_ios(ios) touch_ios(caller, READS, ios, name_of(ios))
#define changes_buffer(buffer) touch_buffer(caller, WRITES, buffer, name_of(buffer))
#define reads_buffer(buffer) touch_buffer(caller, READS, buffer, name_of(buffer))
#define unsynchronises(condition) (is_unsynchronised |= (condition))

#if LIBCXX
#define STANDARD(name) _ZNSt3__1##name##E
enum { IOS_BUFFER = 40, BUFFER_POINTERS = 16 };
#else
#define STANDARD(name) _ZSt##name
enum { IOS_BUFFER = 232, BUFFER_POINTERS = 8 };
#endif
enum { IOS_STATE = 32 };
#define STANDARD_STREAMS                                                                            \
  STANDARD(3cin), STANDARD(4cout), STANDARD(4cerr), STANDARD(4clog), STANDARD(4wcin), STANDARD(5wcout), \
      STANDARD(5wcerr), STANDARD(5wclog)
typedef const char object[];
extern __attribute__((weak)) object STANDARD_STREAMS;
static int is_unsynchronised;

/* The virtual base, whose offset stands before the table of virtual functions. */
static const char *ios_of(const char *stream) { return stream + (*(const long **)stream)[-3]; }

/* Threads may share the standard streams, while those are synchronised with C's. */
static int touch_ios(const void *caller, uint32_t kind, const char *ios, const char *name) {
  const char *standard[] = {STANDARD_STREAMS};
  for (size_t each = 0; !is_unsynchronised && each < sizeof standard / sizeof *standard; each++)
    if (standard[each] && (size_t)(ios - standard[each]) <= 2 * sizeof(void *)) return 0;
  touch(caller, kind, ios + IOS_STATE, sizeof(int), name);
  return 1;
}

static void touch_buffer(const void *caller, uint32_t kind, const char *buffer, const char *name) {
  touch(caller, kind, buffer + BUFFER_POINTERS, 6 * sizeof(void *), name);
}

/* A buffer that lies outside its stream may be one that locks. */
static void touch_stream(const void *caller, uint32_t kind, const char *stream) {
  const char *ios = ios_of(stream), *buffer = *(const char **)(ios + IOS_BUFFER), *name = name_of(stream);
  if (touch_ios(caller, kind, ios, name) && stream < buffer && buffer < ios) touch_buffer(caller, kind, buffer, name);
}

#include "race_arrays.h"

/* Calls without a prototype. Each passes through a thunk, which shows `before` its registers and then jumps on. */

struct thunk {
  void (*callee)(void);
  void (*before)(const void *caller, char **argument, const struct thunk *thunk);
  const char *name;
};

__attribute__((used)) static void enter_thunk(const void *caller, char **argument, const struct thunk *thunk) {
  if (is_users(caller)) thunk->before(caller, argument, thunk);
}

#ifdef __x86_64__
#define LOWEST_ADDRESS (1L << 32)
#define JUMP "jmp "
#define LOAD_THUNK(thunk) "leaq " thunk "(%rip), %r11; "
__asm__(".text; through_thunk: .cfi_startproc; subq $184, %rsp; .cfi_adjust_cfa_offset 184\n"
        ".macro each_register integer, vector\n"
        "  at = 0; .irp register, rdi, rsi, rdx, rcx, r8, r9, rax; \\integer \\register; at = at + 8; .endr\n"
        "  .irp number, 0, 1, 2, 3, 4, 5, 6, 7; \\vector xmm\\number; at = at + 16; .endr\n"
        ".endm\n"
        ".macro save register; movq %\\register, at(%rsp); .endm\n"
        ".macro load register; movq at(%rsp), %\\register; .endm\n"
        ".macro save_vector register; movups %\\register, at(%rsp); .endm\n"
        ".macro load_vector register; movups at(%rsp), %\\register; .endm\n"
        "each_register save, save_vector\n"
        "movq 184(%rsp), %rdi; movq %rsp, %rsi; movq %r11, %rdx; pushq %r11; pushq %r11; .cfi_adjust_cfa_offset 16\n"
        "call enter_thunk; popq %r11; popq %r11; .cfi_adjust_cfa_offset -16\n"
        "each_register load, load_vector\n"
        "addq $184, %rsp; .cfi_adjust_cfa_offset -184; jmp *(%r11); .cfi_endproc");
#else
#define LOWEST_ADDRESS (1L << 24)
#define JUMP "jg "
#define LOAD_THUNK(thunk) "larl %r1, " thunk "; "
__asm__(".text; .balign 2; through_thunk: aghi %r15, -248; stmg %r1, %r6, 160(%r15); stg %r14, 208(%r15)\n"
        "std %f0, 216(%r15); std %f2, 224(%r15); std %f4, 232(%r15); std %f6, 240(%r15)\n"
        "lgr %r2, %r14; la %r3, 168(%r15); lgr %r4, %r1; brasl %r14, enter_thunk\n"
        "ld %f0, 216(%r15); ld %f2, 224(%r15); ld %f4, 232(%r15); ld %f6, 240(%r15)\n"
        "lmg %r1, %r6, 160(%r15); lg %r14, 208(%r15); aghi %r15, 248; lg %r1, 0(%r1); br %r1");
#endif

#define FUNCTION(symbol, code) __asm__(".text; .balign 2; .globl " symbol "; " symbol ": " code);
#define ALIAS(symbol, callee) FUNCTION(symbol, JUMP callee "@PLT")
#define THUNK(number, symbol, before)                                                    \
  void callee_##number(void) __asm__("__real_" symbol);                                  \
  __attribute__((used)) static const struct thunk thunk_##number = {callee_##number, before, symbol}; \
  FUNCTION("__wrap_" symbol, LOAD_THUNK("thunk_" #number) JUMP "through_thunk")

/* Calls that the table lacks, for the coverage. */

enum { MOST_UNLISTED = 256 };
struct { word count; struct { const void *caller; const char *name; } calls[MOST_UNLISTED]; } __inspector_unlisted;

/* Constants and the frames of the running region or task are not. Without a prototype, any address counts. */
static int may_be_shared(const char *value) {
  const struct thread *thread = control.thread;
  word address = (word)value;
  return address >= LOWEST_ADDRESS && address < 1L << 47 && !is_constant(value) &&
         !(thread->stack_floor <= address && address < thread->work_top);
}

static void note_unlisted(const void *caller, char **argument, const struct thunk *thunk) {
  if (!control.thread->id && control.thread->work_top == control.thread->stack_top) return; /* serial code */
  int is_shared = 0;
  for (int each = 0; each < REGISTER_ARGUMENTS - AFTER_SMALL_RESULT; each++) is_shared |= may_be_shared(argument[each]);
  word known = 0;
  while (is_shared && known < __inspector_unlisted.count && __inspector_unlisted.calls[known].caller != caller) known++;
  if (is_shared && known == __inspector_unlisted.count && known < MOST_UNLISTED) {
    __inspector_unlisted.calls[known].caller = caller;
    __inspector_unlisted.calls[__inspector_unlisted.count++].name = thunk->name;
  }
}

#include WRAPPERS
