/* Runs each instruction of `samples` on many inputs, and prints a hash of all that it changed. */
#include <stdint.h>
#include <stdio.h>

union state {
  struct { uint64_t general[15]; uint32_t float_control, condition; uint64_t vector[64]; };
  uint64_t words[80];
};
extern const struct sample { void (*run)(union state *); long base, index, displacement, takes_nans, float_control; } samples[];
extern const long sample_count;

static uint64_t memory[2048], seed;

static uint64_t next(void) {
  static const uint64_t edges[] = {0, 1, -1, 31, 32, 0x7fffffff, 0x80000001, 0xffffffff, ~0ull >> 1,
                                   0x3ff0000000000000, 0x4059200000000000, 0xc02c000000000000, 0x3f80000040490fdb,
                                   1ull << 63, 0x80000000, 0x7ff0000000000000, 0x7ff4000000000000, 0x7f8000007fa00000,
                                   0x3fff800000000000, 0xc000400000000000, 0x7fff000000000000, 0x0000000200000002};
  seed = seed * 6364136223846793005 + 1442695040888963407;
  return seed >> 63 ? seed ^ seed >> 29 : edges[(seed >> 32) % (sizeof edges / 8)];
}

/* Which of two NaNs an operation passes on is not worth comparing. */
static uint64_t no_nan(uint64_t word) {
  if ((word >> 55 & 0xff) == 0xff) word ^= 1ull << 62;
  return (word >> 23 & 0xff) == 0xff ? word ^ 1 << 30 : word;
}

int main(void) {
  setlinebuf(stdout);
  for (long number = 0; number < sample_count; number++) {
    const struct sample *sample = samples + number;
    uint64_t hash = 0, *window = memory + 1024 + sample->displacement / 8 - 1;
    seed = number;
    for (int trial = 0; trial < 24; trial++) {
      union state state;
      uint64_t *words = state.words, origin = (uint64_t)(memory + 1024);
      for (int i = 0; i < 80; i++) words[i] = i < 16 || sample->takes_nans ? next() : no_nan(next());
      for (int i = 0; i < 40; i++) window[i] = no_nan(next());
      state.condition = trial % 4 << 28;
      state.float_control = trial < 12 ? 0 : trial / 3 % 4 & sample->float_control; /* the rounding mode */
      if (sample->index) state.general[sample->index] = 8;
      if (sample->base) state.general[sample->base] = origin;
      sample->run(&state);
      state.condition = state.condition >> 28 & 3;
      state.float_control &= sample->float_control;
      if (sample->base && state.general[sample->base] == origin) state.general[sample->base] = 0;
      for (int i = 0; i < 120; i++) hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15 + (i < 80 ? words[i] : window[i - 80]);
    }
    printf("%016lx\n", hash);
  }
}
