// Each `names:` comment gives the element of the race on its line, and the label of its origin.
#include <array>
#include <cstdio>
#include <memory>
#include <thread>
#include <vector>
#define TWICE _Pragma("omp parallel num_threads(2)")

struct Point { double x, y; };
struct Body : Point { int mass; };
struct Counted { long a, b, c; ~Counted() { a = 0; } };

class Domain {
 public:
  explicit Domain(int count) : energy(count) { // energy
    force.resize(count); // force
  }
  std::vector<double> energy, force;
};

static void late(int step) {
  std::vector<int> spare(5), steps(12); // steps
  TWICE
  if (step == 20) steps[11] = 1; // names: steps[11] steps
}

int main() {
  std::vector<Body> bodies(6); // bodies
  std::vector<std::vector<float>> grid(4, std::vector<float>(7)); // grid
  std::array<int, 5> fixed; // fixed
  std::unique_ptr<long[]> owned(new long[9]); // owned
  Counted *counted = new Counted[4]; // counted
  Domain *domain = new Domain(10);
  std::vector<int> roomy; // roomy
  roomy.reserve(100);
  TWICE
  bodies[4].y = 1; // names: bodies[4].y bodies
  TWICE
  grid[2][6] = 1; // names: grid[2][6] grid
  TWICE
  fixed[3] = 1; // names: fixed[3] fixed
  TWICE
  owned[8] = 1; // names: owned[8] owned
  TWICE
  counted[2].b = 1; // names: counted[2].b counted
  TWICE
  domain->energy[7] = 1; // names: domain->energy[7] energy
  TWICE
  domain->force[1] = 1; // names: domain->force[1] force
  TWICE
  roomy.push_back(1); // names: roomy roomy
  for (int step = 0; step < 30; step++) late(step);
  int slots[4]; // slots
  auto fill = [&](int slot) {
    slots[slot] = 1; // names: slots[2] slots
  };
  std::thread one(fill, 2), other(fill, 2);
  one.join();
  other.join();
  std::puts("done");
}
