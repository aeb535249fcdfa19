/* Claims the spool, and appends each thread's records to it. */
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { POPULATE_WRITE = 23, PAGE_BYTES = 4096 };

struct header *spool;
_Thread_local struct thread self;

static int file;
static struct stat identity;
static pthread_key_t thread_key;
static _Atomic uint32_t thread_count;
static _Atomic bool is_full;

static struct header *_Atomic parents_spool; /* in a forked child, until that is counted */

static void leave_to_parent(void) {
  if (spool)
    parents_spool = spool;
  spool = NULL;
}

void count_forked_child(void) {
  struct header *header = parents_spool ? atomic_exchange(&parents_spool, NULL) : NULL;
  if (header)
    header->other_processes++;
}

__attribute__((destructor)) static void note_exit(void) {
  if (spool)
    spool->exited = 1;
}

static void release_chunk(void) {
  if (self.chunk)
    munmap(self.chunk, CHUNK_BYTES);
  self.chunk = NULL;
}

static void end_thread(void *unused) {
  if (!self.known_to_runtime && enter_tool()) {
    append((struct record){.kind = THREAD_END});
    leave_tool();
  }
  release_chunk();
  forget_frames();
  remove_signal_stack();
}

static void open_spool(void) {
  const char *path = getenv("INSPECTOR_SPOOL");
  if (!path || (file = open(path, O_RDWR | O_CLOEXEC)) < 0)
    return;
  bool is_whole = !fstat(file, &identity) && identity.st_size >= (off_t)sizeof *spool;
  struct header *header =
      is_whole ? mmap(NULL, sizeof *header, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (header != MAP_FAILED && !memcmp(header->magic, "\x89IRSPOOL", sizeof header->magic)) {
    if (atomic_compare_exchange_strong(&header->owner, &(uint32_t){0}, getpid())) {
      pthread_key_create(&thread_key, end_thread);
      pthread_atfork(NULL, NULL, leave_to_parent);
      watch_for_crashes();
      spool = header;
      return;
    }
    header->other_processes++;
  }
  close(file);
}

/* Only a process that has something to record claims it, so shells and launchers pass it on. */
bool claim_spool(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  int saved_errno = errno;
  pthread_once(&once, open_spool);
  errno = saved_errno;
  return spool;
}

__attribute__((noinline)) static void prepare_thread(void) {
  int saved_errno = errno;
  pthread_attr_t attributes;
  if (!pthread_getattr_np(pthread_self(), &attributes)) {
    void *bottom;
    pthread_attr_getstack(&attributes, &bottom, &self.stack_size);
    pthread_attr_destroy(&attributes);
    self.stack_top = (uintptr_t)bottom + self.stack_size;
  }
  self.type = self.type == WORKER ? WORKER : syscall(SYS_gettid) == getpid() ? INITIAL : OTHER;
  self.number = thread_count++;
  self.prepared = true;
  pthread_setspecific(thread_key, &self);
  add_signal_stack();
  errno = saved_errno;
}

bool enter_tool(void) {
  if (!spool)
    return false;
  if (self.busy) {
    spool->lost_events++;
    return false;
  }
  self.busy = true;
  if (!self.prepared)
    prepare_thread();
  return true;
}

void leave_tool(void) { self.busy = false; }

/* 0 on a stack that is not the thread's own, such as a coroutine's. */
uint32_t depth_of(uintptr_t stack_pointer) {
  uintptr_t depth = self.stack_top - stack_pointer;
  return depth > self.stack_size + (64 << 20) ? 0 : depth > UINT32_MAX ? UINT32_MAX : depth;
}

/* The program may have closed our descriptor and opened a file of its own under that number. Beyond the
   limit on a file's size, it would get a signal. */
static bool may_grow_to(off_t size) {
  struct stat now;
  struct rlimit limit;
  return !fstat(file, &now) && now.st_dev == identity.st_dev && now.st_ino == identity.st_ino &&
         !getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)size <= limit.rlim_cur;
}

