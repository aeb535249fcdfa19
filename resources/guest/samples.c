/* What the code of inspector/passes/samples.py calls. inspector/races/samples.py reads the samples. */
#include "integer_registers.h"
#include "race_marks.h"

enum { THREADS = 1 << 13, NESTED_VARIABLES = 32 };

struct variable { word name, value; }; /* the name begins with `s` if the value is signed */
struct sample {
  word number, time, address, size;
  unsigned char bytes[SAMPLE_BYTES];
  struct variable variables[SAMPLE_VARIABLES];
};

/* The latest ones overwrite the oldest. */
struct sample __inspector_samples[SAMPLE_CAPACITY];
static uint32_t sample_count;
static word nest_count; /* of the threads that have been in a loop */

/* The OpenMP loops that a thread is in. The stub's stack pointer tells a task's from those of the code below it. */
static struct nest {
  word count;
  struct { struct variable variable; word loop, stub_sp; } entries[NESTED_VARIABLES];
} nests[THREADS];

INLINE struct nest *own_nest(void) { return control.thread->id < THREADS ? &nests[control.thread->id] : NULL; }

INLINE void leave(struct nest *nest, const void *loop) {
  for (word i = 0; nest && i < nest->count; i++)
    if (nest->entries[i].loop == (word)loop) nest->count = i;
}

/* Before each iteration, and after the last. `loop` is the address of its counter. */
void __inspector_leave_iteration(const void *loop) {
  leave(own_nest(), loop);
  record(NULL, SAMPLE, control.start); /* an exception may have left one open */
}

void __inspector_loop_variable(const void *loop, const char *name, word value) {
  struct nest *nest = own_nest();
  if (nest && nest->count < NESTED_VARIABLES)
    nest->entries[nest->count++] = (__typeof__(*nest->entries)){{(word)name, value}, (word)loop, __inspector_stub_sp};
}

/* Gives what __inspector_end_sample needs. */
uint32_t __inspector_begin_sample(void) {
  uint32_t number = sample_count < INT32_MAX ? ++sample_count : 0;
  struct sample *sample = &__inspector_samples[number % SAMPLE_CAPACITY];
  struct nest *nest = own_nest();
  word count = 0;
  sample->number = number, sample->time = control.start, sample->size = 0;
  for (word i = 0; nest && nest->count < NESTED_VARIABLES && i < nest->count && count < SAMPLE_VARIABLES; i++)
    if (nest->entries[i].stub_sp == __inspector_stub_sp) sample->variables[count++] = nest->entries[i].variable;
  if (count < SAMPLE_VARIABLES) sample->variables[count].name = 0;
  __inspector_filter_sample(1);
  record(NULL, SAMPLE, number ? -(int64_t)number : control.start);
  return number;
}

/* No other thread has run since the access, so the memory holds what it read or wrote. */
void __inspector_end_sample(uint32_t number, const volatile unsigned char *address, word size) {
  struct sample *sample = &__inspector_samples[number % SAMPLE_CAPACITY];
  if (size) sample->address = (word)address, sample->size = size;
  for (word i = 0; i < size; i++) sample->bytes[i] = address[i];
  __inspector_filter_sample(-1);
  record(NULL, SAMPLE, control.start);
}

#ifdef __x86_64__
/* For GCC's code. inspector/passes/gcc/samples.py puts these before a mark's call, and around an access. */

#define HOOK(name)                                                 \
  BEFORE_CALL(__inspector_##name, name)                            \
  __attribute__((used)) static void name(struct arguments *given)

HOOK(sample_iteration) {
  const volatile struct mark *mark = given->registers[0];
  const struct marked_loop *loop = given->registers[1];
  const char *name = loop->names;
  __inspector_leave_iteration(loop);
  if (nest_count <= control.thread->id && own_nest()) nest_count = control.thread->id + 1;
  for (word each = 0; *name; each++) {
    __inspector_loop_variable(loop, name, mark->values[each]);
    while (*(const volatile char *)name++) {}
  }
}

HOOK(sample_end) { __inspector_leave_iteration(given->registers[1]); }

HOOK(sample_end_of_team) {
  for (word each = 0; each < nest_count; each++) leave(&nests[each], given->registers[1]);
}

static struct { uint32_t number; const void *address; word size; } open_sample;

HOOK(open_access) {
  open_sample.number = __inspector_begin_sample();
  open_sample.address = given->registers[0], open_sample.size = (word)given->registers[1];
}

HOOK(open_call) { __inspector_begin_sample(); }

PROBE void __inspector_close_sample(void) {
  __inspector_end_sample(open_sample.number, open_sample.address, open_sample.size);
  open_sample.size = 0;
}
#endif

END_OF_INTEGER_REGISTERS
