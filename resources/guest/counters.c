/* Counts the targets of indirect calls, on the stack of the thread that makes them, as BOLT's runtime does. */
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define BUCKETS 4 /* for each call site; the pass reserves as many cells */
#define MOST_TARGETS (1 << 18)
#define MESSAGE_BYTES 32768

#ifdef INLINE_DIAGNOSTICS
#define DIAGNOSTIC __attribute__((always_inline)) inline
#else
#define DIAGNOSTIC __attribute__((noinline))
#endif

struct Target {
  uint64_t address;
  uint64_t count;
  struct Target *next;
};

static struct Target pool[MOST_TARGETS];
static uint64_t pool_used;

static char *append(char *end, const char *text) {
  while (*text)
    *end++ = *text++;
  return end;
}

/* Inlined, this buffer becomes part of the caller's frame, whether or not anything fails. */
static DIAGNOSTIC void report_failure(const char *cause) {
  char message[MESSAGE_BYTES];
  char *end = append(append(append(message, "counter runtime: "), cause), "\n");
  (void)!write(STDERR_FILENO, message, (size_t)(end - message));
  abort();
}

static __attribute__((noinline)) struct Target *find_or_add_target(struct Target **link, uint64_t address) {
  struct Target *added = NULL;
  for (;;) {
    struct Target *target = __atomic_load_n(link, __ATOMIC_ACQUIRE);
    if (target && target->address == address)
      return target;
    if (target) {
      link = &target->next;
      continue;
    }
    if (!added) {
      uint64_t index = __atomic_fetch_add(&pool_used, 1, __ATOMIC_RELAXED);
      if (__builtin_expect(index >= MOST_TARGETS, 0))
        report_failure("too many targets of indirect calls");
      added = &pool[index];
      added->address = address;
    }
    /* A thread that loses this race looks again, so no call goes uncounted. */
    if (__atomic_compare_exchange_n(link, &target, added, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
      return added;
  }
}

void __counters_indirect_call(struct Target **buckets, void *callee) {
  uint64_t address = (uintptr_t)callee;
  struct Target *target = find_or_add_target(&buckets[(address >> 4) % BUCKETS], address);
  __atomic_fetch_add(&target->count, 1, __ATOMIC_RELAXED);
}