/* Zeros are written first, so that a full disk ends the recording and not the program. That also gets
   the pages faster than faulting on a hole does. libc's pwrite would be a cancellation point. */
__attribute__((noinline)) static bool start_chunk(void) {
  static char zeros[CHUNK_BYTES];
  int saved_errno = errno;
  release_chunk();
  uint32_t index = spool->chunks++;
  off_t offset = sizeof *spool + (off_t)index * CHUNK_BYTES;
  struct chunk *chunk = MAP_FAILED;
  if (index < MOST_CHUNKS && may_grow_to(offset + CHUNK_BYTES) &&
      syscall(SYS_pwrite64, file, zeros, (size_t)CHUNK_BYTES, offset) == CHUNK_BYTES)
    chunk = mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (chunk == MAP_FAILED) {
    is_full = true;
  } else {
    madvise(chunk, CHUNK_BYTES, POPULATE_WRITE); /* one call in place of a fault on each page */
    chunk->thread = self.number;
    chunk->stack_size = self.stack_size;
    self.chunk = chunk;
  }
  errno = saved_errno;
  return self.chunk;
}

void append(struct record record) {
  uint32_t count = self.chunk ? atomic_load_explicit(&self.chunk->progress, memory_order_relaxed) / 2 : 0;
  bool needs_chunk = !self.chunk || count == CHUNK_RECORDS;
  if (is_full || (needs_chunk && !start_chunk())) { /* all threads stop together, so the trace is a prefix */
    spool->lost_events++;
    return;
  }
  count = needs_chunk ? 0 : count;
  note_module(record.address);
  struct chunk *chunk = self.chunk;
  atomic_store_explicit(&chunk->progress, 2 * count + 1, memory_order_release);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  record.time = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
  if (!self.begun) { /* with its first record, so that a reader learns its place in a team at once */
    chunk->records[count++] = (struct record){record.time, .kind = THREAD_BEGIN, .detail = self.type};
    self.begun = true;
  }
  chunk->records[count++] = record;
  atomic_store_explicit(&chunk->progress, 2 * count, memory_order_release);
}

static int describe_module(struct dl_phdr_info *info, size_t size, void *result) {
  struct module *module = result;
  uint64_t start = UINT64_MAX, end = 0;
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++)
    if (segment->p_type == PT_LOAD) {
      uint64_t first = info->dlpi_addr + segment->p_vaddr;
      start = first < start ? first : start;
      end = first + segment->p_memsz > end ? first + segment->p_memsz : end;
    }
  if (module->start < start || module->start >= end)
    return 0;
  module->start = start, module->end = end, module->bias = info->dlpi_addr;
  char path[PATH_MAX]; /* after a crash, malloc may be locked */
  if (realpath(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", path))
    strncpy(module->path, path, sizeof module->path - 1);
  return 1;
}

/* A slot is filled after it is counted, so two threads may list one module twice. That does no harm. */
__attribute__((noinline)) static void find_module(uint64_t address) {
  uint32_t count = spool->module_count;
  for (uint32_t index = 0; index < count && index < MOST_MODULES; index++)
    if (holds(self.module = &spool->modules[index], address))
      return;
  if (count >= MOST_MODULES || (count = spool->module_count++) >= MOST_MODULES)
    return;
  int saved_errno = errno;
  struct module found = {address, address + PAGE_BYTES}, *slot = &spool->modules[count];
  dl_iterate_phdr(describe_module, &found);
  memcpy(slot->path, found.path, sizeof slot->path);
  slot->bias = found.bias, slot->end = slot->start = found.start;
  atomic_thread_fence(memory_order_release);
  slot->end = found.end;
  errno = saved_errno;
}

void note_module(uint64_t address) {
  if (address && !(self.module && holds(self.module, address)))
    find_module(address);
}
