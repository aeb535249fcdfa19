// Correct uses of pthread mutexes. With an argument, the two threads deadlock.
#include <condition_variable>
#include <mutex>
#include <omp.h>
#include <pthread.h>

pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
std::recursive_mutex recursive;
std::mutex guard;
std::condition_variable changed;
bool is_ready;

int main(int argc, char **) {
  int refusals = 0;
#pragma omp parallel num_threads(2) reduction(+ : refusals)
  {
    bool is_primary = omp_get_thread_num() == 0;
    {
      std::lock_guard outer(recursive), inner(recursive);
    }
    pthread_mutex_lock(&checked);
    refusals += pthread_mutex_lock(&checked) != 0;
    pthread_mutex_unlock(&checked);
    {
      std::unique_lock lock(guard, std::defer_lock);
      if (is_primary) lock.lock();
#pragma omp barrier
      if (is_primary) {
        changed.wait(lock, [] { return is_ready; });
      } else {
        lock.lock();
        is_ready = true;
        changed.notify_one();
      }
    }
    pthread_mutex_t *own = is_primary ? &first : &second, *other = is_primary ? &second : &first;
    pthread_mutex_lock(own);
#pragma omp barrier
    refusals += pthread_mutex_trylock(other) != 0;
    if (argc > 1) pthread_mutex_lock(other); // deadlock
#pragma omp barrier
    pthread_mutex_unlock(own);
  }
  return refusals != 4;
}
