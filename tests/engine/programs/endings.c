/* The second thread ends the run in the way that argv[1] names. */
#include <assert.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile int zero, result;
static int *volatile nowhere;
static volatile long laps;
void __kmpc_not_invented_yet(void);

static void farewell(void) { puts("handler"); }
__attribute__((destructor)) static void last(void) { puts("destructor"); }

__attribute__((noinline)) static void end(const char *how) {
#define WHEN(name) if (!strcmp(how, name))
  WHEN("store") *nowhere = 1; // store
  WHEN("divide") result = 7 / zero; // divide
  WHEN("abort") abort(); // abort
  WHEN("assert") assert(zero); // assert
  WHEN("library") result = atoi((char *)nowhere); // library
  WHEN("trap") __builtin_trap(); // trap
  WHEN("call") ((void (*)(void))nowhere)(); // call
  WHEN("constant") *(volatile char *)"text" = 0; // constant
  WHEN("raise") raise(SIGUSR1);
  WHEN("handled") signal(SIGUSR1, _exit), raise(SIGUSR1);
  WHEN("exit") exit(3);
  WHEN("_exit") _exit(4);
  WHEN("unserved") __kmpc_not_invented_yet(); // unserved
  WHEN("loop") for (;;) laps++;
  WHEN("read") result = getchar();
  result++;
}

int main(int count, char **arguments) {
  atexit(farewell);
  puts("before");
#pragma omp parallel num_threads(2)
  {
#pragma omp barrier
    if (omp_get_thread_num() == 1)
      end(arguments[1]);
  }
  return 0;
}
