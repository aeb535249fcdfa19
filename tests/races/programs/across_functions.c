/* What depends on the thread goes through arguments, results and memory. It excuses nothing beside it. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 64 /* each race is between two iterations of one thread */
int own[256], counter, a[N], b[N + 1], c[N + 2], d[N + 3], e[N + 4], f[N + 5], g[N + 6], h[N + 7], k[N + 8];
#pragma omp threadprivate(counter)

void step(int i, int id) {
  own[id]++;
  a[i / 2]++; // race: argument
}

int number(void) { return omp_get_thread_num(); }

struct context { int id, *shared; };
static void use(struct context *context, int i) {
  own[context->id]++;
  context->shared[i / 2]++; // race: member
}

static void bump(int *cell) {
  ++*cell; // race: context
}

static void ask(int *id) { *id = omp_get_thread_num(); }
static int deep(int id, int levels) { return levels ? deep(id, levels - 1) : id; }
static void count_at(double place) { own[(int)place]++; }
static void report(void) { own[255]++; }

int main(void) {
#pragma omp parallel for
  for (int i = 0; i < N; i++) step(i, omp_get_thread_num());
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    own[deep(number(), 3)]++;
    b[i / 2]++; // race: result
  }
#pragma omp parallel
  {
    struct context context = {omp_get_thread_num(), c};
#pragma omp for
    for (int i = 0; i < N; i++) use(&context, i);
  }
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    int id;
    ask(&id);
    bump(&own[id]);
    bump(&d[i / 2]);
  }
#pragma omp parallel
  {
    double first = -1;
#pragma omp for
    for (int i = 0; i < N; i++) {
      if (first < 0) first = i;
      count_at(first);
      e[i / 2]++; // race: carried_double
    }
  }
#pragma omp parallel
  {
    int j;
    if (omp_get_thread_num() == 0)
      for (j = 0; j < 2; j++) report();
#pragma omp for
    for (int i = 0; i < N; i++) {
      if (omp_get_thread_num() == 0) report();
      for (j = 0; j < 1; j++) f[i / 2 + j]++; // race: condition
    }
  }
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    memset(&own[omp_get_thread_num()], counter++, sizeof *own);
    g[i / 2]++; // race: threadprivate
  }
#pragma omp parallel
  {
    int *seen = calloc(N + 1, sizeof *seen);
#pragma omp for
    for (int i = 0; i < N; i++) {
      seen[++seen[0]] = i;
      own[seen[1]]++;
      h[i / 2]++; // race: heap
    }
    free(seen);
  }
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < N; i++) k[i % 8]++; // race: chunks
  static int tickets, m[N + 9], n[N + 10];
#pragma omp parallel
  {
    int first, second;
#pragma omp atomic capture
    first = tickets++;
#pragma omp barrier
#pragma omp critical
    second = tickets++;
#pragma omp for
    for (int i = 0; i < N; i++) {
      own[first % 256] += own[second % 256]++;
      m[i / 2]++; // race: tickets
    }
  }
#pragma omp parallel
  {
#pragma omp for reduction(+ : tickets)
    for (int i = 0; i < N; i++) tickets++;
#pragma omp for
    for (int i = 0; i < N; i++) n[i / 2]++; // race: after_a_reduction
  }
  int sum = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
#pragma omp taskgroup task_reduction(+ : sum)
    for (int i = 0; i < 2; i++) {
#pragma omp task in_reduction(+ : sum)
      sum += own[254]++; // race: task_reduction
    }
  } else {
    for (volatile int wait = 0; wait < 100000; wait++) {}
  }
  puts("done");
}
