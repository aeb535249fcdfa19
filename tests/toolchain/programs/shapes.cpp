// Templates, virtual calls, exceptions and the standard library, with no OpenMP.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  explicit Square(int side) : side(side) {
    if (side < 0) throw std::invalid_argument("negative");
  }
  int area() const override { return side * side; }
};

extern "C" int total_area(int count) {
  std::vector<std::unique_ptr<Shape>> shapes;
  for (int side = count; side >= -1; --side) {
    try {
      shapes.push_back(std::make_unique<Square>(side));
    } catch (const std::invalid_argument &) {
      shapes.push_back(std::make_unique<Square>(10));
    }
  }
  std::sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
  int total = 0;
  for (auto &shape : shapes) total += shape->area();
  return total;
}

int main() { std::printf("%d\n", total_area(3)); }
