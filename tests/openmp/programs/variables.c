/* Prints what the variables have set, or with an argument, the stacks of a worker and of a pthread. */
#define _GNU_SOURCE
#include <omp.h>
#include <pthread.h>
#include <stdio.h>

static void *print_stack_size(void *unused) {
  pthread_attr_t attributes;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstacksize(&attributes, &size);
  printf("%zu\n", size);
  return unused;
}

int main(int count, char **arguments) {
  if (count > 1) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num())
      print_stack_size(0);
    pthread_t thread;
    pthread_create(&thread, 0, print_stack_size, 0);
    return pthread_join(thread, 0);
  }
  omp_sched_t kind;
  int chunk;
  omp_get_schedule(&kind, &chunk);
  printf("OMP_DYNAMIC %d\nOMP_CANCELLATION %d\n", omp_get_dynamic(), omp_get_cancellation());
  printf("OMP_NESTED %d\nOMP_MAX_ACTIVE_LEVELS %d\n", omp_get_max_active_levels() > 1, omp_get_max_active_levels());
  printf("OMP_NUM_THREADS %d\nOMP_THREAD_LIMIT %d\n", omp_get_max_threads(), omp_get_thread_limit());
  printf("OMP_SCHEDULE %d\nOMP_PROC_BIND %d\n", (kind & 7) * 100 + (chunk > 1 ? chunk : 0), omp_get_proc_bind());
}
