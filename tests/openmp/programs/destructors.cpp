// Whose thread-local data is destroyed, and when. The argument chooses how the threads come to end.
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

static int total;

struct Noisy {
  const char *name;
  int value = 0;
  Noisy(const char *name) : name(name) {}
  ~Noisy() {
    if (value) printf("%s %d\n", name, value);
    total += value;
  }
};

thread_local Noisy local("thread_local");
extern Noisy copy;
#pragma omp threadprivate(copy)
Noisy copy("threadprivate");
Noisy global("global");
pthread_key_t key;

void *work(void *) {
#pragma omp parallel num_threads(3)
  {
    long number = omp_get_thread_num() + 1;
    local.value = number;
    copy.value = number;
    pthread_setspecific(key, (void *)number);
  }
  return nullptr;
}

int main(int, char **arguments) {
  std::string ending = arguments[1];
  global.value = 1;
  pthread_key_create(&key, [](void *number) { printf("key %ld\n", (long)number); });
  if (ending == "thread") {
    pthread_t thread;
    pthread_create(&thread, nullptr, work, nullptr);
    pthread_join(thread, nullptr);
    usleep(300000);  // libgomp does not wait for the workers that it ends
  } else {
    work(nullptr);
  }
  if (ending == "pause") {
    omp_pause_resource_all(omp_pause_hard);
    puts("paused");
    work(nullptr);
  }
  if (ending == "primary" || ending == "worker") {
#pragma omp parallel num_threads(3)
    if (omp_get_thread_num() == (ending == "worker")) exit(0);
  }
  puts("end of main");
}
