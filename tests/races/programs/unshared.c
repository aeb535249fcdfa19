/* Memory that only looks shared: it is reused, or is a thread's own, or lies next door. Nothing here races. */
#include <errno.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 300
#define MOST_THREADS 256
int results[N], per_thread[MOST_THREADS], counted, *kept;
#pragma omp threadprivate(counted, kept)

__attribute__((noinline)) static int use(int *scratch, int value) {
  for (int i = 0; i < 16; i++) scratch[i] = value + i;
  return scratch[value % 16];
}

__attribute__((noinline)) static int element(const int *table, int i) { return table[i]; }

static int fibonacci(int n) {
  int first, second, scratch[16];
  if (n < 2) return use(scratch, n);
#pragma omp task shared(first)
  first = fibonacci(n - 1);
#pragma omp task shared(second)
  second = fibonacci(n - 2);
  use(scratch, n);
#pragma omp taskwait
  return first + second;
}

static void reused_memory(void) {
#pragma omp parallel
#pragma omp single
  {
    fibonacci(9);
    for (int i = 0; i < N; i++) {
      int copied[16] = {i};
#pragma omp task firstprivate(copied)
      {
        int *block = realloc(malloc(8), 64);
        char *text = strdup("text");
        text[0] = 'n';
        results[i] = use(block, i) + use(copied, i);
        free(block);
        free(text);
      }
    }
  }
}

static void thread_local_data(void) {
#pragma omp parallel copyin(counted)
  kept = malloc(64);
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) counted += use(kept, i), errno = 0;
#pragma omp single
    for (int i = 0; i < N; i++) {
#pragma omp task
      counted += use(kept, i);
    }
  }
}

static void memory_kept_for_each_thread(void) {
#pragma omp parallel
  {
    int on_stack[16], *on_heap = malloc(64);
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) results[i] = use(on_stack, i) + use(on_heap, i);
    free(on_heap);
  }
#pragma omp parallel
  {
    int *mine = &per_thread[omp_get_thread_num()];
#pragma omp for nowait
    for (int i = 0; i < N; i++) *mine += i;
#pragma omp single nowait
    for (int i = 0; i < N; i++) {
#pragma omp task
      per_thread[omp_get_thread_num()]++;
    }
  }
#pragma omp teams distribute
  for (int i = 0; i < N; i++) per_thread[omp_get_team_num()]++;
  int next = 0;
#pragma omp parallel
  {
    int drawn;
#pragma omp atomic capture
    drawn = next++;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) per_thread[drawn]++;
  }
}

static void memory_found_by_earlier_iterations(void) {
#pragma omp parallel
  {
    int best = -1;
#pragma omp for nowait
    for (int i = 0; i < N; i++) {
      results[i] = i % 7;
      if (best < 0 || results[i] > results[best]) best = i;
    }
    if (best >= 0) results[best] = 0;
  }
#pragma omp parallel
  {
    struct { int count, items[N]; } mine = {0};
#pragma omp for schedule(dynamic) nowait
    for (int i = 0; i < N; i++) results[i] = i, mine.items[mine.count++] = i;
    for (int i = 0; i < mine.count; i++) results[mine.items[i]]++;
  }
#pragma omp parallel
  {
    int chosen = 0;
#pragma omp single nowait
    results[0] = chosen = 1;
    if (chosen) results[0]++;
  }
}

struct context { int id; double best; };
static int own_number(void) { return omp_get_thread_num(); }
static void count_in(struct context *context) { per_thread[context->id]++; }

static void ways_to_depend_on_the_thread(void) {
  static int progress, owners[N], slots;
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (omp_get_thread_num() == 0) progress++;
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    owners[i] = omp_get_thread_num();
    per_thread[owners[i]]++;
  }
#pragma omp parallel for
  for (int i = 0; i < N; i++) per_thread[own_number()]++;
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    int id = omp_get_thread_num(), place = 0;
    while (place < id) place++;
    per_thread[place]++;
  }
#pragma omp parallel
  {
    struct context on_stack = {omp_get_thread_num()};
#pragma omp for
    for (int i = 0; i < N; i++) count_in(&on_stack);
  }
