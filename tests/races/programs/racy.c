/* Lines that end in the same "race:" label must be reported as a pair. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 1000
#ifndef CELLS
#define CELLS 100003
#endif
int x, y, flag, a[N + 1], b[N];

static void neighbouring_iterations(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    a[i] = a[i + 1]; // race: neighbours
}

static void two_close_iterations(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    if (i == 2) x = 1; // race: close_iterations
    if (i == 3) y = x; // race: close_iterations
  }
}

static void sections(void) {
#pragma omp parallel sections
  {
#pragma omp section
    x = 1; // race: sections
#pragma omp section
    x = 2; // race: sections
  }
}

static void singles_without_a_barrier(void) {
#pragma omp parallel
  {
#pragma omp single nowait
    x = 1; // race: singles
#pragma omp single
    y = x; // race: singles
  }
}

static void single_after_a_nowait_loop(void) {
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < N; i++)
      b[i] = i; // race: nowait
#pragma omp single
    y = b[0]; // race: nowait
  }
}

static void dynamic_chunks(void) {
#pragma omp parallel for schedule(dynamic, 10)
  for (int i = 0; i < N; i++) {
    if (i == 5) x = 1; // race: chunks
    if (i == 995) x = 2; // race: chunks
  }
}

static void sibling_tasks(void) {
  int shared = 0;
#pragma omp parallel
#pragma omp single
  {
#pragma omp task depend(in : y) shared(shared)
    shared += 1; // race: siblings
#pragma omp task depend(in : y) shared(shared)
    shared += 2; // race: siblings
  }
}

static void taskwait_misses_a_grandchild(void) {
#pragma omp parallel
#pragma omp single
  {
#pragma omp task
    {
#pragma omp task
      x = 1; // race: grandchild
    }
#pragma omp taskwait
    y = x; // race: grandchild
  }
}

static void dependences_of_cousins(void) {
#pragma omp parallel
#pragma omp single
  for (int i = 0; i < 2; i++) {
#pragma omp task depend(inout : x)
#pragma omp task depend(inout : x)
    x++; // race: cousins
  }
}

static void taskloop(void) {
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(4)
  for (int i = 0; i < N; i++)
    x += i; // race: taskloop
}

static void simd_on_a_local_array(void) {
  int local[64] = {0};
#pragma omp simd
  for (int i = 0; i < 63; i++)
    local[i + 1] = local[i] + 1; // race: simd_local
  y = local[63];
}

static void simd_within_safelen(void) {
#pragma omp simd safelen(4)
  for (int i = 3; i < N; i++)
    a[i] = a[i - 3]; // race: simd_safelen
}

static void simd_without_a_reduction(void) {
  int sum = 0;
#pragma omp simd
  for (int i = 0; i < N; i++)
    sum += b[i]; // race: simd_sum
  y = sum;
}

static void simd_without_private(void) {
  int temporary;
#pragma omp simd
  for (int i = 0; i < N; i++)
    temporary = a[i], b[i] = temporary * temporary; // race: simd_private
}

static void reduction_meets_its_initialisation(void) {
#pragma omp parallel num_threads(2)
  {
#pragma omp masked
    x = 0; // race: reduction
#pragma omp for reduction(+ : x) // race: reduction
    for (int i = 0; i < N; i++) x += i;
  }
}

static void reductions_of_two_teams(void) {
#pragma omp parallel num_threads(2)
#pragma omp parallel for reduction(+ : x) // race: nested_reduction
  for (int i = 0; i < N; i++) x += i;
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(2) reduction(+ : y) // race: league_reduction
  y++;
}

static void critical_across_teams(void) {
#pragma omp teams num_teams(2)
#pragma omp parallel num_threads(1)
#pragma omp critical
  x++; // race: teams
}

static void differently_named_criticals(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
#pragma omp critical(first)
    x = 1; // race: names
  } else {
#pragma omp critical(second)
    x = 2; // race: names
  }
}

static void atomic_beside_plain(void) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num())
    __atomic_fetch_add(&x, 1, __ATOMIC_SEQ_CST); // race: half_atomic
  else
    y = x; // race: half_atomic
}

static void relaxed_flag(void) {
  flag = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    x = 1; // race: relaxed
    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
  } else {
    while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) {}
    y = x; // race: relaxed
  }
}

static void plain_flag(void) {
  flag = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num())
    flag = 1; // race: plain_flag
  else
    while (!flag) {} // race: plain_flag
}

static void dead_store(void) {
  int unused;
#pragma omp parallel num_threads(2) shared(unused)
  unused = 1; // race: dead_store
}

static void one_byte_of_a_copy(char *to, const char *from, size_t size) {
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num())
    memcpy(to, from, size); // race: memcpy
  else
    to[size - 1] = 1; // race: memcpy
}

static void string_functions(char *text) {
  strcpy(text, "some text");
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num())
    y = strlen(text); // race: strings
  else
    strcat(text, "!"); // race: strings
}

static void freed_too_early(void) {
  int *block = calloc(64, sizeof *block);
  flag = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    while (!__atomic_load_n(&flag, __ATOMIC_RELAXED)) {}
    free(block); // race: free
  } else {
    block[9] = 1; // race: free
    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
  }
}

static void used_after_it_was_freed(void) {
  int *block = calloc(64, sizeof *block);
  flag = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    while (!__atomic_load_n(&flag, __ATOMIC_RELAXED)) {}
    y = block[9]; // race: after_free
  } else {
    free(block); // race: after_free
    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
  }
}

static void doacross_that_misses_a_dimension(void) {
  static int grid[8][8];
#pragma omp parallel for ordered(2) num_threads(2) schedule(static, 1)
  for (int i = 1; i < 8; i++)
    for (int j = 1; j < 8; j++) {
#pragma omp ordered depend(sink : i, j - 1)
      grid[i][j] = grid[i - 1][j] + grid[i][j - 1]; // race: doacross
#pragma omp ordered depend(source)
    }
}

static void one_among_many_scattered_writes(void) {
  static double cells[CELLS];
#pragma omp parallel for num_threads(2)
  for (long i = 0; i <= CELLS; i++)
    cells[i * 7919 % CELLS] = 0.5 * i; // race: scattered
}

static void close_iterations_of_other_loops(void) {
  int sum = 0, last;
#pragma omp parallel for reduction(+ : sum) lastprivate(last)
  for (int i = 0; i < N; i++) {
    sum += last = i;
    if (i == 2 || i == 3) x = i; // race: beside_a_reduction
  }
#pragma omp parallel for schedule(guided)
  for (int i = 0; i < N; i++)
    if (i == 2 || i == 3) x = i; // race: guided
#pragma omp parallel for schedule(runtime) ordered
  for (int i = 0; i < N; i++)
    if (i == 2 || i == 3) x = i; // race: runtime
}

static void simd_lanes_that_take_turns(void) {
  int sum = 0;
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 1; i < N; i++) {
    sum += i;
#pragma omp scan inclusive(sum)
    b[i] = sum + b[i - 1] % 2; // race: scan
  }
#pragma omp simd
  for (int i = 1; i < N; i++) {
#pragma omp ordered simd
    sum++;
    b[i] = b[i - 1]; // race: beside_ordered_simd
  }
}

static void single_after_the_primary_thread(void) {
#pragma omp parallel num_threads(4)
  {
    if (omp_get_thread_num() == 0) x = 1; // race: primary
#pragma omp single
    y = x; // race: primary
  }
}

static void teams_of_a_target(void) {
  int count = 0;
#pragma omp target teams distribute map(count)
  for (int i = 0; i < N; i++)
    count++; // race: target_teams
}

static void library_calls(void) {
  unsigned seed = 1;
  char line[8] = "";
#pragma omp parallel num_threads(2)
  rand_r(&seed); // race: rand_r
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num())
    fputs(line, stderr); // race: fputs
  else
    line[0] = 0; // race: fputs
}

int main(void) {
  char to[64], from[64] = "";
  neighbouring_iterations();
  two_close_iterations();
  sections();
  singles_without_a_barrier();
  single_after_a_nowait_loop();
  dynamic_chunks();
  sibling_tasks();
  taskwait_misses_a_grandchild();
  dependences_of_cousins();
  taskloop();
  simd_on_a_local_array();
  simd_within_safelen();
  simd_without_a_reduction();
  simd_without_private();
  reduction_meets_its_initialisation();
  reductions_of_two_teams();
  critical_across_teams();
  differently_named_criticals();
  atomic_beside_plain();
  relaxed_flag();
  plain_flag();
  dead_store();
  one_byte_of_a_copy(to, from, 37);
  string_functions(to);
  freed_too_early();
  used_after_it_was_freed();
  doacross_that_misses_a_dimension();
  one_among_many_scattered_writes();
  close_iterations_of_other_loops();
  simd_lanes_that_take_turns();
  single_after_the_primary_thread();
  teams_of_a_target();
  library_calls();
  puts("done");
}
