int stock;

int main(void) {
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
    for (;;) {
#pragma omp critical(making)
      stock++; // race: stock
    }
#pragma omp section
    for (;;) {
#pragma omp critical(taking)
      stock--; // race: stock
    }
  }
}
