/* What race_filter.h declares. An interval is the time between two barriers of an outermost region.

   A site is on probation at first: its reads are logged, and it marks the lines that it reads first. If few of those
   are written in the same interval, it is trusted and opens their gates. A region is trusted likewise, with the
   frames of its threads that lie deeper than any that another thread or task has touched. */
#include "integer_registers.h"
#include "race_log.h"

enum { LINES = 1 << (32 - LINE_BITS), PAGE_LINES = 64, PAGES = LINES / PAGE_LINES };
enum { SITES = GUESSES & (GUESSES - 1) }; /* the other guesses are of regions */
enum { CHUNK_BITS = 18, CHUNKS = 1 << (32 - CHUNK_BITS), STACKS = 1 << 10, WORKS = 1 << 12 };
/* Lines at the edge of a variable often hold another. Those are watched for good, and the site keeps its trust. */
enum { TOLERATED_CONFLICTS = 8, LEAST_READS = 64, LEAST_RUNS = 64, LEAST_ARRAY = 256 };
/* The state of a line. Below these bits is the site that read it first. */
enum { EDGE_READ = 1 << 18, IS_HOT = 1 << 26 }; /* a count, and its top bit */
enum { WAS_READ = 1 << 27, WAS_WRITTEN = 1 << 28, IS_WATCHED = 1 << 29, IS_EDGE = 1 << 30, LASTING = IS_WATCHED | IS_EDGE };

/* inspector/races/filter.py mirrors these two. */
struct filter {
  word interval, concurrency, region; /* the engine sets the first seven */
  word may_skip;
  word probation; /* in accesses. Before twice as many, nothing is skipped: running again would cost more */
  word is_replay; /* which checks only its samples, and the intervals that are marked as doubtful */
  word has_tasks; /* in this interval */
  word is_in_doubt, doubts_start, doubts_end;
  uint8_t is_doubtful[INTERVALS]; /* by the interval's number, modulo this many */
} __inspector_filter;
struct guess {
  word born; /* the count of accesses when it had been seen enough, or 0 */
  union { uint32_t reads, shared_depth; }; /* of a site, and of a region */
  uint16_t conflicts, is_doubted;
} __inspector_guesses[GUESSES];
#define filter __inspector_filter
#define guesses __inspector_guesses

_Alignas(8) uint8_t __inspector_gates[LINES];
__typeof__(__inspector_unlogged) __inspector_unlogged;

_Alignas(8) uint32_t __inspector_lines[LINES];
#define lines __inspector_lines
static uint8_t is_page_listed[PAGES];
static uint32_t listed_pages[PAGES], page_count;
static word interval = -1, is_checked = 1, is_learning, has_skipped;
static word origin; /* the call stack from which the region was forked */
static word accesses = 1, interval_start;

static struct stack {
  word low, top;  /* the part that `stack_at` knows */
  word own_top;   /* in this interval, the thread has had the frames below it to itself */
  word visited;   /* and the lowest address that another thread or task has touched */
  word skipped_top, has_lanes, samples;
} stacks[STACKS + 1]; /* by thread, from 1 */
static uint16_t stack_at[CHUNKS];
static word stack_count, work_top;
/* By function that the runtime calls, how far below its top it has called the runtime. Deeper frames create no task
   that could share them. `works` says which function it is, by `work_top`. A collision only makes a worse guess. */
static struct task_code { uint32_t call_depth, runs; } task_codes[WORKS + 1];
static struct work { uint32_t top, function; } works[WORKS];

INLINE uint32_t guess_of(word site) { return (site + origin) * 0x9E3779B97F4A7C15 >> 40 & (SITES - 1); }
INLINE struct guess *region_guess(void) { return &guesses[SITES + guess_of(filter.region) % (GUESSES - SITES)]; }
INLINE struct stack *own_stack(void) { return &stacks[control.thread->id < STACKS ? control.thread->id + 1 : 0]; }
INLINE int was_seen_through(const struct guess *guess) { return guess->born < interval_start; }

INLINE int is_ripe(const struct guess *guess) {
  return filter.may_skip && accesses > 2 * filter.probation &&
         (was_seen_through(guess) || accesses - guess->born > filter.probation);
}

