// Instantiates much of the standard library: templates, exceptions, atomics and virtual calls.
#include <algorithm>
#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <regex>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

struct Shape {
  virtual ~Shape() = default;
  virtual double area() const = 0;
};
struct Square : Shape {
  double side;
  explicit Square(double side) : side(side) {
    if (side < 0)
      throw std::invalid_argument("negative side");
  }
  double area() const override { return side * side; }
};

std::atomic<long> made;
std::atomic<Shape *> latest;
std::atomic<double> total;
std::mutex guard;

double measure(const std::vector<double> &sides) {
  std::vector<std::shared_ptr<Shape>> shapes;
  for (double side : sides) {
    try {
      shapes.push_back(std::make_shared<Square>(side));
      made.fetch_add(1, std::memory_order_relaxed);
      latest.exchange(shapes.back().get(), std::memory_order_acq_rel);
    } catch (const std::exception &) {
      std::atomic_thread_fence(std::memory_order_seq_cst);
    }
  }
  std::stable_sort(shapes.begin(), shapes.end(), [](auto &a, auto &b) { return a->area() < b->area(); });
  double seen = total.load(std::memory_order_acquire);
  while (!total.compare_exchange_weak(seen, seen + shapes.front()->area())) {
  }
  return seen;
}

int count_words(const std::string &text, std::function<bool(const std::string &)> wanted) {
  static const std::regex word("[a-z]+");
  std::map<std::string, int> ordered;
  std::unordered_map<std::string, int> hashed;
  std::lock_guard<std::mutex> lock(guard);
  for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
    if (wanted(match->str()))
      ++ordered[match->str()], ++hashed[match->str()];
  return ordered.size() + hashed.size();
}
