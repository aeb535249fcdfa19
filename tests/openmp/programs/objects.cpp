// C++ objects in OpenMP's clauses, exceptions, and the standard library's threads.
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <omp.h>
#include <stdexcept>
#include <thread>
#include <vector>

static std::atomic<int> alive, constructed, left;

struct Counted {
  int value = 1;
  Counted() { alive++; }
  Counted(const Counted &other) : value(other.value) { alive++; }
  Counted &operator=(const Counted &) = default;
  ~Counted() { alive--; }
};

struct Slow {
  Slow() { std::this_thread::sleep_for(std::chrono::milliseconds(1)), constructed++; }
};

struct Farewell {
  const char *words = nullptr;
  ~Farewell() { words ? std::puts(words) : left++; }
};
static thread_local Farewell farewell;

int main() {
  std::atomic<int> sum{0}, caught{0};
  {
    Counted original;
    original.value = 5;
#pragma omp parallel
    {
      static Slow slow;
      try {
#pragma omp barrier
        throw std::runtime_error(std::to_string(omp_get_thread_num()));
      } catch (const std::exception &error) {
#pragma omp barrier
        caught += std::stoi(error.what()) == omp_get_thread_num();
      }
#pragma omp single
      {
#pragma omp task firstprivate(original) shared(sum)
        sum += original.value;
#pragma omp taskloop firstprivate(original) shared(sum) num_tasks(4)
        for (int i = 0; i < 20; i++)
          sum += original.value;
      }
    }
  }
  std::printf("alive %d, sum %d, caught %d, static %d\n", +alive, +sum, +caught, +constructed);

  std::mutex mutex;
  std::recursive_mutex recursive;
  std::condition_variable changed;
  std::once_flag once;
  std::vector<std::thread> threads;
  int turn = 0, first = 0;
  for (int i = 3; i >= 0; i--)
    threads.emplace_back([&, i] {
      farewell.words = nullptr;
      std::call_once(once, [&] { first++; });
      std::unique_lock<std::mutex> lock(mutex);
      changed.wait(lock, [&] { return turn == i; });
      std::lock_guard<std::recursive_mutex> outer(recursive), inner(recursive);
      std::printf("turn %d\n", turn++);
      changed.notify_all();
    });
  for (auto &thread : threads)
    thread.join();
  std::printf("once %d, left %d\n", first, +left);
  farewell.words = "the initial thread's objects end too";
}
