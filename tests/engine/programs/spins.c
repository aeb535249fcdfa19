/* Two threads wait in the way that argv[1] names. With a second argument, nobody sets their flag. */
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int flag;
static volatile unsigned work;

static int read_under_lock(void) {
  int seen;
#pragma omp critical
  seen = flag;
  return seen;
}

__attribute__((noinline)) static int any_of(const volatile int *flags, int count) {
  int seen = 0;
  for (int i = 0; i < count; i++) seen |= flags[i];
  return seen;
}

static void wait_for_flag(const char *how) {
#define WHEN(name) if (!strcmp(how, name))
  WHEN("plain") while (!flag) {} // plain
  WHEN("flush") while (!flag) { _Pragma("omp flush") } // flush
  WHEN("yield") while (!flag) sched_yield(); // yield
  WHEN("sleep") while (!flag) usleep(100); // sleep
  static int others[20];
  int count = strlen(how) * 3;
  WHEN("nested") while (!flag && !any_of(others, count)) {}
  WHEN("critical") while (!read_under_lock()) {}
}

#ifdef __x86_64__
#define COUNT_IN(cell) \
  __asm__ volatile("0: incl %0; cmpl $30000000, %0; jb 0b" : "+m"(cell) : : "cc")
#else
#define COUNT_IN(cell) while (++cell < 30000000)
#endif

/* These only look like spins: their registers never change. */
static void make_hidden_progress(const char *how) {
  struct { char below[9000]; unsigned count; char above[9000]; } frame = {0};
  unsigned *cell = calloc(1, sizeof *cell);
  WHEN("global") COUNT_IN(work);
  WHEN("heap") COUNT_IN(*cell);
  WHEN("stack") COUNT_IN(frame.count);
  if (frame.count) __asm__ volatile("" : : "r"(&frame) : "memory");
  WHEN("clock") while (omp_get_wtime() < 0.01) {}
  WHEN("float") for (double x = 0; x < 3e7; x += 1) __asm__ volatile("");
  WHEN("regions") for (int i = 0; i < 20000; i++) { _Pragma("omp parallel num_threads(3)") flag = 0; }
}

int main(int count, char **arguments) {
  make_hidden_progress(arguments[1]);
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() < 2)
    wait_for_flag(arguments[1]);
  else if (count < 3) {
    for (int i = 0; i < 3000000; i++) work++;
    flag = 1;
  }
  puts("done");
}
