/* The runtime's own reads and writes of the program's memory. */
#include <omp.h>
#include <stdio.h>
#include <sys/time.h>

#ifndef __clang__ /* GCC declares these from version 13 or 15 */
int omp_target_memcpy_async(void *, const void *, size_t, size_t, size_t, int, int, int, omp_depend_t *);
void *omp_target_memset(void *, int, size_t, int);
void *omp_target_memset_async(void *, int, size_t, int, int, omp_depend_t *);
#endif

#define TWO_THREADS _Pragma("omp parallel num_threads(2)")

int from[4][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}}, to[4][4], seen, host;

static void copies(void) {
  TWO_THREADS
  omp_target_memcpy(to, from, sizeof to, 0, 0, host, host); // race: target
  TWO_THREADS
  if (omp_get_thread_num())
    omp_target_memcpy(to, from, 8, 0, 4, host, host); // race: source
  else
    from[0][2] = 3; // race: source
  TWO_THREADS
  omp_target_memcpy(to, from, 16, 16 * omp_get_thread_num(), 0, host, host);
  TWO_THREADS
  omp_target_memset(to, 0, 4, host); // race: memset
  TWO_THREADS {
    size_t volume[] = {4, 2}, shape[] = {4, 4}, apart[] = {0, 2 * omp_get_thread_num()};
    size_t overlapping[] = {0, omp_get_thread_num()};
    omp_target_memcpy_rect(to, from, 4, 2, volume, apart, apart, shape, shape, host, host);
#pragma omp barrier
    omp_target_memcpy_rect(to, from, 4, 2, volume, overlapping, apart, shape, shape, host, host); // race: rect
  }
}

static void copies_as_tasks(void) {
  omp_depend_t objects[2];
#pragma omp depobj(objects[0]) depend(in : from)
#pragma omp depobj(objects[1]) depend(out : to)
  TWO_THREADS
#pragma omp single
  {
#pragma omp task depend(out : from)
    from[3][3] = 77;
    omp_target_memcpy_async(to, from, sizeof to, 0, 0, host, host, 2, objects);
#pragma omp task depend(in : to)
    printf("copied %d\n", to[3][3]);
    omp_target_memset_async(to, 1, sizeof to, host, 1, objects + 1);
#pragma omp taskwait
    printf("filled %x\n", to[3][3]);
    omp_target_memcpy_async(to, from, sizeof to, 0, 0, host, host, 0, NULL); // race: async
    seen = to[0][0];                                                         // race: async
  }
}

static void results(void) {
  omp_sched_t kind;
  char text[32];
  struct timeval now;
  TWO_THREADS {
    int chunk;
    char own[32];
    omp_get_schedule(&kind, &chunk);               // race: schedule
    omp_capture_affinity(text, sizeof text, "%n"); // race: affinity
    omp_capture_affinity(own, sizeof own, "%n");
    gettimeofday(&now, NULL); // race: clock
  }
}

static void blocks(void) {
  int *freed = omp_calloc(4, 4, omp_default_mem_alloc), *moved = omp_calloc(4, 4, omp_default_mem_alloc);
  TWO_THREADS
  if (omp_get_thread_num()) {
    omp_realloc(moved, 64, omp_default_mem_alloc, omp_default_mem_alloc); // race: realloc
    omp_free(freed, omp_default_mem_alloc);                               // race: free
  } else {
    seen = *moved; // race: realloc
    seen = *freed; // race: free
  }
  TWO_THREADS
  for (int round = 0; round < 20; round++) {
    int *own = omp_alloc(4, omp_default_mem_alloc);
    *own = round;
    omp_free(own, omp_default_mem_alloc);
  }
}

#if defined(__clang__) || __GNUC__ >= 13
#define TASKWAIT_NOWAIT _Pragma("omp taskwait depend(in : first) depend(out : second) nowait")
#else
#define TASKWAIT_NOWAIT GOMP_taskwait_depend_nowait((void *[]){(void *)2, (void *)1, &second, &first});
void GOMP_taskwait_depend_nowait(void **);
#endif

static void taskwait_without_waiting(void) {
  static int first, second, ordered;
  TWO_THREADS
#pragma omp single
  {
#pragma omp task depend(out : first)
    {
      first = 1; // race: nowait
      ordered = 5;
    }
    TASKWAIT_NOWAIT
#pragma omp task depend(in : second)
    printf("ordered %d\n", ordered);
    seen = first; // race: nowait
  }
}

int main(void) {
  host = omp_get_initial_device();
  copies();
  copies_as_tasks();
  results();
  blocks();
  taskwait_without_waiting();
  puts("done");
}
