/* Fences: the red zone after a heap block, the C library's header before it, and all of a block that was freed.

   The idea is AddressSanitizer's, but only accesses that leave their gates are checked. A line's entry stands for all
   addresses that are equal modulo 4 GiB, and says which one it means. So a collision can only lose a fence. */
#include "integer_registers.h"
#include "race_log.h"

enum { LINE = 1 << LINE_BITS, PAGE = 1 << FENCE_PAGE_BITS, ALIGNMENT = 8, HEADER = 8 };
enum { CLEARINGS = 256, LONG_SPAN = 16 * PAGE };
enum { LONGEST_SEARCH = 1 << 20 }; /* for the start of a block, in bytes */

typedef union {
  struct {
    uint32_t head : 7, tail : 7; /* so many bytes at each end of the line are fenced */
    uint32_t start : 4;          /* a block begins at this multiple of `ALIGNMENT`, from 1 to 8; 0 for none */
    uint32_t high_bits : 14;     /* of the address */
  };
  uint32_t bits;
} fences;

static fences lines[1 << (32 - LINE_BITS)];
uint8_t __inspector_fenced_pages[1 << (32 - FENCE_PAGE_BITS)];

INLINE fences fences_at(word address) {
  fences found = lines[line_of(address)], none = {.high_bits = address >> 32};
  return found.high_bits == none.high_bits ? found : none;
}

/* Long spans that hold no fence, by the code that walked them: a walk down a column spans most of its array. */
static struct clearing { word low, high, changes; } clearings[CLEARINGS];
static word changes = 1;

INLINE void set_fences(word address, fences these) {
  lines[line_of(address)] = these, *fenced_page(address) = 1, changes++;
}

INLINE word start_in_line(word block) { return (block - 1) % LINE / ALIGNMENT + 1; }
INLINE uint64_t low_bits(word count) { return count < 64 ? (1ull << count) - 1 : -1; }

/* A bit for each byte. */
INLINE uint64_t fenced_bytes(fences line) {
  uint64_t header = line.start ? low_bits(HEADER) << (line.start * ALIGNMENT - HEADER) : 0;
  return low_bits(line.head) | ~low_bits(LINE - line.tail) | header;
}

/* It is longer than a line, but for the next block's header. */
static void fence(word from, word to) {
  for (word line = from & -LINE; line < to; line += LINE) {
    fences these = fences_at(line);
    if (from > line) these.tail = line + LINE - from;
    else these.head = to - line < LINE ? to - line : LINE;
    set_fences(line, these);
  }
}

void __inspector_fence_block(word block, word size, word red_zone) {
  fences before = fences_at(block - 1);
  before.start = start_in_line(block);
  set_fences(block - 1, before);
  fence(block + size, block + size + red_zone);
}

void __inspector_fence_freed(word block, word usable) { fence(block, block + usable); }

int __inspector_starts_block(word address) {
  return address % ALIGNMENT == 0 && *fenced_page(address - 1) && fences_at(address - 1).start == start_in_line(address);
}

/* Any thread of a library may call this for a block of its own, which has no fences. Then it writes nothing. */
void __inspector_remove_fences(word block, word usable) {
  word end = block + usable;
  if (__inspector_starts_block(block)) lines[line_of(block - 1)].start = 0;
  for (word line = block & -LINE; line < end; line += LINE) {
    if (!*fenced_page(line)) {
      line |= PAGE - LINE;
    } else if (line % PAGE == 0 && line >= block && line + PAGE + LINE <= end) {
      for (word *pair = (word *)&lines[line_of(line)], count = PAGE / LINE / 2; count--;) *(volatile word *)pair++ = 0;
      *fenced_page(line) = 0;
    } else {
      fences old = fences_at(line), new = old;
      if (line >= block) new.head = 0;
      if (line + LINE - old.tail - block < usable) new.tail = 0;
      if (new.bits != old.bits) lines[line_of(line)] = new;
    }
  }
}

word __inspector_block_below(word address) {
  for (word line = (address - 1) & -LINE; line + LONGEST_SEARCH > address && line > PAGE; line -= LINE) {
    if (!*fenced_page(line)) line &= -PAGE;
    else if (fences_at(line).start && line + fences_at(line).start * ALIGNMENT < address)
      return line + fences_at(line).start * ALIGNMENT;
  }
  return 0;
}

static __attribute__((noinline, cold)) void report(word address, int is_stepped_over, uint32_t how, uint64_t where) {
  uint32_t fault = __inspector_is_freed(address) ? USE_AFTER_FREE : OUT_OF_BOUNDS;
  __inspector_fault(address, fault | (how & WRITES ? BY_WRITE : 0) | (is_stepped_over ? FURTHER_ON : 0), where);
}

/* The first fenced byte from `low` to before `high`, or 0. */
INLINE word first_fence(word low, word high) {
  for (word line = low & -LINE; line < high && low < high; line += LINE) {
    if (!*fenced_page(line)) {
      line |= PAGE - LINE;
    } else if (lines[line_of(line)].bits) {
      uint64_t touched = low_bits(high - line) & ~low_bits(low > line ? low - line : 0);
      uint64_t met = touched & fenced_bytes(fences_at(line));
      if (met) return line + __builtin_ctzll(met);
    }
  }
  return 0;
}

static __attribute__((noinline)) word first_fence_of_long_span(word low, word high, uint64_t where) {
  struct clearing *known = &clearings[(where >> 32) % CLEARINGS];
  if (known->changes != changes || high < known->low || known->high < low) *known = (struct clearing){low, low, changes};
  word address = first_fence(low, known->low) ?: first_fence(known->high, high);
  if (!address) known->low = low < known->low ? low : known->low, known->high = high > known->high ? high : known->high;
  return address;
}

void __inspector_check_fences(word first, word span, word stride, uint32_t how, uint64_t where) {
  word end = first + span, address = span < LONG_SPAN ? first_fence(first, end) : first_fence_of_long_span(first, end, where);
  if (address) report(address, stride && (address - first) % stride >= (how >> 8 & 255), how, where);
}

END_OF_INTEGER_REGISTERS
