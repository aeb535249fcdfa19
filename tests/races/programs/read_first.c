/* Each array is alone in its pages, and is only read until one late write. */
#include <omp.h>
#include <pthread.h>
#include <stdio.h>

#define ALONE __attribute__((aligned(1 << 16)))
enum { N = 1 << 14 };
int ALONE gathered[N], ALONE iterations[N], ALONE own_iteration[N], ALONE chunks[N], ALONE own_chunk[N];
int ALONE lanes[N], ALONE own_lane[N], ALONE outlived[N], ALONE halves[N], ALONE settled[N];
char ALONE bytes[4 * N];

__attribute__((noinline)) int get(int index) { return halves[index]; } // race: halves
__attribute__((noinline)) int first_half(int index) { return get(index); }
__attribute__((noinline)) int second_half(int index) { return get(index); }

void *outlive(void *unused) { return (void *)(long)outlived[7]; } // race: outlived

int main(int one, char **words) {
  long sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  {
    if (omp_get_thread_num() == 0) {
      for (int i = 0; i < 500; i++) sum += gathered[i * i % N]; // race: gathered
      for (int i = 0; i < 500; i++) sum += bytes[3 * i]; // race: bytes
      for (int i = 0; i < 8 * one; i++) sum += first_half(i);
      for (int i = 8; i < 16 * one; i++) sum += second_half(i);
      for (int i = 0; i < N; i++) sum += settled[i];
    } else {
      gathered[400 * 400 % N + 1] = 1;
      gathered[400 * 400 % N] = 1; // race: gathered
      bytes[301] = bytes[302] = 1;
      bytes[303] = 1; // race: bytes
      halves[9] = 1; // race: halves
    }
#pragma omp barrier
    if (omp_get_thread_num() == 1) settled[5] = 1;
  }
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 800; i++) {
    sum += iterations[i]; // race: iterations
    sum += own_iteration[i];
    if (i == 799) iterations[798] = 1; // race: iterations
    if (i == 799) own_iteration[799] = 1;
  }
#pragma omp parallel for reduction(+ : sum) schedule(dynamic, 10) num_threads(2)
  for (int i = 0; i < 800; i++) {
    sum += chunks[i]; // race: chunks
    sum += own_chunk[i];
    if (i == 799) chunks[789] = 1; // race: chunks
    if (i == 799) own_chunk[790] = 1;
  }
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < 100; i++) {
    sum += lanes[i]; // race: lanes
    sum += own_lane[i];
    if (i == 99) lanes[50] = 1; // race: lanes
    if (i == 99) own_lane[99] = 1;
  }

  pthread_t thread;
#pragma omp parallel num_threads(2)
#pragma omp masked
  pthread_create(&thread, NULL, outlive, NULL);
#pragma omp parallel
  {
#pragma omp barrier
  }
  outlived[7] = 1; // race: outlived
  pthread_join(thread, NULL);
  printf("%ld done\n", sum * 0);
}
