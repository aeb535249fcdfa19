/* Products of a vector and a compressed-row matrix, from a 27-point grid. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  int side = 40, rows = side * side * side, products = 4 * atoi(arguments[1]), entries = 0;
  int *starts = malloc(sizeof(int) * (rows + 1)), *columns = malloc(sizeof(int) * rows * 27);
  double *values = malloc(sizeof(double) * rows * 27);
  double *x = malloc(sizeof(double) * rows), *y = malloc(sizeof(double) * rows);
  for (int row = 0; row < rows; row++) {
    starts[row] = entries;
    x[row] = row % 3;
    for (int k = 0; k < 27; k++) {
      int column = row + (k / 9 - 1) * side * side + (k / 3 % 3 - 1) * side + k % 3 - 1;
      if (column >= 0 && column < rows) columns[entries] = column, values[entries++] = 1.0 / 27;
    }
  }
  starts[rows] = entries;
  for (int product = 0; product < products; product++) {
#pragma omp parallel for
    for (int row = 0; row < rows; row++) {
      double sum = 0;
      for (int k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
      y[row] = sum;
    }
    double *swap = x;
    x = y;
    y = swap;
  }
  printf("%.6f\n", x[rows / 2]);
}
