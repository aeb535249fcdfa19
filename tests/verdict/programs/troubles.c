/* Ways in which a program ends early, or harms the process that it shares with the engine. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int shared;
volatile int forever = 1;

static void race(void) {
#pragma omp parallel
  shared++; // race
}

static void regions(long count) {
  for (long lap = 0; lap < count; lap++) {
#pragma omp parallel for reduction(+ : shared)
    for (int i = 0; i < 8; i++) shared += i & lap & 1;
  }
}

static void overrun(size_t size) {
  char *volatile block = malloc(size), *volatile next = malloc(size);
  for (size_t i = 0; i < 3 * size; i++) ((volatile char *)block)[i] = 0x7f;
  free(next);
  free(block);
  free(malloc(size));
}

#define IS(word) (!strcmp(arguments[index], word))

int main(int count, char **arguments) {
  for (int index = 1; index < count; index++) {
    if (IS("race")) race();
    if (IS("fail")) return 1;
    if (IS("say")) puts("started");
    if (IS("block")) poll(0, 0, -1);
    void __kmpc_not_invented_yet(void);
    if (IS("unserved")) __kmpc_not_invented_yet();
    if (IS("regions")) regions(atol(arguments[++index]));
    if (IS("overrun")) overrun(atol(arguments[++index]));
    if (IS("close"))
      for (int descriptor = 0; descriptor < 70000; descriptor++) close(descriptor);
    if (IS("hang")) {
#pragma omp parallel
      if (omp_get_thread_num()) {
#pragma omp barrier // hang
      }
    }
    if (IS("free")) {
      char *volatile block = malloc(4096), *volatile guard = malloc(4096);
      free(block);
      free(block); // second free
    }
#ifdef __GLIBC__
    if (IS("closefrom")) closefrom(3);
    if (IS("close_range")) syscall(SYS_close_range, 3, ~0u, 0);
    if (IS("load")) {
      void *library = dlopen(arguments[++index], RTLD_LAZY | RTLD_GLOBAL);
      ((void (*)(void))dlsym(RTLD_DEFAULT, arguments[++index]))();
      dlclose(library);
    }
#endif
  }
}
