/* Deep work that one run gives to the initial thread, or spreads out, and another gives to one worker.
   The first argument picks the case. With a second, the initial thread is late, as it may really be. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define KEEP __attribute__((noinline))
#define IS(name) (!strcmp(which, name))

static const char *which;
static int is_late, is_ready, tickets;

KEEP static int below(int kilobytes, void (*then)(void)) {
  char buffer[1000] = {0};
  __asm__ volatile("" : : "r"(buffer) : "memory");
  if (kilobytes)
    below(kilobytes - 1, then);
  else if (then)
    then();
  return buffer[0];
}

static void work(void) { below(300, 0); }

static void wait_unless(int is_first) {
  if (!is_first)
    usleep(20000);
}

static void initialise(void) {
#pragma omp critical
  if (!is_ready) {
    work();
    is_ready = 1;
  }
}

static void once(void) {
  if (__atomic_exchange_n(&is_ready, 1, __ATOMIC_SEQ_CST) == 0)
    work();
}

static void single(void) {
#pragma omp single
  work();
}

static void inner_team(void) {
#pragma omp parallel num_threads(2)
  {
    wait_unless(omp_get_thread_num() == !is_late);
    if (__atomic_exchange_n(&is_ready, 1, __ATOMIC_SEQ_CST) == 0)
      work();
  }
}

static void meet(void) {
#pragma omp barrier
}

static void flood(void) {
  for (int i = 0; i < (is_late ? 5000 : 200); i++) {
#pragma omp task
    work();
  }
}

KEEP static void chain(int levels) {
  if (levels) {
#pragma omp task
    chain(levels - 1);
#pragma omp taskwait
  }
}

static void pass_time(void) {
  for (int i = 0; i < 50; i++)
    meet();
}

static void one_task(void) {
#pragma omp task
  initialise();
}

static void linger(void) {
#pragma omp task
  usleep(1000);
#pragma omp taskwait
}

int main(int count, char **arguments) {
  which = arguments[1], is_late = count > 2;
  omp_set_max_active_levels(2);
  if (IS("after_many_calls")) {
    for (int i = 0; i < 13000; i++)
      below(1000, 0);
#pragma omp parallel
    if (!omp_get_thread_num())
      work();
    return 0;
  }
#pragma omp parallel
  {
    int number = omp_get_thread_num(), last = omp_get_num_threads() - 1;
    wait_unless(!number == !is_late);
    if (IS("critical"))
      initialise();
    else if (IS("ticket") && __atomic_fetch_add(&tickets, 1, __ATOMIC_RELAXED) == 0)
      work();
    else if (IS("static")) {
#pragma omp for
      for (int i = 0; i < 4; i++)
        if (i == 1)
          work();
    } else if (IS("masked")) {
#pragma omp masked filter(last)
      work();
    } else if (IS("lock_from_below"))
      below(number ? 300 : 0, initialise);
    else if (IS("once_from_below"))
      below(number ? 300 : 0, once);
    else if (IS("single_from_below"))
      below(number ? 300 : 0, single);
    else if (IS("nested") && number == last)
      below(300, inner_team);
    else if (IS("barrier")) {
      if (!number) {
#pragma omp task
        work();
        wait_unless(!is_late);
      } else
        wait_unless(is_late);
      below(number ? 300 : 0, meet);
    } else if (IS("throttled") && number == last)
      below(300, flood);
    else if (IS("chain") && number == last)
      chain(1000);
    else if (IS("task_then_wait")) {
      one_task();
      pass_time();
      below(300, meet);
    } else if (IS("wait_then_task")) {
      below(300, meet);
      pass_time();
      one_task();
    } else if (IS("lock_later")) {
      initialise();
      pass_time();
      below(300, initialise);
    } else if (IS("throttled_later")) {
      below(300, one_task);
      for (int i = 0; i < 200; i++)
        one_task(), meet();
    } else if (IS("untied")) {
      if (number) {
#pragma omp task
        below(300, linger);
      } else {
#pragma omp task untied
        work();
      }
    }
  }
  return IS("failure");
}
