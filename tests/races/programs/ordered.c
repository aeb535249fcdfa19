/* Every way that OpenMP and pthreads have of ordering accesses. Nothing here races. */
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

#define N 200
int x, y, flag, a[N], b[N];
long double wide;

static void barriers(void) {
#pragma omp parallel
  {
#pragma omp masked
    x = 1;
#pragma omp barrier
#pragma omp for schedule(static) nowait
    for (int i = 0; i < N; i++) a[i] = x;
#pragma omp for schedule(static)
    for (int i = 0; i < N; i++) b[i] = a[i];
#pragma omp for schedule(guided)
    for (int i = 0; i < N; i++) a[i] = b[N - 1 - i];
    int mine;
#pragma omp single copyprivate(mine)
    mine = x = a[0];
#pragma omp for schedule(static, 2)
    for (int i = 0; i < N; i++) a[i / 2] += mine;
#pragma omp for schedule(dynamic, 4)
    for (int i = 0; i < N; i++) a[i / 4] += x;
  }
}

static void privatising_clauses(void) {
  int last = 0, step = 0, scratch[4], sum = 0, histogram[4] = {0};
#pragma omp parallel for firstprivate(last) lastprivate(last) linear(step : 1) private(scratch)
  for (int i = 0; i < N; i++) {
    scratch[i % 4] = i;
    last = a[step++] = scratch[i % 4];
  }
#pragma omp parallel
  {
#pragma omp for reduction(+ : sum) nowait
    for (int i = 0; i < N; i++) sum += a[i];
#pragma omp for reduction(+ : histogram[:4]) schedule(dynamic)
    for (int i = 0; i < N; i++) histogram[i % 4]++;
#pragma omp sections reduction(+ : y)
    {
#pragma omp section
      y += sum;
#pragma omp section
      y += histogram[0];
    }
  }
}

static void mutual_exclusion(void) {
  omp_lock_t lock;
  omp_nest_lock_t nested;
  omp_init_lock(&lock);
  omp_init_nest_lock(&nested);
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 20; i++) {
#pragma omp critical(named)
    x++;
    while (!omp_test_lock(&lock)) {}
    y++;
    omp_unset_lock(&lock);
    omp_set_nest_lock(&nested);
    omp_set_nest_lock(&nested);
    omp_unset_nest_lock(&nested);
    a[0]++;
    omp_unset_nest_lock(&nested);
#pragma omp atomic
    a[1] += i;
#pragma omp atomic
    wide += i;
  }
}

static void ordered_loops(void) {
  static int grid[8][8];
#pragma omp parallel for ordered schedule(dynamic)
  for (int i = 1; i < N; i++)
#pragma omp ordered
    a[i] = a[i - 1];
#pragma omp parallel for ordered(2)
  for (int i = 1; i < 8; i++)
    for (int j = 1; j < 8; j++) {
#pragma omp ordered depend(sink : i - 1, j) depend(sink : i, j - 1)
      grid[i][j] = grid[i - 1][j] + grid[i][j - 1];
#pragma omp ordered depend(source)
    }
}

static void flags(void) {
  flag = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num()) {
    x = 1;
#pragma omp atomic write release
    flag = 1;
    y = 1;
#pragma omp flush
#pragma omp atomic write
    flag = 2;
  } else {
    for (int seen = 0; !seen;) {
#pragma omp atomic read acquire
      seen = flag;
    }
    x++;
    for (int seen = 0; seen < 2;) {
#pragma omp atomic read
      seen = flag;
    }
#pragma omp flush
    y++;
  }
  flag = 0;
#pragma omp parallel
  {
    for (int free = 0; !__atomic_compare_exchange_n(&flag, &free, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);)
      free = 0;
    x++;
    __atomic_store_n(&flag, 0, __ATOMIC_RELEASE);
  }
}

static void tasks(void) {
  int total = 0;
#pragma omp parallel
#pragma omp single
  {
    for (int round = 0; round < 3; round++) {
#pragma omp task depend(out : x)
      x = round;
      for (int i = 0; i < 3; i++) {
#pragma omp task depend(in : x) depend(mutexinoutset : y)
        y += x;
      }
    }
#pragma omp taskwait depend(in : y)
    a[0] = y;
#pragma omp task if (0)
    a[0]++;
#pragma omp task final(1)
    {
#pragma omp task
      a[0]++;
      a[0]++;
    }
#pragma omp taskwait
#pragma omp taskgroup
#pragma omp task untied
    {
      a[0]++;
#pragma omp taskyield
#pragma omp task
      a[0]++;
    }
#pragma omp taskloop reduction(+ : total) grainsize(8)
    for (int i = 0; i < N; i++) total += a[i];
#pragma omp taskgroup task_reduction(+ : total)
    for (int i = 0; i < 20; i++) {
#pragma omp task in_reduction(+ : total)
      total += i;
    }
#pragma omp taskgroup task_reduction(+ : total)
#pragma omp taskloop simd in_reduction(+ : total)
    for (int i = 0; i < N; i++) total += a[i];
    omp_event_handle_t event;
#pragma omp task detach(event) depend(out : x)
    a[1] = total;
#pragma omp task
    {
      a[2] = 1;
      omp_fulfill_event(event);
    }
#pragma omp task depend(in : x)
    a[1] += a[2];
  }
}

