// Two threads make each call: first on memory that they share, then each on its own part of an array.
#define _GNU_SOURCE
#include <fcntl.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

char printed[32], scanned[8], received[8], message[8] = "abc", *end;
int sorted[4] = {4, 3, 2, 1}, number, exponent;
long double integral;
double sine, cosine;
struct tm parts;
unsigned short seed[3];

static int descending(const void *a, const void *b) { return a > b; }

static void shared(int thread, int zeroes, FILE *sink) {
  char own[32] = "a b";
  time_t now = thread;
  snprintf(printed, sizeof printed, "%d", thread); // race: snprintf
  sscanf("x 12", "%*s %d", &number);               // race: sscanf
  sscanf("1.5 ab", "%*f %2[a-z]", scanned);        // race: set
  qsort(sorted, 4, sizeof *sorted, descending);    // race: qsort
  read(zeroes, received, 4);                       // race: read
  strtod("1.5", &end);                             // race: strtod
  frexp(thread + 1.0, &exponent);                  // race: frexp
  modfl(thread + 1.5L, &integral);                 // race: modfl
  sincos(thread, &sine, &cosine);                  // race: sincos
  gmtime_r(&now, &parts);                          // race: gmtime_r
  erand48(seed);                                   // race: erand48
  strtok(own, " ");                                // race: strtok
  lgamma(thread + 0.5);                            // race: lgamma
  localtime(&now);                                 // race: localtime
  drand48();                                       // race: drand48
  if (thread)
    fprintf(sink, "%*d %Lf %g %s", 3, 1, 2.0L, 3.0, message); // race: string
  else
    message[2] = 'x'; // race: string
  if (thread)
    getenv("HOME"); // race: environment
  else
    setenv("A", "b", 1); // race: environment
}

struct { char text[2][4], letters[2], digits[8]; short small[2]; float real[2]; int exponents[2], runs[2][2]; } parted;

static void apart(int thread, FILE *sink) {
  char own[32] = "a b", *rest, *line;
  struct tm own_parts;
  time_t now = thread;
  snprintf(parted.text[thread], 32, "%d", 100 + thread);
  sscanf("7 2.5 x", "%hd %f %c", &parted.small[thread], &parted.real[thread], &parted.letters[thread]);
  sscanf("none", "%d", &number);
  frexp(8, &parted.exponents[thread]);
  qsort(parted.runs[thread], 2, sizeof(int), descending);
  if (thread) fprintf(sink, "%.3s %p %d", parted.digits, parted.digits + 4, atoi(parted.digits));
  else parted.digits[4] = '9';
  strtok_r(own, " ", &rest);
  strftime(own, sizeof own, "%Y", localtime_r(&now, &own_parts));
  if (asprintf(&line, "%d", rand()) > 0) free(line);
  printf("%s", getenv("NOT_SET") ?: "");
}

int main(void) {
  int zeroes = open("/dev/zero", O_RDONLY);
  FILE *sink = fopen("/dev/null", "w");
  strcpy(parted.digits, "12 4567");
#pragma omp parallel num_threads(2)
  shared(omp_get_thread_num(), zeroes, sink);
#pragma omp parallel num_threads(2)
  apart(omp_get_thread_num(), sink);
  printf("%s %d %.1f %c %d %s %.1Lf %d %d %d %d %.1f\n", parted.text[1], parted.small[0], parted.real[1],
         parted.letters[0], parted.exponents[1], scanned, 2.5L, 1, 2, 3, number, 0.5);
  puts("done");
}
