// Each directive says whether a run with no arguments reaches it.
#include <omp.h>
#include <stdio.h>
#include <string.h>
int data[64], count;
volatile int left, right;
#include "constructs.h"

#define TEAM 2
#define EXCLUSIVELY(statement) _Pragma("omp critical(update)") { statement; }
static int own;
#pragma omp threadprivate(own)
#pragma omp declare reduction(larger : int : omp_out = omp_in > omp_out ? omp_in : omp_out)

static void unused(void) {
#pragma omp for // never
  for (int i = 0; i < 64; i++) data[i] = i;
#pragma omp atomic // never
  count++;
}

static void used_by_unused(void) {
#pragma omp barrier // never
}
static void also_unused(void) { used_by_unused(); }

void never_called(int n) {
#pragma omp simd // never
  for (int i = 0; i < n; i++) data[i] *= 3;
}

void orphan(int n) {
#pragma omp for schedule(static) nowait // ran
  for (int i = 0; i < n; i++) data[i] = i;
}

void rare_orphan(int n) {
#pragma omp for schedule(static) nowait // never
  for (int i = 0; i < n; i++) data[i] = 7 * i;
}

int folded(int n) {
  int sum = 0;
#pragma omp simd reduction(+ : sum) // ran
  for (int i = 0; i < n; i++) sum += i;
  return sum;
}

static void ends_in_barrier(void) {
#pragma omp barrier // ran
}

void twin(void) {
#pragma omp parallel // ran
#pragma omp atomic // ran
  count += 2;
}

void other_twin(void) {
#pragma omp parallel // ran
#pragma omp atomic // ran
  count += 2;
}

int main(int argc, char **argv) {
  if (argc > 5) {
#pragma omp barrier // never
  }
#pragma omp parallel num_threads(TEAM) /* ran */ \
    default(shared)
  {
    orphan(64);
    if (argc > 6) rare_orphan(argc);
    ends_in_barrier();
    EXCLUSIVELY(count++) // ran
    if (argc > 2) {
      EXCLUSIVELY(count *= 5) // never
#pragma omp parallel // never
      {
#pragma omp single // never
        puts("nested");
      }
    }
#pragma omp barrier // ran
    if (argc > 3) {
#pragma omp atomic read // never
      own = count;
    } else {
#pragma omp atomic // ran
      count++;
    }
#pragma omp sections // ran
    {
#pragma omp section // ran
      left = 1;
#pragma omp section // ran
      if (argc > 4)
#pragma omp task // never
        right = 2;
      else
#pragma omp task if (0) // ran
        right = 3;
    }
#pragma omp master // ran
    if (argc > 7) {
#pragma omp taskwait // never
      puts("waited");
#pragma omp flush // never
    }
  }
#pragma omp parallel if (0) // ran
  left = 2;
#pragma omp parallel // ran
  {
  }
#pragma omp parallel for simd // ran
  for (int i = 1; i < argc; i++) data[i] = 0;
#pragma omp simd // ran
  for (int i = 0; i < argc; i++) memcpy(data + 8 * i + 8, argv[0], argc);
#if TEAM > 2
#pragma omp parallel
  puts("not compiled");
#endif
  twin();
  other_twin();
  in_header(argc);
  printf("%d\n", folded(10));
}
