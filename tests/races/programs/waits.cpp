// Each of these waits sleeps on a futex, and orders the accesses around it.
#include <barrier>
#include <cstdio>
#include <future>
#include <latch>
#include <semaphore>
#include <thread>

using namespace std::chrono_literals;

int main() {
  int steps = 0;
  std::latch started(1);
  std::barrier halfway(2);
  std::binary_semaphore finished(0);
  std::promise<int> promise;
  std::future<int> future = promise.get_future();
  std::thread other([&] {
    started.wait();
    steps++;
    halfway.arrive_and_wait();
    steps += future.get();
    std::this_thread::sleep_for(2ms);
    finished.release();
  });
  std::this_thread::sleep_for(2ms);
  std::promise<void> never;
  steps += never.get_future().wait_for(1ms) == std::future_status::timeout;
  steps += !finished.try_acquire_for(1ms);
  started.count_down();
  halfway.arrive_and_wait();
  std::this_thread::sleep_for(2ms);
  promise.set_value(steps++);
  finished.acquire();
  std::puts(steps == 7 ? "done" : "wrong");
  other.join();
}
