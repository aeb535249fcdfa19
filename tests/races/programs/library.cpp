// The standard library orders all of this but the marked races.
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

struct Account {
  int balance = 0;
  void deposit(int amount) { balance += amount; } // race: member
};

static const std::vector<int> &table() {
  static std::vector<int> made_once(64, 1);
  return made_once;
}

static int checked(int value) {
  if (value % 3 == 0) throw std::runtime_error("a message that is too long for a short string");
  return value;
}

using Numbers = std::vector<int>;
#pragma omp declare reduction(join:Numbers : omp_out.insert(omp_out.end(), omp_in.begin(), omp_in.end())) \
    initializer(omp_priv = omp_orig)

static void containers() {
  Numbers joined(1), roomy;
#pragma omp parallel for reduction(join : joined) num_threads(4)
  for (int i = 0; i < 100; i++) joined.push_back(i);

  std::string text;
  roomy.reserve(8);
#pragma omp parallel num_threads(2)
  {
    roomy.push_back(1); // race: push_back
    text.assign("abc"); // race: string
  }
}

int main() {
  containers();
  std::map<int, std::string> names;
  std::mutex guard;
  std::atomic<int> failures{0};
  std::vector<int> values(100);
  auto shared = std::make_shared<std::vector<int>>(4, 1);
#pragma omp parallel for schedule(dynamic) firstprivate(shared)
  for (int i = 0; i < 100; i++) {
    std::string name = "a name that needs the heap, number " + std::to_string(i);
    try {
      values[i] = checked(i) + table()[i % 64] + shared->at(0);
    } catch (const std::exception &) {
      failures++;
    }
    std::lock_guard<std::mutex> held(guard);
    names[i] = name;
  }

  std::condition_variable ready;
  std::unique_ptr<int> parcel;
  std::thread sender([&, shared] {
    auto made = std::make_unique<int>(shared->at(1));
    std::lock_guard<std::mutex> held(guard);
    parcel = std::move(made);
    ready.notify_one();
  });
  shared.reset();
  {
    std::unique_lock<std::mutex> held(guard);
    ready.wait(held, [&] { return bool(parcel); });
  }
  ++*parcel;
  sender.join();

  Account account;
  std::thread other([&] {
    account.deposit(1);
    values[0] = 1; // race: element
  });
  account.deposit(2);
  values[0] = 2; // race: element
  other.join();
  std::puts("done");
}
