int total;

void serial(void) { total++; }

void region(void) {
#pragma omp parallel
  total++;
}

void orphaned(void) {
#pragma omp for nowait
  for (int i = 0; i < 100; i++) total++;
}
