// What a reduction excuses is its own copies and the reading of omp_orig, and nothing beside them.
#include <cstdio>
#include <vector>

using Numbers = std::vector<int>;
volatile int made;
int cells[65], sum, bins[3];

static Numbers copy(const Numbers &original) {
  made = 1; // race: initialiser
  return original;
}
#pragma omp declare reduction(join:Numbers : omp_out.insert(omp_out.end(), omp_in.begin(), omp_in.end())) \
    initializer(omp_priv = copy(omp_orig))

static void add(int &total, int amount) { total += amount; }

int main() {
  Numbers joined(1);
#pragma omp parallel for reduction(join : joined) num_threads(4)
  for (int i = 0; i < 8; i++) joined.push_back(i);

#pragma omp parallel num_threads(2)
#pragma omp single
#pragma omp taskloop simd reduction(+ : sum, bins[0:3]) num_tasks(1)
  for (int i = 0; i < 64; i++) {
    add(sum, i);
    bins[i % 3]++;
    cells[i + 1] = cells[i]; // race: lanes
  }
  std::printf("%d %d\ndone\n", sum, bins[0]);
}