#pragma omp parallel
  {
    struct context *on_heap = malloc(sizeof *on_heap);
    on_heap->id = omp_get_thread_num();
#pragma omp for
    for (int i = 0; i < N; i++) count_in(on_heap);
    free(on_heap);
  }
#pragma omp parallel
  {
    int slot = -1;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < N; i++) {
      if (slot < 0) {
#pragma omp atomic capture
        slot = slots++;
      }
      per_thread[slot]++;
    }
  }
#pragma omp parallel
  {
    double first = -1;
#pragma omp for
    for (int i = 0; i < N; i++) {
      if (first < 0) first = i;
      results[(int)first]++;
    }
  }
}

static void collect(int *items, int *count) {
#pragma omp for schedule(dynamic) nowait
  for (int i = 0; i < N; i++) results[i] = i, items[(*count)++] = i;
}

static void memory_found_by_an_orphaned_loop(void) {
#pragma omp parallel
  {
    int items[N], count = 0;
    collect(items, &count);
    for (int i = 0; i < count; i++) results[items[i]]++;
  }
}

struct row { int cells[16]; };
static int use_copy(struct row copy, int value) { return use(copy.cells, value); }

static void arguments_of_each_lane(void) {
  struct row row = {0};
#pragma omp simd
  for (int i = 0; i < N; i++) results[i] = use_copy(row, i);
}

static int sum_of_multiples(int value) {
  int multiples[16], sum = use(multiples, value);
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < 4; i++) sum += multiples[i];
  return sum;
}

static void lanes_that_are_not_this_loops(void) {
#pragma omp simd
  for (int i = 0; i < N; i++) results[i] = sum_of_multiples(i);
  int sum = 0;
#pragma clang loop vectorize(assume_safety)
  for (int i = 0; i < N; i++) sum += results[i];
  results[0] = sum;
}

static void private_variable_lent_to_a_task(void) {
#pragma omp parallel
  {
    int lent[16];
    use(lent, 1);
#pragma omp single
#pragma omp task shared(lent)
    results[0] = lent[3];
  }
}

static void neighbouring_bytes(void) {
  static char bytes[N], pieces[N][3];
  static struct __attribute__((packed)) { char tag; int value; } packed[N];
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < N; i++) {
    bytes[i] = packed[i].value = i;
    packed[N - 1 - i].tag = 1;
    memset(pieces[i], 0, 3);
    snprintf(pieces[i], 3, "%d", i);
  }
}

static void access_that_never_happens(int wanted) {
  static int value, copies[2];
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) value = 1;
  else
    for (int i = 0; i < N; i++)
      if (wanted) copies[i & 1] += value;
}

static void copies_that_the_optimiser_could_share(void) {
  int table[64] = {1, 2, 3};
#pragma omp teams firstprivate(table)
#pragma omp distribute parallel for
  for (int i = 0; i < N; i++) results[i] = table[i % 64];
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    int constants[64] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23};
    results[i] = element(constants, i % 64);
  }
}

static void memory_from_an_openmp_allocator(void) {
#pragma omp parallel
  {
    int *scratch = omp_alloc(64, omp_default_mem_alloc);
#pragma omp for
    for (int i = 0; i < N; i++) results[i] = use(scratch, i);
    omp_free(scratch, omp_default_mem_alloc);
  }
}

static void variables_of_each_team(void) {
#pragma omp target teams distribute thread_limit(2)
  for (int i = 0; i < 8; i++) {
    int row[2];
#pragma omp parallel for
    for (int k = 0; k < 2; k++) row[k] = i;
    results[i] = row[0] + row[1];
  }
}

int main(int count, char **arguments) {
  reused_memory();
  thread_local_data();
  memory_kept_for_each_thread();
  memory_found_by_earlier_iterations();
  ways_to_depend_on_the_thread();
  memory_found_by_an_orphaned_loop();
  arguments_of_each_lane();
  lanes_that_are_not_this_loops();
  private_variable_lent_to_a_task();
  neighbouring_bytes();
  copies_that_the_optimiser_could_share();
  access_that_never_happens(count > 1);
  memory_from_an_openmp_allocator();
  variables_of_each_team();
  puts("done");
}
