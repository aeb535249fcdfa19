/* flang's runtime locks a unit from the start of an I/O statement to its end, and the user's code runs in between.
   A guest thread waits here, in simulated time. Like the lock of a C stream, these order nothing else. */
#include <sched.h>

int fortran_mutex_init(int *is_held, const void *attributes) { return *is_held = 0; }
int fortran_mutex_destroy(int *is_held) { return 0; }
int fortran_mutex_unlock(int *is_held) { return *is_held = 0; }

int fortran_mutex_lock(volatile int *is_held) {
  while (*is_held) sched_yield();
  *is_held = 1;
  return 0;
}