INLINE void note_skipping(void) {
  if (!has_skipped) has_skipped = 1, append(SKIPPING, 0);
}

static void doubt(struct guess *guess) {
  guess->conflicts = TOLERATED_CONFLICTS + 1;
  guess->is_doubted = filter.is_in_doubt = filter.is_doubtful[interval % INTERVALS] = 1;
  if (!filter.doubts_start) filter.doubts_start = control.start;
}

INLINE void list_page(uint32_t line) {
  uint32_t page = line / PAGE_LINES;
  if (!is_page_listed[page]) is_page_listed[page] = 1, listed_pages[page_count++] = page;
}

INLINE void blame(struct guess *guess, uint32_t line) {
  if (guess->conflicts <= TOLERATED_CONFLICTS) guess->conflicts++, lines[line] |= IS_WATCHED;
}

INLINE void write_line(uint32_t line) {
  uint32_t state = lines[line];
  if (state & WAS_WRITTEN) return;
  lines[line] = (state & LASTING) | WAS_WRITTEN;
  if (!(state & WAS_READ)) return list_page(line);
  struct guess *reader = &guesses[state & (SITES - 1)];
  blame(reader, line);
  if (__inspector_gates[line]) __inspector_gates[line] = 0, doubt(reader);
}

extern const char _end[] __attribute__((visibility("hidden")));
INLINE int is_static(word address) { return address - (word)__inspector_text_end < (word)(_end - __inspector_text_end); }

INLINE int is_trusted(const struct guess *site) {
  return site->reads == LEAST_READS && site->conflicts <= TOLERATED_CONFLICTS && is_ripe(site);
}

/* Whether its gate is open now. */
INLINE int read_line(uint32_t line, uint32_t own, int is_on_stack) {
  uint32_t state = lines[line];
  if (state & IS_WATCHED) return 0;
  if (state & WAS_WRITTEN) return blame(&guesses[own], line), 0;
  if (!(state & WAS_READ)) list_page(line), lines[line] = state |= WAS_READ | own;
  if ((state & (IS_EDGE | IS_HOT)) == IS_EDGE) return lines[line] += EDGE_READ, 0;
  struct guess *reader = &guesses[state & (SITES - 1)];
  accesses++;
  if (reader->reads < LEAST_READS && ++reader->reads == LEAST_READS) reader->born = accesses;
  if (!is_trusted(reader) || (is_on_stack && !was_seen_through(reader))) return 0;
  note_skipping();
  return __inspector_gates[line] = 1;
}

enum { ELSEWHERE, SHARED_FRAMES, OWN_FRAMES };

/* Gives the region's guess. */
INLINE struct guess *note_shared(const struct stack *stack, word address) {
  struct guess *region = region_guess();
  if (address + region->shared_depth < stack->own_top) region->shared_depth = stack->own_top - address;
  return region;
}

static int visit(struct stack *stack, word address) {
  if (stack == own_stack() && address < work_top) return OWN_FRAMES;
  if (address < stack->visited) stack->visited = address;
  if (address >= stack->own_top) return SHARED_FRAMES;
  struct guess *region = note_shared(stack, address);
  if (address < stack->skipped_top) doubt(region);
  return OWN_FRAMES;
}

INLINE struct stack *stack_near(word address) { return &stacks[stack_at[(uint32_t)address >> CHUNK_BITS]]; }
INLINE int holds(const struct stack *stack, word address) { return address - stack->low < stack->top - stack->low; }

/* Lines stand for all addresses that are equal modulo 4 GiB, so one that a thread's frames share stays shut. */
INLINE int may_open(word address, int place) {
  const struct stack *stack = stack_near(address);
  return stack == stacks || (place == SHARED_FRAMES && address >= (stack->own_top & -(1 << LINE_BITS)));
}

INLINE int place_of(word address) {
  struct stack *stack = stack_near(address);
  return stack != stacks && holds(stack, address) ? visit(stack, address) : ELSEWHERE;
}

