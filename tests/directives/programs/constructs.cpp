// Each directive says whether a run with no arguments reaches it.
#include <cstdio>

namespace grid {
template <class T> struct Row {
  T cells[32]{};
  int size;
  explicit Row(int n) : size{n} {
#pragma omp parallel for // ran
    for (int i = 0; i < size; i++) cells[i] = i;
  }
  void operator*=(T factor) {
#pragma omp simd // ran
    for (int i = 0; i < size; i++) cells[i] *= factor;
  }
  void clear() {
#pragma omp parallel for // never
    for (int i = 0; i < size; i++) cells[i] = 0;
  }
};

template <class T> void never_instantiated(T &value) {
#pragma omp critical // never
  value++;
}
} // namespace grid

int main(int argc, char **) {
  grid::Row<int> whole(argc + 9);
  grid::Row<double> real(argc + 20);
  real *= 2.5;
  if (argc > 3) whole.clear();
  auto add = [&] {
    [[omp::directive(atomic update)]] // ran
    whole.cells[0] += 1;
  };
  [[omp::sequence(directive(parallel num_threads(2)))]] // ran
  try {
    add();
  } catch (...) {
  }
  std::printf("%s %d %g\n", R"(
#pragma omp barrier
)", whole.cells[0], real.cells[3]);
}
