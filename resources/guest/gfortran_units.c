/* The host's libgfortran locks a unit with a real mutex from the start of an I/O statement to its end, and the
   user's code runs in between. A guest thread that blocked on that mutex would stop them all, so each waits
   here, in simulated time, until the unit is free. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

enum { SLOTS = 256, INTERNAL_UNIT = -1, WIDE_INTERNAL_UNIT = -2 };

struct statement { int flags, unit; };
static struct slot { struct statement *statement; char *thread; int is_writing; } slots[SLOTS];
static __thread char this_thread;

static struct slot *slot_of(int unit) { return slots + (unsigned)unit % SLOTS; }
static int is_internal(struct statement *statement) { return statement->unit == INTERNAL_UNIT || statement->unit == WIDE_INTERNAL_UNIT; }

/* A function in an I/O list may do I/O of its own, so a thread never waits for itself. */
static struct slot *await_unit(int unit) {
  struct slot *slot = slot_of(unit);
  while (slot->statement && slot->thread != &this_thread)
    sched_yield();
  return slot;
}

static void await_statement(struct statement *statement) { await_unit(statement->unit); }

static void await_named_or_all(int *unit) {
  for (int each = 0; each < SLOTS; each++)
    if (unit ? each == (unsigned)*unit % SLOTS : slots[each].statement != 0)
      await_unit(each);
}

static void hold(struct statement *statement) {
  if (is_internal(statement))
    return;
  struct slot *slot = await_unit(statement->unit);
  if (!slot->statement)
    *slot = (struct slot){statement, &this_thread};
}

static void let_go(struct statement *statement) {
  struct slot *slot = slot_of(statement->unit);
  if (slot->statement == statement)
    slot->statement = 0;
}

/* After an I/O error the library exits with that statement's unit locked, so a flush of all would never end. */
static __thread struct statement *in_library;
static int written_units[SLOTS], written_count;

static void hold_for_writing(struct statement *statement) {
  int known = 0;
  while (known < written_count && written_units[known] != statement->unit) known++;
  if (known == written_count && known < SLOTS && !is_internal(statement)) written_units[written_count++] = statement->unit;
  hold(statement);
  if (slot_of(statement->unit)->statement == statement) slot_of(statement->unit)->is_writing = 1;
}

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) ({ static void (*real)(void *); real ?: (real = dlsym(RTLD_NEXT, "_gfortran_" #name)); })

/* `change` is 1 if the statement goes on after the call, and -1 if the call ends one that did. */
#define STATEMENT(name, action, change)                          \
  EXPORTED void _gfortran_##name(struct statement *statement) {  \
    action(statement);                                           \
    if (change >= 0 && !in_library) in_library = statement;      \
    REAL(name)(statement);                                       \
    if (change <= 0 && in_library == statement) in_library = 0;  \
  }

STATEMENT(st_read, hold, 1)
STATEMENT(st_write, hold_for_writing, 1)
STATEMENT(st_read_done, let_go, -1)
STATEMENT(st_write_done, let_go, -1)
STATEMENT(st_open, await_statement, 0)
STATEMENT(st_close, await_statement, 0)
STATEMENT(st_flush, await_statement, 0)
STATEMENT(st_inquire, await_statement, 0)
STATEMENT(st_rewind, await_statement, 0)
STATEMENT(st_backspace, await_statement, 0)
STATEMENT(st_endfile, await_statement, 0)

/* The flush at the program's exit comes here too. */
EXPORTED void _gfortran_flush_i4(int *unit) {
  if (unit || !in_library) {
    await_named_or_all(unit);
    return REAL(flush_i4)(unit);
  }
  struct slot *own = slot_of(in_library->unit);
  int is_released = own->statement == in_library;
  if (is_released) (own->is_writing ? REAL(st_write_done) : REAL(st_read_done))(in_library), own->statement = 0;
  for (int each = 0; each < written_count; each++)
    if (!slot_of(written_units[each])->statement && (is_released || written_units[each] != in_library->unit))
      REAL(flush_i4)(&written_units[each]);
}

/* For a backtrace the library would take the signals by which the engine tells where a thread crashed. */
EXPORTED void _gfortran_set_options(int count, const int *given) {
  enum { BACKTRACE = 3, MOST = 16 };
  int options[MOST];
  for (int each = 0; each < count && each < MOST; each++) options[each] = each == BACKTRACE ? 0 : given[each];
  ((void (*)(int, int *))dlsym(RTLD_NEXT, "_gfortran_set_options"))(count < MOST ? count : MOST, options);
}
