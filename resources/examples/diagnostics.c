/* A thread with a 24 KiB stack makes one indirect call, which is counted. */
#include <pthread.h>
#include <stdio.h>

static int square(int x) { return x * x; }
static int (*volatile callback)(int) = square;

static void *small_thread(void *result) {
  *(int *)result = callback(12);
  return NULL;
}

int main(void) {
  pthread_attr_t attributes;
  pthread_t thread;
  int result = 0;

  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 24 * 1024);
  pthread_create(&thread, &attributes, small_thread, &result);
  pthread_join(thread, NULL);
  printf("12 squared is %d\n", result);
  return 0;
}
