/* Races that many threads, tasks or iterations stand in front of. */
#include <omp.h>
#include <stdio.h>

int read_by_tasks, read_by_threads, seen[512];

static void one_of_many_readers_lacks_its_dependence(void) {
#pragma omp parallel
#pragma omp single
  {
    for (int i = 0; i < 100; i++) {
#pragma omp task depend(in : read_by_tasks)
      seen[i] = read_by_tasks;
      if (i == 0) {
#pragma omp task
        seen[100] = read_by_tasks; // race: readers
      }
    }
#pragma omp task depend(out : read_by_tasks)
    read_by_tasks = 1; // race: readers
  }
}

static void all_threads_but_one_are_awaited(void) {
  int arrived = 0;
#pragma omp parallel num_threads(300)
  {
    int id = omp_get_thread_num(), count = 0;
    seen[id] = read_by_threads; // race: threads
    if (id != 7) {
#pragma omp atomic capture acq_rel
      count = ++arrived;
    }
    if (count == 299) read_by_threads = 1; // race: threads
  }
}

static void a_late_pair_of_iterations(void) {
  static int values[100000];
#pragma omp parallel for
  for (int i = 0; i < 100000; i++) values[i - (i == 99998)] = i; // race: iterations
}

static void a_late_pair_of_chunks(void) {
  static int values[600000];
#pragma omp parallel for schedule(dynamic) num_threads(2)
  for (int i = 0; i < 600000; i++) {
    values[i] = i; // race: chunks
    if (i == 599998) values[i - 2] = values[i - 4] = 0; // race: chunks
  }
}

int main(void) {
  one_of_many_readers_lacks_its_dependence();
  all_threads_but_one_are_awaited();
  a_late_pair_of_iterations();
  a_late_pair_of_chunks();
  puts("done");
}
