// What test suites do with processes. With -DRACE, a child races.
#define _GNU_SOURCE
#include <errno.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int sum_to(int last) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(3)
  for (int i = 1; i <= last; i++) sum += i;
  return sum;
}

static void await(const char *what, pid_t child) {
  int status;
  waitpid(child, &status, 0);
  printf("%s: %s %d\n", what, WIFEXITED(status) ? "exit" : "signal", WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

#define IN_CHILD(what, ...) do { pid_t child = fork(); if (!child) { __VA_ARGS__; exit(0); } await(what, child); } while (0)

static void *fork_from_thread(void *unused) {
  IN_CHILD("from a thread", return 0);
  return 0;
}

static int handled;
static void count(void) { handled++; }

int main(int argc, char **argv) {
  setvbuf(stdout, 0, _IOLBF, 0);
  pthread_atfork(count, 0, count);
  printf("%d\n", sum_to(10));
  IN_CHILD("region", printf("%d %d\n", sum_to(100), handled); IN_CHILD("grandchild", _exit(sum_to(3))); exit(3));
  IN_CHILD("death", abort());
  IN_CHILD("exec", execlp("sh", "sh", "-c", "echo from $0; exit 4", "sh", NULL));
  IN_CHILD("race",
           int total = 0;
           _Pragma("omp parallel num_threads(2)")
#ifndef RACE
           _Pragma("omp atomic")
#endif
           total++);

  pthread_t thread;
  pthread_create(&thread, 0, fork_from_thread, 0);
  pthread_join(thread, 0);

  volatile int *flag = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  if (!child) usleep(50000), *flag = 1, pause();
  while (!*flag) {}
  kill(child, SIGTERM);
  await("paused", child);

  sem_t *ready = (sem_t *)(flag + 16);
  sem_init(ready, 1, 0);
  if (!(child = fork())) *flag = 2, sem_post(ready), _exit(0);
  sem_wait(ready);
  printf("%d %d\n", *flag, sem_trywait(ready));
  await("semaphore", child);

  char line[16];
  FILE *pipe = popen("echo piped", "r");
  printf("%s", fgets(line, sizeof line, pipe));
  pclose(pipe);
  posix_spawnp(&child, "echo", 0, 0, (char *[]){"echo", "spawned", 0}, environ);
  await("spawn", child);
  printf("%d\n", WEXITSTATUS(system("exit 5")));
  printf("%d %d\n", execl("/no/such/file", "file", NULL) && errno == ENOENT, sum_to(4));
  execle("/bin/sh", "sh", "-c", "echo $WORD; exit 7", NULL, (char *[]){"WORD=replaced", 0});
}
