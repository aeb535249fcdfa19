// Variables of many types. Each `// mark` names a line at which the tests stop.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum colour { RED, GREEN = 5, BLUE = -2 };
struct point { float x; double y; };
struct node {
  int key;
  struct point at;
  struct node *next;
  unsigned low : 3;
  int high : 7;
  union { int whole; unsigned char bytes[4]; };
};

long total = 100;
static double grid[3][4];
const char *greeting = "hello";

__attribute__((noinline)) static int factorial(int n) {
  if (n < 2) return 1;
  int below = factorial(n - 1);
  return n * below; // factorial
}

__attribute__((noinline)) static double sum_rows(int rows, int columns, double cells[rows][columns], float scale) {
  double sum = 0;
  for (int row = 0; row < rows; row++) {
    double line[columns];
    for (int column = 0; column < columns; column++)
      line[column] = cells[row][column] * scale;
    sum += line[columns - 1]; // rows
  }
  return sum;
}

int main(int count, char **arguments) {
  struct node last = {7, {0.1f, 2.5}, NULL, 5, -9, {0x01020304}}, first = {3, {1, -1e300}, &last, 1, 20, {9}};
  struct node *list = &first;
  enum colour colour = BLUE;
  bool flag = true;
  char name[8] = "abc", letter = 'x';
  uint8_t small = 200;
  uint64_t large = UINT64_MAX;
  short negative = -12;
  long double wide = 1.25L;
  int *squares = malloc(16 * sizeof *squares); // allocate
  for (int i = 0; i < 6; i++) {
    squares[i] = i * i; // square
    total += squares[i]; // add
    int negative = i + 1000;
    grid[i % 3][i % 4] = negative / 8.0; // inner
  }
  total *= count; // same
  memset(squares, 0, (count + 3) * sizeof *squares); // clear
  sscanf("41", "%ld", &total); // scan
  int product = factorial(4); // call
  double sum = sum_rows(3, 4, grid, 0.5f); // after call
  printf("%d %g %ld %d\n", product, sum, total, list->key + colour + flag + name[0] + letter + small + negative); // print
  return large == 0 || wide == 0; // last
}