int __inspector_is_on_stack(word address) { return holds(stack_near(address), address); }
word __inspector_filter_interval(void) { return interval; }

#define FOR_EACH_LINE(address, first, size) \
  for (word address = (first) & -(1 << LINE_BITS); address < (first) + (size); address += 1 << LINE_BITS)

INLINE enum admission admit(word first, word stride, word count, word size, uint32_t kind, word site) {
  if (!is_learning) return LOG_ALWAYS;
  int place = place_of(first), must_log = 0;
  uint32_t own = guess_of(site);
  accesses++;
  if (kind & WRITES) {
    for (; count--; first += stride) FOR_EACH_LINE(address, first, size) write_line(line_of(address));
    return LOG_ALWAYS;
  }
  /* Tasks hand data on with no barrier between, so what they read of the heap is soon written. */
  if (filter.has_tasks && !is_static(first)) return LOG_ALWAYS;
  if (place == OWN_FRAMES || guesses[own].conflicts > TOLERATED_CONFLICTS) return LOG_ALWAYS;
  /* A region's shared variables are often written at its very end. */
  int is_sure = is_trusted(&guesses[own]) && (place == ELSEWHERE || was_seen_through(&guesses[own]));
  for (; count--; first += stride) FOR_EACH_LINE(address, first, size) {
      uint32_t line = line_of(address);
      if (__inspector_gates[line]) continue;
      if (!may_open(address, place)) must_log = 1;
      else if (is_sure && !lines[line]) list_page(line), lines[line] = WAS_READ | own, __inspector_gates[line] = 1;
      else must_log |= !read_line(line, own, place != ELSEWHERE);
    }
  if (is_sure) note_skipping();
  return must_log ? LOG : SKIP;
}

enum admission __inspector_admit(word address, word size, uint32_t kind, word site) {
  return admit(address, 0, 1, size, kind, site);
}

enum admission __inspector_admit_spaced(word first, word stride, word count, word size, uint32_t kind, word site) {
  return admit(first, stride, count, size, kind, site);
}

void __inspector_note_logged(const word *addresses, word count, word size, uint32_t kind) {
  if (!is_learning) return;
  accesses += count;
  for (word index = 0; index < count; index++) {
    place_of(addresses[index]);
    if (kind & WRITES) FOR_EACH_LINE(address, addresses[index], size) write_line(line_of(address));
  }
}

/* An overrun shows in the first or the last line of an array, so those are skipped only while they are hot. */
void __inspector_filter_edges(word block, word size, int begins) {
  if (size < LEAST_ARRAY || !filter.may_skip) return;
  uint32_t *first = &lines[line_of(block)], *last = &lines[line_of(block + size - 1)];
  if (begins) *first |= IS_EDGE, *last |= IS_EDGE;
  else *first &= ~IS_EDGE, *last &= ~IS_EDGE;
}

static void begin_interval(void) {
  if (filter.is_in_doubt) filter.is_in_doubt = 0, filter.doubts_end = control.start;
  while (page_count) {
    uint32_t page = listed_pages[--page_count];
    word *states = (word *)&lines[page * PAGE_LINES], *gates = (word *)&__inspector_gates[page * PAGE_LINES];
    is_page_listed[page] = 0;
    for (int pair = 0; pair < PAGE_LINES / 2; pair++) states[pair] &= LASTING * 0x100000001;
    __builtin_memset_inline(gates, 0, PAGE_LINES);
  }
  for (word each = 1; each <= stack_count; each++)
    stacks[each].own_top = stacks[each].skipped_top = 0, stacks[each].visited = -1;
  interval = filter.interval, interval_start = accesses;
  is_checked = !filter.is_replay || filter.is_doubtful[interval % INTERVALS];
  is_learning = is_checked && filter.may_skip && filter.concurrency == ONE_TEAM;
  struct guess *region = region_guess();
  if (is_learning && !region->born) region->born = accesses;
}

INLINE uint32_t work_hash(word key) { return key * 0x9E3779B97F4A7C15 >> 40 & (WORKS - 1); }
INLINE struct task_code *task_code(void) {
  struct work work = works[work_hash(work_top)];
  return &task_codes[work.top == (uint32_t)work_top ? work.function : WORKS];
}

