// In each case but `apart`, an optimiser makes one call of two. The argument chooses the case.
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TAKE(lock) omp_set_lock(&lock)
#define CASE __attribute__((noinline)) static void
omp_lock_t lock;
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
volatile int left, right;
char text[64], *volatile nowhere;

CASE locks(int way) {
  if (way == 1) {
    left++;
    omp_set_lock(&lock); // locks 1
  } else {
    right = 7;
#ifdef ABSENT
    omp_set_lock(0);
#endif
    TAKE(lock); // locks 2
  }
  left = 0;
}

CASE mutexes(int way) {
  if (way == 1) {
    left++;
    pthread_mutex_lock(&mutex); // mutexes 1
  } else {
    right = 7;
    pthread_mutex_lock(&mutex); // mutexes 2
  }
  left = 0;
}

CASE criticals(int way) {
  if (way == 1) {
    left++;
#pragma omp critical // criticals 1
    left = 1;
  } else {
    right = 7;
#pragma omp critical // criticals 2
    left = 1;
  }
  left = 0;
}

CASE barriers(int way) {
  if (way == 1) {
    left++;
#pragma omp barrier // barriers 1
  } else {
    right = 7;
#pragma omp barrier // barriers 2
  }
  left = 0;
}

CASE copies(int way) {
  if (way == 1) {
    left++;
    strcpy(text, nowhere); // copies 1
  } else {
    right = 7;
    strcpy(text, nowhere); // copies 2
  }
  left = 0;
}

CASE apart(int way) {
  if (way == 1) {
    omp_set_lock(&lock); // apart 1
    left++;
  } else {
    omp_set_lock(&lock + right); // apart 2
    right = 7;
  }
}

CASE mirrored(int way) {
  if (way == 1) {
    for (int i = 0; i < 20; i++) left++;
    omp_set_lock(&lock); // mirrored 1
    omp_unset_lock(&lock);
  }
  if (way == 2) {
    for (int i = 0; i < 20; i++) right++;
    omp_set_lock(&lock); // mirrored 2
    omp_unset_lock(&lock);
  }
}

int main(int argc, char **argv) {
  void (*cases[])(int) = {locks, mutexes, criticals, barriers, copies, apart, mirrored};
  int chosen = atoi(argv[1]), way = atoi(argv[2]);
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2) // region
  {
    if (omp_get_thread_num() == 0) {
      omp_set_lock(&lock);
      if (chosen == 1) pthread_mutex_lock(&mutex);
#pragma omp critical
      {
        right = -1;
        omp_set_lock(&lock);
      }
    } else {
      while (right != -1) {}
      right = 0;
      cases[chosen](way);
    }
  }
}
