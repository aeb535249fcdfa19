#include <array>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace physics {
double gravity = 9.81;
}
struct Base {
  int id = 4;
  virtual ~Base() = default;
};
struct Body : Base {
  std::vector<double> masses{1.5, 2.5};
  double weigh(const int &count) {
    double weight = 0;
    for (int i = 0; i < count; i++) {
      weight += masses[i] * physics::gravity; // weigh
    }
    return weight;
  }
};

int main() {
  std::vector<int> numbers{3, 1, 4}, none;
  std::vector<std::vector<int>> rows{{1, 2}, {3}};
  std::array<std::array<short, 2>, 2> square{{{1, 2}, {3, 4}}};
  std::string word = "short", sentence = "a string that is too long to be stored in place";
  auto body = std::make_unique<Body>();
  auto shared = std::make_shared<long>(77);
  int &second = numbers[1];
  second = 15; // second
  for (int i = 0; i < 3; i++) {
    numbers.push_back(i); // push
    numbers[0] += 10; // first
  }
  double weight = body->weigh(2);
  std::printf("%g %zu\n", weight, numbers.size()); // print
}