static void teams_and_nesting(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(a)
  for (int i = 0; i < N; i++) sum += a[i]++;
  omp_set_max_active_levels(2);
#pragma omp parallel for num_threads(3) schedule(dynamic)
  for (int i = 0; i < 10; i++) {
    int row[20];
#pragma omp parallel for num_threads(2)
    for (int j = 0; j < 20; j++) row[j] = j;
    b[i] = row[0] + row[19];
  }
#pragma omp parallel sections num_threads(1)
  {
#pragma omp section
    x++;
#pragma omp section
    x++;
  }
}

static void twice(const int *from, int *to) {
  int own[2] = {*from, *from}, *volatile part = own;
  *to = part[0] + part[1];
}

static void simd_loops(int width) {
  int sum = 0, temporary, scratch[2], varying[width];
#pragma omp simd safelen(4)
  for (int i = 4; i < N; i++) a[i] = a[i - 4];
#pragma omp simd reduction(+ : sum) private(temporary, scratch, varying)
  for (int i = 0; i < N; i++) {
    int inner;
    temporary = a[i];
    twice(&a[i], &inner);
    twice(&inner, scratch);
    twice(scratch, varying);
    sum += temporary + varying[0];
  }
#pragma omp simd
  for (int i = 1; i < N; i++)
#pragma omp ordered simd
    a[i] = a[i - 1];
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 0; i < N; i++) {
    sum += a[i];
#pragma omp scan inclusive(sum)
    b[i] = sum;
  }
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < N; i++) {
    sum += a[i];
#pragma omp scan inclusive(sum)
    b[i] = sum;
  }
}

static void simd_scans(void) {
  int sum = 0;
#pragma omp simd reduction(inscan, + : sum)
  for (int i = 0; i < N; i++) {
    sum += a[i] = i;
#pragma omp scan inclusive(sum)
    b[i] = sum + a[i / 2];
  }
#pragma omp simd reduction(inscan, max : sum)
  for (int i = 0; i < N; i++) {
    b[i] = sum;
#pragma omp scan exclusive(sum)
    sum = a[i] > sum ? a[i] : sum;
  }
}

static void teams_of_one_thread(void) {
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1)
  for (int i = 1; i < N; i++) a[i] = a[i - 1];
#pragma omp task
  x++;
#pragma omp task
  x++;
#pragma omp taskwait
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t barrier;
static sem_t posted;
static int setting;

static void set_up(void) { setting = 1; }

static void *worker(void *argument) {
  long id = (long)argument;
  pthread_once(&once, set_up);
  a[id] += setting;
  pthread_barrier_wait(&barrier);
  b[id] = a[1 - id];
  pthread_rwlock_rdlock(&table);
  b[id] += y;
  pthread_rwlock_unlock(&table);
  pthread_rwlock_wrlock(&table);
  y++;
  pthread_rwlock_unlock(&table);
  if (id) x = 1;
  pthread_mutex_lock(&mutex);
  if (id) flag = 1, pthread_cond_signal(&condition);
  while (!flag) pthread_cond_wait(&condition, &mutex);
  pthread_mutex_unlock(&mutex);
  if (id) sem_wait(&posted), x++;
  else x++, sem_post(&posted);
  return NULL;
}

static void pthreads(void) {
  pthread_t threads[2];
  flag = 0;
  pthread_barrier_init(&barrier, NULL, 2);
  sem_init(&posted, 0, 0);
  for (long id = 0; id < 2; id++) pthread_create(&threads[id], NULL, worker, (void *)id);
  for (long id = 0; id < 2; id++) pthread_join(threads[id], NULL);
  x += b[0] + b[1];
}

int main(void) {
  barriers();
  privatising_clauses();
  mutual_exclusion();
  ordered_loops();
  flags();
  tasks();
  teams_and_nesting();
  simd_loops(2);
  simd_scans();
  teams_of_one_thread();
  pthreads();
  puts("done");
}
