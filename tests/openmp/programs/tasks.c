/* Tasks and cancellation. Run it with OMP_CANCELLATION=true. */
#include <omp.h>
#include <stdio.h>

static long fibonacci(int n) {
  long a, b;
  if (n < 2)
    return n;
#pragma omp task shared(a)
  a = fibonacci(n - 1);
#pragma omp task shared(b) if (n % 3) final(n < 5)
  b = fibonacci(n - 2);
#pragma omp taskwait
  return a + b;
}

static void dependences(void) {
  unsigned long chain = 1, readers[8] = {0}, total = 0, busy = 0, overlaps = 0;
  omp_depend_t object;
#pragma omp depobj(object) depend(inout : chain)
  for (int i = 0; i < 40; i++) {
#pragma omp task depend(inout : chain) shared(chain) if (i % 7)
    chain = chain * 3 + i;
#pragma omp task depend(in : chain) depend(inout : readers[i % 8]) shared(chain, readers)
    readers[i % 8] += chain;
#pragma omp task depend(mutexinoutset : total) depend(in : chain) shared(total, chain, busy, overlaps)
    {
      overlaps += busy++;
#pragma omp taskyield
      total += chain, busy--;
    }
  }
#pragma omp task depend(depobj : object) shared(chain)
  chain++;
#pragma omp taskwait depend(in : chain)
  printf("chain %lu\n", chain);
#pragma omp taskwait
  printf("readers %lu %lu, mutexinoutset %lu %lu\n", readers[0], readers[7], total, overlaps);
}

static void groups(void) {
  int grandchildren = 0, many = 0, in_final = 0;
#pragma omp taskgroup
  for (int i = 0; i < 6; i++) {
#pragma omp task shared(grandchildren)
#pragma omp task shared(grandchildren)
#pragma omp atomic
    grandchildren++;
  }
#pragma omp task untied shared(grandchildren)
  for (int i = 0; i < 3; i++) {
#pragma omp taskyield
    grandchildren += 10;
  }
#pragma omp taskwait
  printf("taskgroup, then untied %d\n", grandchildren);
  for (int i = 0; i < 700; i++) {
#pragma omp task shared(many)
#pragma omp atomic
    many += i;
  }
#pragma omp task final(1) shared(in_final)
#pragma omp task shared(in_final)
  in_final = omp_in_final();
#pragma omp taskwait
  printf("many %d, final %d %d\n", many, in_final, omp_in_final());
}

static void taskloops(int none) {
  int starts = 0, first = 1, last = 0;
  long sum = 0;
#pragma omp taskloop num_tasks(7) firstprivate(first) shared(starts) lastprivate(last)
  for (int i = 100; i > 0; i -= 3) {
#pragma omp atomic
    starts += first;
    first = 0, last = i;
  }
  printf("num_tasks %d %d\n", starts, last);
#pragma omp taskloop grainsize(10) firstprivate(first) shared(starts)
  for (unsigned long i = -105ul; i < -1ul; i++) {
#pragma omp atomic
    starts += first;
    first = 0;
  }
#pragma omp taskloop collapse(2) reduction(+ : sum)
  for (int i = 0; i < 30; i++)
    for (int j = 0; j < 7; j++)
      sum += i * j;
#pragma omp taskloop reduction(+ : sum)
  for (int i = 0; i < none; i++)
    sum++;
  printf("grainsize %d, reduction %ld\n", starts, sum);
}

static void task_reductions(void) {
  long sum = 1, product = 1;
#pragma omp taskgroup task_reduction(+ : sum) task_reduction(* : product)
  for (int i = 1; i <= 12; i++) {
#pragma omp task in_reduction(+ : sum) in_reduction(* : product)
    {
      product *= i;
#pragma omp task in_reduction(+ : sum)
      sum += i;
    }
  }
  printf("task_reduction %ld %ld\n", sum, product);
}

static void reduction_modifiers(void) {
  int in_region = 0, in_loop = 0;
#pragma omp parallel reduction(task, + : in_region)
  {
#pragma omp task in_reduction(+ : in_region)
    in_region += 2;
    in_region++;
  }
#pragma omp parallel num_threads(3)
#pragma omp for reduction(task, + : in_loop) schedule(dynamic)
  for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(+ : in_loop)
    in_loop += i;
  }
  printf("modifiers %d %d\n", in_region, in_loop);
}

static void detached(void) {
  int value = 0, seen = 0;
  omp_event_handle_t event;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task detach(event) depend(out : value) shared(value)
    {}
#pragma omp task depend(in : value) shared(value, seen)
    seen = value;
    value = 8;
    omp_fulfill_event(event);
  }
  printf("detach %d\n", seen);
}

static void cancellation(void) {
  int after = 0, tail = 0, second = 0, late = 0;
#pragma omp parallel
  {
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
#pragma omp cancel parallel
    }
#pragma omp barrier
#pragma omp atomic
    after++;
  }
#pragma omp parallel
  {
#pragma omp for schedule(static)
    for (int i = 0; i < 100; i++) {
#pragma omp cancel for
#pragma omp atomic
      tail++;
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 100; i++) {
#pragma omp cancel for if (i < 0)
#pragma omp atomic
      second++;
    }
#pragma omp single
#pragma omp taskgroup
    {
#pragma omp task depend(out : late)
      {
#pragma omp cancel taskgroup
      }
#pragma omp task depend(inout : late) shared(late)
      late++;
    }
  }
  printf("cancellation %d: %d %d %d %d\n", omp_get_cancellation(), after, tail, second, late);
}

int main(int count, char **arguments) {
  printf("alone %ld\n", fibonacci(8));
#pragma omp parallel
#pragma omp single
  {
    printf("fibonacci %ld\n", fibonacci(13));
    dependences();
    groups();
    taskloops(count - 1);
    task_reductions();
  }
  reduction_modifiers();
  detached();
  cancellation();
}
