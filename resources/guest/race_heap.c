/* Allocation, for the linker's --wrap. A block's history ends with the block, and freeing it is a write. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#include "device.h"
#include "race_log.h"

enum { RESTING_BLOCKS = 1024, RESTING_BYTES = 1 << 20, LARGEST_RESTING = 16 << 20 };
enum { YOUTH = 16 << 20 }; /* until a program has freed so many bytes, all of them may rest */
enum { RED_ZONE = 56 }; /* with the C library's header, it keeps any two blocks off one line */

void *__real_malloc(size_t size), __real_free(void *block), *__real_realloc(void *block, size_t size);
size_t __real_malloc_usable_size(void *block);
#define usable_size __real_malloc_usable_size

INLINE void remove_fences(void *block) {
  if (block) __inspector_remove_fences((word)block, usable_size(block));
}

/* A fence must go with its block, whoever frees that. */
#ifdef __x86_64__
extern __attribute__((weak)) void *__libc_malloc(size_t size), *__inspector_host;

/* A host's libraries were bound to its own `free` before we came. */
INLINE int has_fences(void) { return __real_malloc == __libc_malloc && !&__inspector_host; }

/* dlsym drops a pending error by calling `free`, so it is asked only for another library's allocator. */
extern __attribute__((weak)) void __libc_free(void *block), *__libc_realloc(void *block, size_t size);
#define LOOKED_UP(name) ({ static __typeof__(name) *next; next ?: (next = dlsym(RTLD_NEXT, #name)); })
#define NEXT(name) (__real_malloc == __libc_malloc ? __libc_##name : LOOKED_UP(name))
__attribute__((weak)) EXPORTED void free(void *block) {
  if (has_fences()) remove_fences(block);
  if (block) NEXT(free)(block);
}

__attribute__((weak)) EXPORTED void *realloc(void *block, size_t size) {
  if (has_fences()) remove_fences(block);
  return NEXT(realloc)(block, size);
}
#define before_release(block)
#else
INLINE int has_fences(void) { return !is_users(__real_malloc); }
#define before_release(block) (has_fences() ? remove_fences(block) : (void)0)
#endif

/* The program's own allocator gets the size that was asked for. */
INLINE size_t padded(const void *allocator, size_t size) {
  return is_users(allocator) || size + RED_ZONE < size ? size : size + RED_ZONE;
}

INLINE size_t product(size_t count, size_t size) { return __builtin_mul_overflow(count, size, &size) ? -1 : size; }

const void *__inspector_heap_caller;

INLINE uint64_t heap_place(const void *caller) {
  if (!is_users(caller)) caller = __inspector_heap_caller, __inspector_heap_caller = NULL;
  return call_place(caller);
}

