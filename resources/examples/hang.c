/* Transfers lock the paying account first, and two go opposite ways. */
#include <omp.h>
#include <stdio.h>

static omp_lock_t savings_lock, current_lock;
static int savings = 100, current = 100;

static void audit(void) {
  for (volatile int entry = 0; entry < 5000; entry++) {
  }
}

static void transfer(omp_lock_t *payer_lock, int *payer, omp_lock_t *payee_lock, int *payee) {
  omp_set_lock(payer_lock);
  audit();
  omp_set_lock(payee_lock); /* Cure: always lock in the same order. */
  *payer -= 10;
  *payee += 10;
  omp_unset_lock(payee_lock);
  omp_unset_lock(payer_lock);
}

int main(void) {
  omp_init_lock(&savings_lock);
  omp_init_lock(&current_lock);

#pragma omp parallel num_threads(4)
  {
    audit();
#pragma omp barrier
    if (omp_get_thread_num() == 1)
      transfer(&savings_lock, &savings, &current_lock, &current);
    if (omp_get_thread_num() == 2)
      transfer(&current_lock, &current, &savings_lock, &savings);
  }
  printf("savings %d, current %d\n", savings, current);
  return 0;
}
