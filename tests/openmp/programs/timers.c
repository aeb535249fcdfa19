/* Waits that only a timer's signal can end. */
#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

volatile sig_atomic_t rings;
sem_t posted;

static void ring(int signal) { rings++; }
static void post(int signal) { sem_post(&posted); }
static void add(int signal, siginfo_t *details, void *context) { rings += details->si_value.sival_int; }
static void notify(union sigval value) { sem_post(value.sival_ptr); }

static void start(struct sigevent event) {
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &event, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 5000000}, 0);
}

#define IS(word) (!strcmp(arguments[1], word))

int main(int count, char **arguments) {
  sem_init(&posted, 0, 0);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = IS("semaphore") ? post : ring}, 0);
  if (IS("spin")) {
    ualarm(5000, 0);
    while (!rings) {}
  }
  if (IS("team")) {
    long laps = 0;
    ualarm(5000, 0);
#pragma omp parallel reduction(+ : laps) num_threads(3)
    while (!rings) laps++;
  }
  if (IS("semaphore")) {
    ualarm(5000, 0);
    while (sem_wait(&posted)) {}
  }
  if (IS("sleep")) {
    ualarm(50000, 0);
    printf("%u left\n", sleep(30));
  }
  if (IS("interval")) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, 0);
    while (rings < 3) printf("%d\n", pause() == -1 && errno == EINTR);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
  }
  if (IS("cancelled")) {
    alarm(60);
    printf("%u left\n", alarm(0));
    usleep(1000);
  }
  if (IS("value")) {
    sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = add, .sa_flags = SA_SIGINFO}, 0);
    start((struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1, .sigev_value.sival_int = 7});
    while (!rings) {}
  }
  if (IS("callback")) {
    start((struct sigevent){
        .sigev_notify = SIGEV_THREAD, .sigev_notify_function = notify, .sigev_value.sival_ptr = &posted});
    sem_wait(&posted);
  }
  if (IS("watchdog")) {
    signal(SIGALRM, SIG_DFL);
    alarm(60);
    sem_wait(&posted);
  }
  if (IS("nothing")) pause();
  printf("%d rings\n", rings);
}
