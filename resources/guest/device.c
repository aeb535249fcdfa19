/* Checks every access of a program that has `target` regions against the state of its bytes. A mapped variable has two
   copies, which are *twins*: a write to one makes the other stale. As in Arbalest (Yu et al., IPDPS 2021), but by the byte.
   inspector/offload/shadow.py mirrors these tables, and inspector/machine/device_codes.py explains the states. */
#include <sys/mman.h>

#include "device.h"
#include "race_log.h"

enum { PAGE_BYTES = 1 << SHADOW_PAGE_BITS, GRANULE = 8, MUTED = 1 << 12 };
#define FAULTS (BYTE_STALE | BYTE_OUTDATED | BYTE_UNSET | BYTE_ABSENT)
#define EACH_BYTE 0x0101010101010101

struct page {
  word flip; /* BYTE_ABSENT in each byte if it is the device's memory, where an untouched state is no mapping's */
  word low, high; /* no state outside these addresses was ever set */
  _Alignas(SHADOW_HEADER) uint8_t state[PAGE_BYTES];
  uint8_t seen[PAGE_BYTES]; /* what a faulty byte held. If that has changed, code without probes has written it */
  uint8_t is_hosts[PAGE_BYTES / GRANULE];
};
struct twin { word begin, end, other, writer; };
struct resident { word address, copy, size; }; /* a `declare target` variable */
struct kernel { word is_running; struct { word low, high; } host_stacks[2]; void *scalars[SHARED_SCALARS]; };

struct {
  word twin_count;
  struct twin *twins; /* sorted */
  word resident_count;
  struct resident *residents;
  word is_swapped; /* the residents' addresses hold the device's copies */
  word shares_memory;
  struct kernel *kernel_of[DEVICE_THREADS];
  struct page *pages[SHADOW_PAGES];
} __inspector_device __attribute__((used, retain));
#define device __inspector_device

static struct kernel *kernel; /* of the running thread; null on the host */

void __inspector_device_begin(void), __inspector_device_fault(word address, word size, word fault, word caller);
void *__real_mmap(void *wish, size_t size, int protection, int flags, int file, long offset);

/* After the program's own constructors, so that the device starts with constructed objects. */
__attribute__((constructor)) static void begin(void) { __inspector_device_begin(); }

INLINE struct page **slot_of(word address) { return &device.pages[address >> SHADOW_PAGE_BITS & (SHADOW_PAGES - 1)]; }
INLINE word offset_of(word address) { return address & (PAGE_BYTES - 1); }
INLINE word least(word a, word b) { return a < b ? a : b; }
INLINE word in_page(word address, word size) { return least(size, PAGE_BYTES - offset_of(address)); }
INLINE uint8_t *state_of(word address) { return &(*slot_of(address))->state[offset_of(address)]; }
INLINE uint8_t *seen_of(word address) { return state_of(address) + PAGE_BYTES; }
INLINE uint8_t value_of(word address) { return *(volatile uint8_t *)address; }
INLINE int is_devices(word address) { return *slot_of(address) && (*slot_of(address))->flip; }

INLINE struct twin *twin_of(word address) {
  word low = 0, high = device.twin_count;
  while (low < high) {
    word middle = (low + high) / 2;
    struct twin *twin = &device.twins[middle];
    if (address < twin->begin) high = middle;
    else if (address >= twin->end) low = middle + 1;
    else return twin;
  }
  return NULL;
}

INLINE int is_hosts(struct page *page, word address) {
  return (page && page->is_hosts[offset_of(address) / GRANULE]) ||
         (kernel->host_stacks[0].low <= address && address < kernel->host_stacks[0].high) ||
         (kernel->host_stacks[1].low <= address && address < kernel->host_stacks[1].high);
}

/* The engine clears a state that it has reported. Other faults would recur, so their code is heard only once. */
static __attribute__((noinline, cold)) void report(word address, word size, word fault, word caller) {
  static word muted[MUTED];
  if (device.shares_memory || muted[caller % MUTED] == caller) return;
  if (fault & (BYTE_ABSENT | BYTE_FOREIGN)) muted[caller % MUTED] = caller;
  __inspector_device_fault(address, size, fault, caller);
}

