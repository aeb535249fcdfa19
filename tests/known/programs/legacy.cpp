// Three races, for suppressions to tell apart.
#include <stdio.h>
#include <pthread.h>

namespace stats { long hits, misses; }
long *cell = new long;

__attribute__((noinline)) void count_hit(int weight) {
  stats::hits = weight;  // race: hits
}
__attribute__((noinline)) void count_miss() {
  stats::misses = 1;  // race: misses
}
__attribute__((noinline)) void store() {
  *cell = 1;  // race: cell
}
__attribute__((noinline)) void old_driver() {
  count_hit(1);
  store();
}

int main() {
  auto work = [](void *) -> void * { return old_driver(), count_miss(), nullptr; };
  pthread_t threads[2];
  for (auto &thread : threads) pthread_create(&thread, nullptr, work, nullptr);
  for (auto thread : threads) pthread_join(thread, nullptr);
  puts("done");
}
