/* Allocation, for the linker's --wrap. A block's history ends with the block, and freeing it is a write. */
#include <malloc.h>
#include <sys/mman.h>

#include "device.h"
#include "race_log.h"

enum { RESTING_BLOCKS = 1024, RESTING_BYTES = 1 << 20, LARGEST_RESTING = 16 << 20 };
enum { RED_ZONE = 56 }; /* with the C library's header, it keeps any two blocks off one line */

/* The program's own allocator gets the size that was asked for. */
INLINE size_t padded(const void *allocator, size_t size) {
  return is_users(allocator) || size + RED_ZONE < size ? size : size + RED_ZONE;
}

INLINE size_t product(size_t count, size_t size) { return __builtin_mul_overflow(count, size, &size) ? -1 : size; }

INLINE void *fresh(void *block, size_t size) {
  if (!block) return NULL;
  __inspector_filter_edges((word)block, size, 1);
  IF_DEVICE(block, (word)block, size, 1);
  record(block, (uint8_t)(size >> 32) << 8 | ALLOCATE, call_place(CALLER) | (uint32_t)size);
  return block;
}

/* A library may have ordered its free in ways that no probe saw. */
INLINE void retire(void *block, size_t size, const void *caller) {
  if (!block) return;
  uint64_t where = place(caller, NULL);
  end_stretch();
  __inspector_filter_edges((word)block, size, 0);
  if (is_users(caller) && needs_log((word)block, size, WRITES, where)) add_range((word)block, FREE, where, size, 1);
  record(block, FORGET, size);
}

/* The latest blocks that the program freed. They stay allocated, so a later use still meets the free. */
static struct resting { void *block; size_t size; void (*release)(void *, size_t); } resting[RESTING_BLOCKS];
static size_t first_resting, resting_count, resting_bytes;

static uint16_t resting_by_hash[1 << 16];

INLINE uint16_t *namesakes(void *block) { return &resting_by_hash[(uintptr_t)block * 0x9E3779B97F4A7C15 >> 48]; }

static int is_resting(void *block) {
  for (size_t age = 0; *namesakes(block) && age < resting_count; age++)
    if (resting[(first_resting + age) % RESTING_BLOCKS].block == block) return 1;
  return 0;
}

void __inspector_freed_twice(const void *caller);

static void release_oldest(void) {
  struct resting oldest = resting[first_resting++ % RESTING_BLOCKS];
  --*namesakes(oldest.block);
  resting_count--;
  resting_bytes -= oldest.size;
  __inspector_filter_edges((word)oldest.block, oldest.size, 0);
  record(oldest.block, FORGET, oldest.size);
  oldest.release(oldest.block, oldest.size);
}

/* The C library notices a damaged heap only when it is given the blocks. */
__attribute__((destructor(101))) static void release_all(void) {
  while (resting_count) release_oldest();
}

/* `release` may ignore the size. The program's own operator delete must not be kept waiting. */
static void deallocate(void *block, size_t size, void (*release)(void *, size_t), const void *caller) {
  if (is_resting(block)) __inspector_freed_twice(caller);
  if (block) IF_DEVICE(block, (word)block, size, 0);
  if (!block || size > LARGEST_RESTING || !is_users(caller) || is_users(release)) {
    retire(block, size, caller);
    return release(block, size);
  }
  record_bytes(block, size, WRITES, place(caller, NULL));
  while (resting_count == RESTING_BLOCKS || (resting_count && resting_bytes + size > RESTING_BYTES))
    release_oldest();
  resting[(first_resting + resting_count++) % RESTING_BLOCKS] = (struct resting){block, size, release};
  resting_bytes += size;
  ++*namesakes(block);
}

#define ALLOCATOR(name, linkage, parameters, arguments, size) \
  linkage void *__real_##name parameters;                     \
  void *__wrap_##name parameters { return fresh(__real_##name arguments, size); }
#define DEALLOCATOR(name, linkage, parameters, size) \
  linkage void __real_##name parameters;             \
  void __wrap_##name parameters { deallocate(block, size, (void (*)(void *, size_t))__real_##name, CALLER); }
/* A C program has none of C++'s operators. */
#define OPTIONAL __attribute__((weak))

ALLOCATOR(malloc, , (size_t size), (padded(__real_malloc, size)), size)
ALLOCATOR(calloc, , (size_t count, size_t size), (1, padded(__real_calloc, product(count, size))), count * size)
ALLOCATOR(aligned_alloc, , (size_t alignment, size_t size), (alignment, padded(__real_aligned_alloc, size)), size)
ALLOCATOR(memalign, , (size_t alignment, size_t size), (alignment, padded(__real_memalign, size)), size)
ALLOCATOR(_Znwm, OPTIONAL, (size_t size), (padded(__real__Znwm, size)), size)
ALLOCATOR(_Znam, OPTIONAL, (size_t size), (padded(__real__Znam, size)), size)
DEALLOCATOR(free, , (void *block), malloc_usable_size(block))
DEALLOCATOR(_ZdlPv, OPTIONAL, (void *block), malloc_usable_size(block))
DEALLOCATOR(_ZdaPv, OPTIONAL, (void *block), malloc_usable_size(block))
DEALLOCATOR(_ZdlPvm, OPTIONAL, (void *block, size_t size), size)
DEALLOCATOR(_ZdaPvm, OPTIONAL, (void *block, size_t size), size)

void *__real_mmap(void *wish, size_t size, int protection, int flags, int file, long offset);
void *__wrap_mmap(void *wish, size_t size, int protection, int flags, int file, long offset) {
  void *block = __real_mmap(wish, size, protection, flags, file, offset);
  return block != MAP_FAILED && is_users(CALLER) ? fresh(block, size) : block;
}

void *__real_realloc(void *block, size_t size);
void *__wrap_realloc(void *block, size_t size) {
  if (is_resting(block)) __inspector_freed_twice(CALLER);
  IF_DEVICE(block, (word)block, malloc_usable_size(block), 0);
  retire(block, malloc_usable_size(block), CALLER);
  return fresh(__real_realloc(block, size ? padded(__real_realloc, size) : 0), size);
}

int __real_posix_memalign(void **block, size_t alignment, size_t size);
int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  int error = __real_posix_memalign(block, alignment, padded(__real_posix_memalign, size));
  if (!error) fresh(*block, size);
  return error;
}
