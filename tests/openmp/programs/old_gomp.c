/* The entries that GCC before 4.9 called, where the caller runs the primary thread's part and then joins. */
#include <stdbool.h>
#include <stdio.h>

typedef void body(void *);
void GOMP_parallel_start(body *, void *, unsigned);
void GOMP_parallel_loop_static_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_dynamic_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_guided_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_runtime_start(body *, void *, unsigned, long, long, long);
void GOMP_parallel_sections_start(body *, void *, unsigned, unsigned);
void GOMP_parallel_end(void);
bool GOMP_loop_static_next(long *, long *), GOMP_loop_dynamic_next(long *, long *);
bool GOMP_loop_guided_next(long *, long *), GOMP_loop_runtime_next(long *, long *);
unsigned GOMP_sections_next(void);
void GOMP_loop_end_nowait(void), GOMP_sections_end_nowait(void);

static long total;
static void add(long amount) { __atomic_fetch_add(&total, amount, __ATOMIC_RELAXED); }
static void count(void *unused) { add(1); }

static void loop(void *next) {
  for (long i, end; ((bool (*)(long *, long *))next)(&i, &end);)
    for (; i < end; i += 2)
      add(i * i);
  GOMP_loop_end_nowait();
}

static void sections(void *unused) {
  for (unsigned section; (section = GOMP_sections_next());)
    add(1 << section);
  GOMP_sections_end_nowait();
}

#define RUN(start, function, data, ...)                                                            \
  start(function, data, 0, ##__VA_ARGS__), function(data), GOMP_parallel_end(), printf("%ld\n", total)

int main(void) {
  RUN(GOMP_parallel_start, count, 0);
  RUN(GOMP_parallel_loop_static_start, loop, GOMP_loop_static_next, 1, 100, 2, 4);
  RUN(GOMP_parallel_loop_dynamic_start, loop, GOMP_loop_dynamic_next, -9, 100, 2, 3);
  RUN(GOMP_parallel_loop_guided_start, loop, GOMP_loop_guided_next, 0, 999, 2, 1);
  RUN(GOMP_parallel_loop_runtime_start, loop, GOMP_loop_runtime_next, 0, 50, 2);
  RUN(GOMP_parallel_sections_start, sections, 0, 5);
}
