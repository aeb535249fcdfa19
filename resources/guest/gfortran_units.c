/* The host's libgfortran locks a unit with a real mutex from the start of an I/O statement to its end, and the
   user's code runs in between. A guest thread that blocked on that mutex would stop them all, so each waits
   here, in simulated time, until the unit is free. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

enum { SLOTS = 256, INTERNAL_UNIT = -1, WIDE_INTERNAL_UNIT = -2 };

struct statement { int flags, unit; };
static struct slot { struct statement *statement; char *thread; } slots[SLOTS];
static __thread char this_thread;

/* A function in an I/O list may do I/O of its own, so a thread never waits for itself. */
static struct slot *await_unit(int unit) {
  struct slot *slot = slots + (unsigned)unit % SLOTS;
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
  if (statement->unit == INTERNAL_UNIT || statement->unit == WIDE_INTERNAL_UNIT)
    return;
  struct slot *slot = await_unit(statement->unit);
  if (!slot->statement)
    *slot = (struct slot){statement, &this_thread};
}

static void let_go(struct statement *statement) {
  struct slot *slot = slots + (unsigned)statement->unit % SLOTS;
  if (slot->statement == statement)
    slot->statement = 0;
}

/* Exported, so that the flush at the program's exit comes here too. */
#define BEFORE(name, action)                                                                       \
  __attribute__((visibility("default"))) void _gfortran_##name(void *argument) {                   \
    static void (*real)(void *);                                                                   \
    if (!real)                                                                                     \
      real = dlsym(RTLD_NEXT, "_gfortran_" #name);                                                 \
    action(argument);                                                                              \
    real(argument);                                                                                \
  }

BEFORE(st_read, hold)
BEFORE(st_write, hold)
BEFORE(st_read_done, let_go)
BEFORE(st_write_done, let_go)
BEFORE(st_open, await_statement)
BEFORE(st_close, await_statement)
BEFORE(st_flush, await_statement)
BEFORE(st_inquire, await_statement)
BEFORE(st_rewind, await_statement)
BEFORE(st_backspace, await_statement)
BEFORE(st_endfile, await_statement)
BEFORE(flush_i4, await_named_or_all)