/* `allocator` was given the padded size, unless it is null. */
INLINE void *fresh(void *block, size_t size, const void *allocator) {
  if (!block) return NULL;
  if (allocator && !is_users(allocator) && has_fences()) {
    if (__inspector_starts_block((word)block)) remove_fences(block); /* `new` has called malloc */
    __inspector_fence_block((word)block, size, RED_ZONE);
  }
  __inspector_filter_edges((word)block, size, 1);
  IF_DEVICE(block, (word)block, size, 1);
  record(block, (uint8_t)(size >> 32) << 8 | ALLOCATE, heap_place(CALLER) | (uint32_t)size);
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
static size_t first_resting, resting_count, resting_bytes, freed_bytes;

static uint16_t resting_by_hash[1 << 16];

INLINE uint16_t *namesakes(void *block) { return &resting_by_hash[(uintptr_t)block * 0x9E3779B97F4A7C15 >> 48]; }

static int is_resting(void *block) {
  for (size_t age = 0; *namesakes(block) && age < resting_count; age++)
    if (resting[(first_resting + age) % RESTING_BLOCKS].block == block) return 1;
  return 0;
}

int __inspector_is_freed(word address) {
  for (size_t age = 0; age < resting_count; age++) {
    const struct resting *each = &resting[(first_resting + age) % RESTING_BLOCKS];
    if (address - (word)each->block < each->size) return 1;
  }
  return 0;
}

extern const char __ehdr_start[], _end[];

/* A block that a library allocated has no fences, and is taken on trust. */
static int is_no_block(word address) {
  if (!address || !has_fences() || __inspector_starts_block(address)) return 0;
  const struct thread *thread = control.thread;
  if (address - (word)__ehdr_start < (word)(_end - __ehdr_start) || __inspector_is_on_stack(address) ||
      address - thread->stack_floor < thread->stack_top - thread->stack_floor)
    return 1;
  word block = __inspector_block_below(address);
  return block && address < block + usable_size((void *)block);
}

void __inspector_abort(void);

/* The run ends, as it would in glibc. */
INLINE void require_block(void *block, const void *release, const void *caller) {
  int is_freed = is_resting(block);
  if (!is_freed && (is_users(release) || !is_users(caller) || !is_no_block((word)block))) return;
  __inspector_fault((word)block, is_freed ? SECOND_FREE : FREE_OF_NO_BLOCK, call_place(caller));
  __inspector_abort();
}

static int is_releasing; /* `delete` may call free */

static void release_oldest(void) {
  struct resting oldest = resting[first_resting++ % RESTING_BLOCKS];
  --*namesakes(oldest.block);
  resting_count--;
  resting_bytes -= oldest.size;
  __inspector_filter_edges((word)oldest.block, oldest.size, 0);
  record(oldest.block, FORGET, oldest.size);
  before_release(oldest.block);
  is_releasing = 1, oldest.release(oldest.block, oldest.size), is_releasing = 0;
}

/* The C library notices a damaged heap only when it is given the blocks. */
__attribute__((destructor(101))) static void release_all(void) {
  while (resting_count) release_oldest();
}

/* `size` is 0 if the caller gave none, and `release` may ignore it. The program's own operator delete must not be kept waiting. */
static void deallocate(void *block, size_t size, void (*release)(void *, size_t), const void *caller) {
  require_block(block, release, caller);
  size = size || !block ? size : usable_size(block);
  if (block) IF_DEVICE(block, (word)block, size, 0);
  int may_rest = is_users(caller) || (!is_releasing && __inspector_starts_block((word)block));
  if (!block || size > LARGEST_RESTING || !may_rest || is_users(release)) {
    retire(block, size, caller);
    if (!is_users(release)) before_release(block);
    return release(block, size);
  }
  uint64_t where = call_place(caller);
  log_calls(), end_stretch(); /* the accesses before it meet no new fence */
  if (where && needs_log((word)block, size, WRITES, where)) add_bytes((word)block, size, WRITES, where);
  if ((where = heap_place(caller))) record(block, RESTS, where);
  if (__inspector_starts_block((word)block)) __inspector_fence_freed((word)block, usable_size(block));
  freed_bytes += size;
  size_t most_bytes = freed_bytes < YOUTH ? YOUTH : RESTING_BYTES;
  while (resting_count == RESTING_BLOCKS || (resting_count && resting_bytes + size > most_bytes))
    release_oldest();
  resting[(first_resting + resting_count++) % RESTING_BLOCKS] = (struct resting){block, size, release};
  resting_bytes += size;
  ++*namesakes(block);
}

#define ALLOCATOR(name, linkage, parameters, arguments, size) \
  linkage void *__real_##name parameters;                     \
  void *__wrap_##name parameters { return fresh(__real_##name arguments, size, __real_##name); }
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
#define ALIGNED_NEW(name) \
  ALLOCATOR(name, OPTIONAL, (size_t size, size_t alignment), (padded(__real_##name, size), alignment), size)
ALIGNED_NEW(_ZnwmSt11align_val_t)
ALIGNED_NEW(_ZnamSt11align_val_t)
DEALLOCATOR(free, , (void *block), 0)
DEALLOCATOR(_ZdlPv, OPTIONAL, (void *block), 0)
DEALLOCATOR(_ZdaPv, OPTIONAL, (void *block), 0)
DEALLOCATOR(_ZdlPvm, OPTIONAL, (void *block, size_t size), size)
DEALLOCATOR(_ZdaPvm, OPTIONAL, (void *block, size_t size), size)

void *__real_mmap(void *wish, size_t size, int protection, int flags, int file, long offset);
void *__wrap_mmap(void *wish, size_t size, int protection, int flags, int file, long offset) {
  void *block = __real_mmap(wish, size, protection, flags, file, offset);
  return block != MAP_FAILED && is_users(CALLER) ? fresh(block, size, NULL) : block;
}

/* In a young program the block always moves, so that a pointer to the old one is noticed. */
void *__wrap_realloc(void *block, size_t size) {
  require_block(block, __real_realloc, CALLER);
  size_t old_size = block ? usable_size(block) : 0;
  if (block && size && has_fences() && is_users(CALLER) && freed_bytes + old_size < YOUTH) {
    void *moved = fresh(__real_malloc(padded(__real_malloc, size)), size, __real_malloc);
    if (!moved) return NULL;
    memcpy(moved, block, old_size < size ? old_size : size);
    deallocate(block, old_size, (void (*)(void *, size_t))__real_free, CALLER);
    return moved;
  }
  IF_DEVICE(block, (word)block, old_size, 0);
  retire(block, old_size, CALLER);
  before_release(block);
  return fresh(__real_realloc(block, size || !block ? padded(__real_realloc, size) : 0), size, __real_realloc);
}

/* The program may use all that it is told of. */
size_t __wrap_malloc_usable_size(void *block) {
  if (has_fences()) remove_fences(block);
  return usable_size(block);
}

int __real_posix_memalign(void **block, size_t alignment, size_t size);
int __wrap_posix_memalign(void **block, size_t alignment, size_t size) {
  int error = __real_posix_memalign(block, alignment, padded(__real_posix_memalign, size));
  if (!error) fresh(*block, size, __real_posix_memalign);
  return error;
}