static void choose_unlogged(void) {
  struct stack *stack = own_stack();
  __inspector_unlogged.low = __inspector_unlogged.size = 0;
  if ((filter.concurrency == NO_THREADS && !stack->has_lanes) || !(is_checked || stack->samples))
    __inspector_unlogged.size = -1;
  if (!is_learning || work_top <= stack->low || work_top > stack->top) return;
  if (stack->own_top < work_top) stack->own_top = work_top;
  struct guess *region = note_shared(stack, stack->visited < work_top ? stack->visited : stack->own_top);
  word top = stack->own_top - region->shared_depth < work_top ? stack->own_top - region->shared_depth : work_top;
  if (filter.has_tasks) { /* they nest to any depth, so each counts from its own top */
    if (task_code()->runs < LEAST_RUNS) return;
    word below_calls = work_top - task_code()->call_depth;
    if (work_top < stack->own_top || below_calls < top) top = below_calls;
  }
  top &= -(1 << LINE_BITS); /* the forker's variables share this line, and its gate may open */
  if (stack->has_lanes || top <= stack->low || region->conflicts || !is_ripe(region)) return;
  note_skipping();
  if (stack->skipped_top < top) stack->skipped_top = top;
  __inspector_unlogged.low = stack->low, __inspector_unlogged.size = top - stack->low;
}

void __inspector_filter_lanes(int are_apart) {
  struct stack *stack = own_stack();
  if (stack->has_lanes != are_apart) stack->has_lanes = are_apart, choose_unlogged();
}

void __inspector_filter_sample(int change) { own_stack()->samples += change, choose_unlogged(); }

void __inspector_filter_turn(void) {
  struct thread *thread = control.thread;
  if (interval != filter.interval) begin_interval();
  /* The engine also has a thread call the C library, which begins no task. */
  if (thread->function && !thread->switch_point) work_top = thread->stack_top;
  else work_top = is_users((void *)thread->function) ? thread->stack_pointer : thread->work_top;
  if (thread->function && work_top != thread->work_top)
    works[work_hash(work_top)] = (struct work){work_top, work_hash(thread->function)};
  choose_unlogged();
}

static void note_runtime_call(struct stack *stack, word stack_pointer) {
  struct task_code *code = task_code();
  if (stack_pointer + code->call_depth < work_top) code->call_depth = work_top - stack_pointer;
  code->runs += control.trap == RETURNED && code->runs < LEAST_RUNS && code != &task_codes[WORKS];
  /* The frames whose accesses were skipped have all returned, and nobody visited them. */
  if (filter.has_tasks && stack_pointer >= stack->skipped_top) stack->skipped_top = 0;
}

/* No other thread has run yet since this one came so deep, so none has touched the new part. */
void __inspector_filter_turn_end(void) {
  struct thread *thread = control.thread;
  struct stack *stack = own_stack();
  word chunk = 1 << CHUNK_BITS, deepest = thread->stack_pointer - chunk / 2;
  if (filter.concurrency == NO_THREADS) origin = (word)race_log.context.stack << 16;
  if (stack == stacks || thread->stack_pointer < thread->stack_floor) return; /* as in a coroutine */
  if (is_learning && (control.trap >= 0 || control.trap == RETURNED)) note_runtime_call(stack, thread->stack_pointer);
  if (!stack->top) stack->low = stack->top = thread->stack_top, stack->visited = -1;
  if (stack_count < (word)(stack - stacks)) stack_count = stack - stacks;
  while (stack->low > deepest && stack->low > thread->stack_floor && stack_near(stack->low - 1) == stacks) {
    word start = (stack->low - 1) & -chunk;
    /* An open gate here would hide another thread's visit. */
    for (uint32_t line = line_of(start); line < line_of(start) + (chunk >> LINE_BITS); line++)
      if (__inspector_gates[line]) return;
    stack_at[(uint32_t)start >> CHUNK_BITS] = stack - stacks;
    stack->low = start < thread->stack_floor ? thread->stack_floor : start;
  }
}

END_OF_INTEGER_REGISTERS