/* All that lie in one page. */
static void write_bytes(struct page *page, word address, word size, word caller) {
  uint8_t *state = &page->state[offset_of(address)], flip = page->flip;
  for (word index = 0, count; index < size; index += count) {
    count = 1;
    if (state[index] == flip) continue;
    if ((state[index] ^ flip) & BYTE_ABSENT) return report(address + index, size, BYTE_ABSENT | BYTE_WRITTEN, caller);
    struct twin *twin = twin_of(address + index);
    if (!twin) {
      state[index] = flip;
      continue;
    }
    word other = twin->other + address + index - twin->begin;
    uint8_t *others = state_of(other), other_flip = (*slot_of(other))->flip;
    count = in_page(other, least(size - index, twin->end - address - index));
    twin->writer = caller;
    for (word each = 0; each < count; each++) {
      if (state[index + each] == flip) continue;
      state[index + each] = flip;
      if (!kernel && others[each] & BYTE_UNSET) continue;
      others[each] = BYTE_STALE | other_flip, others[PAGE_BYTES + each] = value_of(other + each);
    }
  }
}

/* A read of which only a part is unset may be one of padding, so it passes. */
static void read_bytes(struct page *page, word address, word size, word caller, uint8_t faults) {
  uint8_t *state = &page->state[offset_of(address)], *seen = state + PAGE_BYTES, flip = page->flip;
  word unset = 0, stale = 0;
  for (word index = 0; index < size; index++) {
    uint8_t fault = (state[index] ^ flip) & faults;
    if (!fault) continue;
    if (fault & BYTE_ABSENT) return report(address + index, size, BYTE_ABSENT, caller);
    if (value_of(address + index) != seen[index]) return write_bytes(page, address, size, caller);
    struct twin *twin = fault & BYTE_STALE ? twin_of(address + index) : NULL;
    word other = twin ? twin->other + address + index - twin->begin : 0;
    if (fault & BYTE_UNSET) unset++;
    else if (other && value_of(other) == seen[index]) state[index] = BYTE_SHARED | flip, *state_of(other) |= BYTE_SHARED;
    else stale = stale ?: address + index;
  }
  if (stale) report(stale, size, *state_of(stale) & (BYTE_STALE | BYTE_OUTDATED), caller);
  else if (unset == size) report(address, size, BYTE_UNSET, caller);
}

/* `faults` are those that a read minds. Without any, it is a write. */
static __attribute__((noinline)) void check_states(word address, word size, word caller, uint8_t faults) {
  for (word count; size && size < 1UL << 40; address += count, size -= count) {
    struct page *page = *slot_of(address);
    count = in_page(address, size);
    if (!page || (!page->flip && (address >= page->high || address + count <= page->low))) continue;
    faults ? read_bytes(page, address, count, caller, faults) : write_bytes(page, address, count, caller);
  }
}

INLINE int is_foreign(word address, word size, word caller, uint8_t faults) {
  struct page *page = *slot_of(address);
  if (page && page->flip ? kernel != NULL : !kernel || !is_hosts(page, address)) return 0;
  report(address, size, BYTE_FOREIGN | (faults ? 0 : BYTE_WRITTEN), caller);
  return 1;
}

INLINE void check(word address, word size, word caller, uint8_t faults) {
  if (size && !is_foreign(address, size, caller, faults)) check_states(address, size, caller, faults);
}

/* The probes give their address back, for GCC's code. */
#define PROBES(size, type)                                                                         \
  INLINE word access##size(word address, word caller, uint8_t faults) {                            \
    typedef type unaligned __attribute__((aligned(1)));                                            \
    struct page *page = *slot_of(address);                                                         \
    if (is_foreign(address, size, caller, faults) || !page) return address;                        \
    type state = *(unaligned *)&page->state[offset_of(address)] ^ page->flip;                      \
    if (faults ? state & FAULTS * EACH_BYTE : state) check_states(address, size, caller, faults);  \
    return address;                                                                                \
  }                                                                                                \
  word __inspector_device_read##size(word address) { return access##size(address, (word)CALLER, FAULTS); } \
  word __inspector_device_write##size(word address) { return access##size(address, (word)CALLER, 0); }
PROBES(1, uint8_t) PROBES(2, uint16_t) PROBES(4, uint32_t) PROBES(8, uint64_t)

