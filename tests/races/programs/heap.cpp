#include <cstdio>
#include <string>
#include <vector>

int main() {
  std::vector<int> cells(20), moving(20);
  int *first = moving.data();
  moving.resize(500);
  long sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < 20; i++) {
    sum += cells[i + 1]; // out-of-bounds cells[20]
    sum += first[i];     // use-after-free
    // Strings pass between the program's allocations and the library's.
    std::string text;
    for (int length = 0; length < 200; length++) text += 'x', sum += text[length];
    std::string other(text.begin(), text.begin() + 16 + i);
    other.reserve(300);
    text = std::string(70 + i, 'y');
    for (char each : text) sum += each;
  }
  std::puts(sum ? "done" : "");
}
