/* Each function here has a large frame. Those named inflated_* owe it to a callee that is seldom run. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INLINED static inline __attribute__((always_inline))
void consume(char *text);
int work(int x);
int verbose;

INLINED void give_up(int x) {
  char last_words[20000];
  snprintf(last_words, sizeof last_words, "bad: %d", x);
  consume(last_words);
  abort();
}
int inflated_by_abort(int x) {
  if (x > 100) give_up(x);
  return work(x) + 1;
}

INLINED void note(int x) {
  char line[9000];
  snprintf(line, sizeof line, "x is %d\n", x);
  fputs(line, stderr);
}
int inflated_by_stderr(int x) {
  if (verbose) note(x);
  return work(x) + 1;
}

INLINED void rebuild(int x) {
  char table[5000];
  memset(table, x, sizeof table);
  consume(table);
}
int inflated_by_unlikely(int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) {
    if (__builtin_expect(sum > 1000, 0)) rebuild(i);
    sum += work(i);
  }
  return sum;
}

int inflated_by_a_negative(int x) {
  if (x < 0) rebuild(x);
  return x + 5;
}

int stops_on_an_error(int x) {
  int error = work(x);
  if (error) return error;
  rebuild(x);
  return 0;
}

int turns_small_ones_away(int x) {
  if (x < 10) return 1;
  rebuild(x);
  return 2;
}

int always_calls(int x) {
  rebuild(x);
  return work(x) + 1;
}

int calls_in_a_loop(int count) {
  for (int i = 0; i < count; i++) rebuild(i);
  return count;
}

int checks_then_calls(const int *x) {
  if (!x || *x <= 0) return -1;
  rebuild(*x);
  return 0;
}

int calls_then_exits(int x) {
  rebuild(x);
  exit(0);
}

int has_its_own(int x) {
  char own[30000];
  if (x < 0) abort();
  consume(own);
  return own[x];
}

INLINED void fill(void) {
  char larger[24000];
  consume(larger);
}
int shares_the_bytes_with_a_hot_path(int x) {
  if (x > 100) give_up(x);
  fill();
  return 0;
}
