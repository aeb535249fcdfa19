/* Regions, loops and synchronisation. What it prints depends on the team's size, but never on the schedule. */
#include <limits.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
enum { N = 211 };

static unsigned long hash(const int *values, int count) {
  unsigned long sum = 0;
  for (int i = 0; i < count; i++)
    sum = sum * 31 + values[i];
  return sum;
}

/* Every iteration runs once, and the last one gives `last` its value. */
#define LOOP(type, first, condition, step, ...)                                                    \
  do {                                                                                             \
    unsigned long sum = 0, count = 0;                                                              \
    type last = 0;                                                                                 \
    PRAGMA(omp parallel for schedule(__VA_ARGS__) reduction(+ : sum, count) lastprivate(last))     \
    for (type i = first; i condition; i step) {                                                    \
      sum += (unsigned long)i * i;                                                                 \
      count++;                                                                                     \
      last = i;                                                                                    \
    }                                                                                              \
    printf("%s %s: %lu %lu %lu\n", #type, #__VA_ARGS__, count, sum, count ? (unsigned long)last : 0); \
  } while (0)

#define LOOPS(...)                                                                                 \
  LOOP(int, -7, < size, += 3, __VA_ARGS__);                                                        \
  LOOP(unsigned, UINT_MAX - 900, < UINT_MAX - 900 + size, += 2, __VA_ARGS__);                      \
  LOOP(long, LONG_MAX / 2, >= LONG_MAX / 2 - size, --, __VA_ARGS__);                               \
  LOOP(unsigned long long, ULLONG_MAX - 999, < ULLONG_MAX - 999 + size, += 5, __VA_ARGS__)

static void schedules(int size) {
  LOOPS(static);
  LOOPS(static, 4);
  LOOPS(dynamic);
  LOOPS(monotonic : dynamic, 7);
  LOOPS(guided, 2);
  LOOPS(auto);
  omp_set_schedule(omp_sched_dynamic, 3);
  LOOPS(runtime);
}

static void owners(void) {
  int blocks[N], chunks[N], chosen[N], grid[7][9];
  omp_set_schedule(omp_sched_static, 5);
#pragma omp parallel
  {
#pragma omp for schedule(static) nowait
    for (int i = 0; i < N; i++)
      blocks[i] = omp_get_thread_num();
#pragma omp for schedule(static, 3) nowait
    for (int i = 0; i < N; i++)
      chunks[i] = omp_get_thread_num();
#pragma omp for schedule(runtime)
    for (int i = 0; i < N; i++)
      chosen[i] = omp_get_thread_num();
#pragma omp for collapse(2) schedule(static)
    for (int i = 0; i < 7; i++)
      for (int j = 0; j < 9; j++)
        grid[i][j] = omp_get_thread_num();
  }
  printf("owners %lu %lu %lu %lu\n", hash(blocks, N), hash(chunks, N), hash(chosen, N), hash(*grid, 63));
}

#define ORDERED(...)                                                                               \
  do {                                                                                             \
    int order[N], count = 0;                                                                       \
    PRAGMA(omp parallel for ordered schedule(__VA_ARGS__))                                         \
    for (int i = 0; i < N; i++)                                                                    \
      if (i % 5 != 3) {                                                                            \
        PRAGMA(omp ordered)                                                                        \
        order[count++] = i;                                                                        \
      }                                                                                            \
    printf("ordered %s: %lu\n", #__VA_ARGS__, hash(order, count));                                 \
  } while (0)

static void wavefront(void) {
  int cells[20][20] = {{1, 2, 3}};
#pragma omp parallel for ordered(2) schedule(static, 1)
  for (int i = 1; i < 20; i++)
    for (int j = 1; j < 20; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      cells[i][j] = (cells[i - 1][j] * 3 + cells[i][j - 1] + 1) % 1009;
#pragma omp ordered depend(source)
    }
  printf("doacross %lu\n", hash(*cells, 400));
}

static void one_thread_each(void) {
  int ran[3] = {0}, last = 0, singles = 0, masked = -1, agreed = 0;
#pragma omp parallel
  {
#pragma omp sections lastprivate(last)
    {
      ran[0]++, last = 1;
#pragma omp section
      ran[1]++, last = 2;
#pragma omp section
      ran[2]++, last = 3;
    }
    for (int i = 0; i < 10; i++) {
#pragma omp single nowait
#pragma omp atomic
      singles++;
    }
#pragma omp masked filter(2)
    masked = omp_get_thread_num();
    int secret;
#pragma omp single copyprivate(secret)
    secret = 42;
#pragma omp atomic
    agreed += secret == 42;
  }
  printf("sections %lu %d, single %d, masked %d, copyprivate %d\n", hash(ran, 3), last, singles, masked, agreed);
}

static void exclusion(void) {
  long named = 0, unnamed = 0, locked = 0, tried = 0, depths = 0;
  int ready = 0, message = 0, heard = 0;
  omp_lock_t lock, polled;
  omp_nest_lock_t nest;
  omp_init_lock(&lock), omp_init_lock(&polled), omp_init_nest_lock(&nest);
#pragma omp parallel
  {
    for (int i = 0; i < 5; i++) {
#pragma omp critical(name)
      named++;
#pragma omp critical
      unnamed += 2;
      omp_set_lock(&lock), locked++, omp_unset_lock(&lock);
      while (!omp_test_lock(&polled)) {
      }
      tried++, omp_unset_lock(&polled);
      omp_set_nest_lock(&nest), omp_set_nest_lock(&nest);
      depths += omp_test_nest_lock(&nest);
      omp_unset_nest_lock(&nest), omp_unset_nest_lock(&nest), omp_unset_nest_lock(&nest);
    }
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
      message = 17;
#pragma omp flush
#pragma omp atomic write
      ready = 1;
    }
#pragma omp master
    {
      for (int seen = 0; !seen;) {
#pragma omp atomic read
        seen = ready;
#pragma omp flush
      }
      heard = message;
    }
  }
  omp_destroy_lock(&lock), omp_destroy_lock(&polled), omp_destroy_nest_lock(&nest);
  printf("exclusion %ld %ld %ld %ld %ld %d\n", named, unnamed, locked, tried, depths, heard);
}

struct range { int low, high; };
static struct range widen(struct range a, struct range b) {
  return (struct range){a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}
#pragma omp declare reduction(span : struct range : omp_out = widen(omp_out, omp_in))              \
    initializer(omp_priv = {INT_MAX, INT_MIN})

static void reductions(void) {
  int bins[16] = {0}, most = 0, all = 1, seen = 0, prefix[N], running = 0;
  double halves = 0;
  struct range range = {INT_MAX, INT_MIN};
#pragma omp parallel
  {
#pragma omp for reduction(+ : bins[ : 16], halves) reduction(max : most) reduction(&& : all) reduction(span : range)
    for (int i = 0; i < N; i++) {
      bins[i * i % 16]++, halves += i / 2.0, all = all && i < N;
      most = i % 97 > most ? i % 97 : most;
      range = widen(range, (struct range){i - 9, i + 9});
    }
#pragma omp atomic
    seen += most == 96;
  }
#pragma omp parallel for reduction(inscan, + : running)
  for (int i = 0; i < N; i++) {
    running += i;
#pragma omp scan inclusive(running)
    prefix[i] = running;
  }
  printf("reductions %lu %.1f %d %d %d..%d %d %lu\n", hash(bins, 16), halves, most, all, range.low, range.high, seen,
         hash(prefix, N));
}

static int mine = 5;
#pragma omp threadprivate(mine)

static void private_copies(void) {
  int copied = 0, kept = 0;
  mine = 9;
#pragma omp parallel copyin(mine) reduction(+ : copied)
  copied += mine, mine = 100 + omp_get_thread_num();
#pragma omp parallel reduction(+ : kept)
  kept += mine == 100 + omp_get_thread_num();
  printf("threadprivate %d %d %d\n", copied, kept, mine);
}

static void describe(const char *what) {
  printf("%s: %d of %d, level %d, active %d, in parallel %d, outer %d of %d, beyond %d\n", what,
         omp_get_thread_num(), omp_get_num_threads(), omp_get_level(), omp_get_active_level(), omp_in_parallel(),
         omp_get_ancestor_thread_num(1), omp_get_team_size(1), omp_get_team_size(9));
}

static void nesting(int no) {
  describe("outside");
#pragma omp parallel if (no)
  describe("if");
  for (int levels = 1; levels <= 2; levels++) {
    omp_set_max_active_levels(levels);
#pragma omp parallel num_threads(3)
    {
      int outer = omp_get_thread_num();
      omp_set_num_threads(2 + outer);
#pragma omp parallel
      if (outer == 2 && omp_get_thread_num() == omp_get_num_threads() - 1)
        describe("nested");
    }
  }
  for (int size = 5; size < 40; size += 7) {
    int count = 0;
#pragma omp parallel num_threads(size % 6 + 1)
    {
#pragma omp barrier
#pragma omp atomic
      count++;
    }
    printf("hot team of %d, then %d\n", count, omp_get_max_threads());
  }
}

static void devices(void) {
  int squares[N], team_of[N], total = 0, private = 3, on_host = 0;
#pragma omp teams distribute parallel for num_teams(2) reduction(+ : total)
  for (int i = 0; i < N; i++)
    total += i, team_of[i] = omp_get_team_num() + 10 * omp_get_num_teams();
#pragma omp target data map(from : squares)
#pragma omp target teams distribute parallel for firstprivate(private)
  for (int i = 0; i < N; i++)
    squares[i] = i * i + private;
#pragma omp target map(from : on_host) firstprivate(private)
  on_host = omp_is_initial_device(), private++;
  printf("teams %d %lu, target %lu %d %d\n", total, hash(team_of, N), hash(squares, N), on_host, private);
}

static void allocators(void) {
  omp_alloctrait_t traits[] = {{omp_atk_alignment, 256}, {omp_atk_pool_size, 8192}, {omp_atk_fallback, omp_atv_null_fb}};
  omp_allocator_handle_t small = omp_init_allocator(omp_large_cap_mem_space, 3, traits);
  char *fits = omp_alloc(100, small), *too_large = omp_alloc(9000, small);
  memset(fits, 1, 100);
  printf("allocators %d %d\n", (int)((size_t)fits % 256), too_large == 0);
  omp_free(fits, small);
  omp_destroy_allocator(small);
}

int main(int count, char **arguments) {
  schedules(N), schedules(2), schedules(0);
  owners();
  ORDERED(static);
  ORDERED(static, 2);
  ORDERED(dynamic, 3);
  ORDERED(guided);
  wavefront();
  one_thread_each();
  exclusion();
  reductions();
  private_copies();
  nesting(count > 5);
  devices();
  allocators();
}
