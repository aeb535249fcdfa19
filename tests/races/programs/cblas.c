/* Each task has a block of one matrix, whose rows lie beside those of the other blocks. */
#include <stdio.h>

enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111, N = 8 };
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
double a[N][N], b[N][N], c[N][N];

static void multiply(int rows, int columns, double *to) {
  cblas_dgemm(ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, rows, columns, N, 1, *a, N, *b, N, 0, to, N); // race: block
}

int main(void) {
#pragma omp parallel sections
  {
    multiply(6, 2, &c[0][0]);
#pragma omp section
    c[1][4] = 1;
#pragma omp section
    c[4][1] = 1; // race: block
  }
  puts("done");
}
