static inline void in_header(int n) {
#pragma omp parallel for // ran
  for (int i = 0; i < n; i++) data[i] += 1;
}

static inline void unused_in_header(void) {
#pragma omp parallel // never
  data[0] = 1;
}
