/* pthread_exit and exceptions leave frames in good order. This is C and C++. */
#include <pthread.h>
#include <stdio.h>

#ifdef __cplusplus
#include <mutex>
struct Noisy {
  const char *name;
  ~Noisy() { puts(name); }
};
#define OBJECT(name) Noisy object{name}
#else
#define OBJECT(name)
#endif

static void say(void *text) { puts((const char *)text); }

__attribute__((noinline)) static void leave(void) {
  OBJECT("innermost object");
  pthread_exit((void *)42);
}

__attribute__((noinline)) static void push_inner(void) {
  char text[] = "inner handler";
  pthread_cleanup_push(say, text);
  leave();
  pthread_cleanup_pop(0);
}

__attribute__((noinline)) static void between(void) {
  OBJECT("object between");
  push_inner();
}

static void *body(void *unused) {
  pthread_cleanup_push(say, (void *)"popped and run");
  pthread_cleanup_push(say, (void *)"only popped");
  pthread_cleanup_pop(0);
  pthread_cleanup_pop(1);
  pthread_cleanup_push(say, (void *)"outer handler");
  between();
  pthread_cleanup_pop(0);
  return 0;
}

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int attempts;

static void initialise(void) { printf("attempt %d\n", ++attempts); }
static void exit_instead(void) { initialise(), pthread_exit(0); }
static void *leave_once(void *unused) { return pthread_once(&once, exit_instead), unused; }

int main(void) {
  pthread_t thread;
  void *result;
  pthread_create(&thread, 0, body, 0);
  pthread_join(thread, &result);
  printf("result %ld\n", (long)result);

  pthread_create(&thread, 0, leave_once, 0);
  pthread_join(thread, 0);
  pthread_once(&once, initialise);
  pthread_once(&once, initialise);
#ifdef __cplusplus
  std::once_flag flag;
#pragma omp parallel num_threads(4)
  try {
    std::call_once(flag, [] {
      initialise();
      if (attempts < 5) throw attempts;
    });
  } catch (int) {
  }
#endif
  puts("done");
}
