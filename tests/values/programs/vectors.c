/* More live floats than there are floating-point registers, and values that fill a vector register. */
typedef float four __attribute__((vector_size(16)));

__attribute__((noinline)) double mix(double *cells, int count) {
  double a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7, h = 8, k = 9;
  long double quad = 2;
  four lanes = {1, 2, 3, 4};
  for (int i = 0; i < count; i++) {
    a += cells[i], b *= a, c += b, d -= c, e += d, f += e, g -= f, h += g, k += h;
    quad = quad * quad + a, lanes = lanes * lanes + 1;
    cells[i] = k; // store
  }
  return a + b + c + d + e + f + g + h + k + quad + lanes[0] + lanes[1] + lanes[2] + lanes[3];
}

int main(int count, char **arguments) {
  double cells[] = {count, 2, 3};
  return mix(cells, count + 1) == 0;
}
