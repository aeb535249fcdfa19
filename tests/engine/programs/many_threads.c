static volatile int work;

int main(void) {
#pragma omp parallel num_threads(5000)
  work = 1;
}
