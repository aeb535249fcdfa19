// A comment on a racing line gives its cause, with the operator or distance.
#include <algorithm>
#include <cstdio>
#include <vector>
struct Point { double x; };
struct Mesh {
  std::vector<double> force = std::vector<double>(8);
  double energy = 0;
  void step(const std::vector<int> &nodes) {
    Point p;
    double most = 0;
#pragma omp parallel for
    for (int i = 0; i < 40; i++) {
      p.x = i; // temporary
      most = std::max(most, p.x); // reduction max
      energy += i; // reduction +
      force[nodes[i]] -= 1; // scatter +
    }
  }
};
int main() {
  std::vector<int> nodes(41);
  std::vector<bool> keep(40);
  Mesh().step(nodes);
#pragma omp parallel for
  for (int i = 0; i < 40; i++) keep[i] = i % 3; // packed-bits
#pragma omp parallel for
  for (int i = 0; i < 40; i++) nodes[i + 1] = nodes[i] + 1; // carried-dependence 1
  std::puts("done");
}
