int sums[4], data[4], twice, first, second;

int main(void) {
#pragma omp target teams distribute parallel for map(sums)
  for (int i = 0; i < 16; i++) sums[3] += i; // race: element

#pragma omp target teams distribute parallel for map(data)
  for (int i = 0; i < 4; i++) twice = 2 * i, data[i] = twice; // race: scalar

#pragma omp target teams distribute parallel for firstprivate(twice) map(data)
  for (int i = 0; i < 4; i++) twice = 2 * i, data[i] = twice;

#pragma omp target map(first) nowait
  first++; // race: regions
#pragma omp target map(first) nowait
  first++; // race: regions
#pragma omp taskwait

#pragma omp target data map(second)
  {
#pragma omp target map(second) nowait
    second = 1; // race: update
#pragma omp target update from(second) // race: update
#pragma omp taskwait
  }
}
