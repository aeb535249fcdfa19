/* C++'s futures, latches, barriers, semaphores and atomic waits sleep on a futex, which would stop every guest
   thread. Here they poll, as a futex may wake for no reason. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <time.h>

int usleep(unsigned), close(int), close_range(unsigned, unsigned, int);

#define REPLACEMENT __attribute__((weak, visibility("hidden")))

enum { SECOND = 1000000000, POLL_MICROSECONDS = 10, LONGEST_POLL = 1000, LAST_ERROR = 4095 };

static int64_t nanoseconds_of(struct timespec time) {
  return (time.tv_sec < INT32_MAX ? time.tv_sec : INT32_MAX) * SECOND + time.tv_nsec;
}

/* All of a guest's clocks read the same. */
static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return nanoseconds_of(time);
}

/* False once the deadline has passed. */
static bool wait_until(const volatile uint32_t *word, uint32_t value, int64_t deadline) {
  for (int pause = POLL_MICROSECONDS; *word == value; pause += pause < LONGEST_POLL) {
    if (now() >= deadline) return false;
    usleep(pause);
  }
  return true;
}

REPLACEMENT long syscall(long number, long first, long second, long third, long fourth, long fifth, long sixth) {
  long result = number, operation = second & FUTEX_CMD_MASK & UINT32_MAX;
  if (number == SYS_close) return close(first);
  if (number == SYS_close_range) return close_range(first, second, third);
  if (number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET)) {
    if (!fourth) return usleep(POLL_MICROSECONDS);
    int64_t deadline = nanoseconds_of(*(struct timespec *)fourth) + (operation == FUTEX_WAIT ? now() : 0);
    result = wait_until((uint32_t *)first, third, deadline) ? 0 : -ETIMEDOUT;
  } else {
    register long r10 __asm__("r10") = fourth, r8 __asm__("r8") = fifth, r9 __asm__("r9") = sixth;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
  }
  if (result >= 0 || result < -LAST_ERROR) return result;
  errno = -result;
  return -1;
}

/* libstdc++ keeps a future's wait in its shared library. */
#define FUTURE_WAIT(name, mangled)                                                                         \
  REPLACEMENT bool name(void *, uint32_t *, uint32_t, bool, long, long) __asm__(                           \
      "_ZNSt28__atomic_futex_unsigned_base" mangled                                                        \
      "EPjjbNSt6chrono8durationIlSt5ratioILl1ELl1EEEENS2_IlS3_ILl1ELl1000000000EEEE");                     \
  bool name(void *self, uint32_t *word, uint32_t value, bool is_timed, long seconds, long nanoseconds) {   \
    if (is_timed) return wait_until(word, value, nanoseconds_of((struct timespec){seconds, nanoseconds})); \
    return !usleep(POLL_MICROSECONDS);                                                                     \
  }
FUTURE_WAIT(future_wait, "19_M_futex_wait_until")
FUTURE_WAIT(steady_future_wait, "26_M_futex_wait_until_steady")
