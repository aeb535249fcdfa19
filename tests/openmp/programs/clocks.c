/* Prints how many milliseconds each clock has counted after a sleep of 2,500. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/timeb.h>
#include <time.h>
#include <unistd.h>

static void show(const char *name, clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  printf("%s %ld\n", name, now.tv_sec * 1000 + now.tv_nsec / 1000000);
}

int main(void) {
  struct rusage usage;
  struct timeb old;
  struct timespec resolution;
  clockid_t clock;
  usleep(2500000);
  getrusage(RUSAGE_SELF, &usage);
  printf("getrusage %ld\n", usage.ru_utime.tv_sec * 1000 + usage.ru_utime.tv_usec / 1000);
  ftime(&old);
  printf("ftime %ld\n", old.time * 1000 + old.millitm);
  pthread_getcpuclockid(pthread_self(), &clock);
  show("thread", clock);
  clock_getcpuclockid(0, &clock);
  show("process", clock);
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  printf("resolution %ld\n", resolution.tv_nsec);
  printf("rest %ld\n", usage.ru_stime.tv_usec + usage.ru_maxrss + usage.ru_minflt + usage.ru_nvcsw);
}
