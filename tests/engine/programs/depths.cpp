// Goes deep in the way that argv[1] names, on a worker, and prints how deep it measured itself to be.
#include <alloca.h>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <omp.h>

#define APART extern "C" __attribute__((noinline))
static char *base, *deepest;
static volatile int sink;
static std::jmp_buf escape;

APART void bottom() { deepest = (char *)__builtin_frame_address(0); }
APART void afterwards() { sink = 1; }

APART void descend(int levels, int leave) {
  volatile char pad[1000];
  for (int i = 0; i < 1000; i += 100) pad[i + sink] = 1;
  if (levels > 1) descend(levels - 1, leave); // descend
  else if (bottom(), leave == 1) throw 1;
  else if (leave == 2) std::longjmp(escape, 1);
  sink = pad[sink] - 1;
}

APART void grow(int bytes) {
  char *block = (char *)alloca(bytes);
  asm volatile("" : : "r"(block) : "memory");
  bottom();
  sink = 0;
}

APART void leap() {
  char block[100000];
  asm volatile("" : : "r"(block) : "memory");
  bottom();
  sink = 0;
}

APART int pong(int n);
APART int ping(int n) { return n ? pong(n - 1) : (bottom(), 0); }
APART int pong(int n) { return ping(n); }

APART void format() {
  char text[64];
  bottom();
  sink = std::snprintf(text, sizeof text, "%.30f", 1.0 / (3 + sink)) < 0;
}

APART void start(const char *how, int size) {
#define WHEN(name) if (!std::strcmp(how, name))
  base = (char *)__builtin_frame_address(0);
  WHEN("recursion") descend(size, 0);
  WHEN("exception") try { descend(size, 1); } catch (int) {}
  WHEN("longjmp") if (!setjmp(escape)) descend(size, 2);
  WHEN("alloca") grow(size);
  WHEN("leap") leap();
  WHEN("tail") ping(size);
  WHEN("library") format();
  afterwards();
  sink = 0;
}

int main(int, char **arguments) {
#pragma omp parallel num_threads(2) // region
  if (omp_get_thread_num() == 1) start(arguments[1], std::atoi(arguments[2]));
  std::printf("%ld\n", (long)(base - deepest));
}
