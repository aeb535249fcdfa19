#include <omp.h>
#include <stdio.h>

static omp_lock_t forgotten, ended, original, handed, idle, busy, reused;
static omp_nest_lock_t nested;

int main(void) {
  omp_init_lock(&ended), omp_destroy_lock(&ended);
  omp_init_lock(&original), omp_init_lock(&handed), omp_init_lock(&idle), omp_init_lock(&busy);
  omp_init_lock(&reused), omp_destroy_lock(&reused), omp_init_lock(&reused);
  omp_init_nest_lock(&nested);
#pragma omp parallel firstprivate(original)
  {
    omp_set_lock(&forgotten); // lock-misuse never initialised
    omp_unset_lock(&forgotten);
    omp_set_lock(&ended); // lock-misuse after it was destroyed
    omp_unset_lock(&ended);
    omp_set_lock(&original); // lock-misuse a copy of another
    omp_unset_lock(&original);
#pragma omp single
    {
      omp_set_lock(&handed);
#pragma omp task if (0)
      omp_unset_lock(&handed); // lock-misuse by another task
    }
    omp_set_lock(&reused), omp_set_nest_lock(&nested), omp_test_nest_lock(&nested);
    omp_unset_nest_lock(&nested), omp_unset_nest_lock(&nested), omp_unset_lock(&reused);
  }
  omp_unset_lock(&idle); // lock-misuse no task has set it
  omp_set_lock(&busy);
  omp_destroy_lock(&busy); // lock-misuse while it is set
  puts("done");
}
