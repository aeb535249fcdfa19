/* Samples the running thread's stack after so many ticks of work. inspector/engine/sampler.py reads the samples.

   A part of each turn is withheld, so that a tick probe fires when a sample is due. That moves no clock. The period
   grows with the work so far, so the number of samples grows only with its logarithm. */
#include "stub.h"

enum { SHORTEST_PERIOD = 1000, PERIOD_SHIFT = 12, END_FRAMES = 32, LONGEST_SAMPLE = 9 + 4 * END_FRAMES };

/* The probe that fires leaves this. */
struct {
  word facts, address, spill;
  const int32_t *spread; /* the distances to SPREAD of the instructions that it counts, evenly spaced by cost */
} __inspector_sampled;
word __inspector_sample_words, __inspector_samples[SAMPLE_WORDS];

static int64_t until_sample = SHORTEST_PERIOD, sampled_work, withheld, left_at_last_look;
static word random_state;
static struct thread *initial_thread;

void __real___inspector_turn(void);
void __real___inspector_preempted(word address, word unused, word registers, word size);

/* Of a deep stack, only both ends. */
static word *put_frames(word *next, const struct thread *thread) {
  for (word level = 1; level <= thread->level; level++) {
    if (level == END_FRAMES + 1 && thread->level > 2 * END_FRAMES)
      level = thread->level - END_FRAMES + 1;
    *next++ = thread->frames[level].site | (word)thread->frames[level].caller << 32;
  }
  return next;
}

static void take_sample(word address) {
  int64_t period = SHORTEST_PERIOD + (sampled_work >> PERIOD_SHIFT);
  int64_t passed = -until_sample / period * period; /* a library call may span many */
  random_state = random_state * 6364136223846793005u + 1442695040888963407u;
  until_sample += passed + period / 2 + (random_state >> 24) % period; /* a fixed period could beat with a loop */
  if (until_sample < 0)
    until_sample = 0;
  sampled_work += passed + period;

  __inspector_reach_trap(__inspector_guest_sp, 0);
  word *sample = __inspector_samples + __inspector_sample_words, *next = sample + 2;
  *next++ = now(), *next++ = control.thread->id, *next++ = passed + period;
  *next++ = __inspector_sampled.facts, *next++ = __inspector_sampled.address, *next++ = address;
  const int32_t *spread = __inspector_sampled.spread;
  *next++ = spread ? (word)spread + spread[(random_state >> 56) % SPREAD] : address;
  word *own = control.thread == initial_thread ? next : put_frames(next, initial_thread);
  sample[0] = put_frames(own, control.thread) - sample;
  sample[1] = own - next;
  __inspector_sample_words += sample[0];
  if (__inspector_sample_words > SAMPLE_WORDS - LONGEST_SAMPLE)
    __inspector_yield(ROWS_FULL, 0);
}

/* Gives the ticks that the thread may run before the next look. */
static int64_t withhold(int64_t left) {
  withheld = left > until_sample ? left - until_sample : 0;
  control.budget -= withheld;
  return left_at_last_look = left - withheld;
}

void __wrap___inspector_preempted(word address, word unused, word registers, word size) {
  until_sample -= left_at_last_look - ticks_left();
  if (until_sample < 0)
    take_sample(address);
  __inspector_sampled.facts = 0, __inspector_sampled.spread = 0;
  control.budget += withheld;
  set_ticks_left(withhold(ticks_left() + withheld));
  if (ticks_left() < 0)
    __real___inspector_preempted(address, unused, registers, size);
}

void __wrap___inspector_turn(void) {
  if (!initial_thread)
    initial_thread = control.thread;
  if (control.trap >= RETURNED)
    withhold(control.budget);
  __real___inspector_turn();
  if (control.trap >= RETURNED) {
    until_sample -= left_at_last_look - ticks_left();
    if (until_sample < 0)
      until_sample = 0;
  }
}