#ifdef __x86_64__
typedef struct { word address, size; } given;
#define GIVE_BACK return (given){address, size}
#else
typedef void given;
#define GIVE_BACK
#endif
given __inspector_device_read(word address, word size) {
  check(address, size, (word)CALLER, FAULTS);
  GIVE_BACK;
}
given __inspector_device_write(word address, word size) {
  check(address, size, (word)CALLER, 0);
  GIVE_BACK;
}

/* To copy unset bytes within the device's memory is no fault. They stay unset. */
void __inspector_device_copy(word target, word source, word size) {
  int keeps_unset = is_devices(target) && is_devices(source);
  check(source, size, (word)CALLER, keeps_unset ? FAULTS & ~BYTE_UNSET : FAULTS);
  check(target, size, (word)CALLER, 0);
  for (word index = 0; keeps_unset && index < size && is_devices(target + index) && is_devices(source + index); index++)
    if (*state_of(source + index) & BYTE_UNSET && *state_of(target + index) & BYTE_ABSENT)
      *state_of(target + index) |= BYTE_UNSET, *seen_of(target + index) = *seen_of(source + index);
}

void __inspector_device_call(word address, word size, uint32_t kind, const void *caller, int takes_either) {
  uint8_t faults = kind & WRITES ? 0 : FAULTS;
  takes_either ? check_states(address, size, (word)caller, faults) : check(address, size, (word)caller, faults);
}

/* A variable's life has ended. If it is still mapped, the next one at its address has that twin. */
void __inspector_device_forget(word address, word size) {
  for (word count; size; address += count, size -= count) {
    struct page *page = *slot_of(address);
    count = in_page(address, size);
    if (!page || page->flip) continue;
    for (word at = address < page->low ? page->low : address, end = least(address + count, page->high); at < end; at++)
      if (*state_of(at)) *state_of(at) = twin_of(at) ? BYTE_SHARED : 0;
  }
}

void __inspector_device_block(word address, word size, int begins) {
  int is_hosts = begins && !kernel;
  begins ? check_states(address, size, 0, 0) : __inspector_device_forget(address, size);
  for (word count; size; address += count, size -= count) {
    struct page **page = slot_of(address);
    count = in_page(address, size);
    if (!*page && is_hosts) {
      void *new = __real_mmap(NULL, sizeof **page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      *page = new == MAP_FAILED ? NULL : new;
    }
    if (*page) __builtin_memset(&(*page)->is_hosts[offset_of(address) / GRANULE], is_hosts, (count + GRANULE - 1) / GRANULE);
  }
}

/* The runtime has copied these bytes for a clause. Only the race detector hears of it. */
__attribute__((used, retain)) void __inspector_device_moved(void *address, word size, uint32_t kind, void *caller) {
  if (is_users(caller)) record_bytes(address, size, kind, place(caller, NULL));
}

/* As if the construct that returns to `caller` had called the region, so that stacks go on from there. */
__attribute__((used, retain)) void __inspector_device_run(void (*region)(void *), void *arguments, const char *caller) {
  struct call *own = __inspector_next_call++;
  *own = (struct call){(word)__builtin_frame_address(0), caller, (const char *)__inspector_device_run + 1};
  region(arguments);
  __inspector_end_calls(own);
}

void __inspector_share_scalar(word number, void *variable) {
  if (kernel) kernel->scalars[number] = variable;
}

void *__inspector_shared_scalar(word number, void *own) { return kernel ? kernel->scalars[number] : own; }

static void swap(uint8_t *restrict one, uint8_t *restrict other, word size) {
  for (word index = 0; index < size; index++) {
    uint8_t kept = one[index];
    one[index] = other[index], other[index] = kept;
  }
}

/* Code names a `declare target` variable by the host's address, so the copy that the running thread means lies there. */
void __inspector_device_turn(void) {
  kernel = device.kernel_of[control.thread->id % DEVICE_THREADS];
  if (kernel && !kernel->is_running) kernel = NULL;
  if (device.is_swapped == !!kernel) return;
  device.is_swapped = !!kernel;
  for (struct resident *each = device.residents; each < device.residents + device.resident_count; each++)
    for (word one = each->address, other = each->copy, count, left = each->size; left; left -= count) {
      count = in_page(one, in_page(other, left));
      swap((uint8_t *)one, (uint8_t *)other, count);
      swap(state_of(one), state_of(other), count);
      swap(seen_of(one), seen_of(other), count);
      one += count, other += count;
    }
}
