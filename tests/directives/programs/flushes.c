// Hand-overs through a flag. Each passes its own variable, so each race names its case.
#include <omp.h>
#include <stdio.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define OMP(...) PRAGMA(omp __VA_ARGS__)
#define ORDER_OF_SWAPPED acquire
int seen;

#define WAIT(flag) for (int set = 0; !set;) { OMP(atomic read relaxed) set = flag; }
#define SET(flag) { OMP(atomic write relaxed) flag = 1; }

int paired, paired_flag;
static void flushes_pair(int writes) {
  if (writes) {
    paired = 1;
#pragma omp flush release
    SET(paired_flag)
  } else {
    WAIT(paired_flag)
#pragma omp flush acquire
    seen = paired;
  }
}

int full, full_flag;
static void full_flushes(int writes) {
  if (writes) {
    full = 1;
#pragma omp flush
    SET(full_flag)
  } else {
    WAIT(full_flag)
#pragma omp flush acq_rel
    seen = full;
  }
}

int unreleased, unreleased_flag;
static void writer_only_acquires(int writes) {
  if (writes) {
    unreleased = 1; // race: unreleased
#pragma omp flush \
    ORDER_OF_SWAPPED
    SET(unreleased_flag)
  } else {
    WAIT(unreleased_flag)
#pragma omp flush
    seen = unreleased; // race: unreleased
  }
}

int unacquired, unacquired_flag;
static void reader_only_releases(int writes) {
  if (writes) {
    unacquired = 1; // race: unacquired
#pragma omp flush
    SET(unacquired_flag)
  } else {
    WAIT(unacquired_flag)
    OMP(flush release)
    seen = unacquired; // race: unacquired
  }
}

int listed, listed_flag;
static void both_listed(int writes) {
  if (writes) {
    listed = 1;
#pragma omp flush(listed, listed_flag)
    SET(listed_flag)
  } else {
    WAIT(listed_flag)
#pragma omp flush(listed, listed_flag)
    seen = listed;
  }
}

int unlisted, unlisted_flag;
static void only_the_flag_listed(int writes) {
  if (writes) {
    unlisted = 1; // race: unlisted
#pragma omp flush(unlisted_flag)
    SET(unlisted_flag)
  } else {
    WAIT(unlisted_flag)
#pragma omp flush(unlisted_flag)
    seen = unlisted; // race: unlisted
  }
}

struct { int value, flag; } box;
static void one_variable_holds_both(int writes) {
  if (writes) {
    box.value = 1;
#pragma omp flush(box)
    SET(box.flag)
  } else {
    WAIT(box.flag)
#pragma omp flush(box)
    seen = box.value;
  }
}

int ordered, ordered_flag;
static void atomics_pair(int writes) {
  if (writes) {
    ordered = 1;
#pragma omp atomic update release
    ordered_flag++;
  } else {
    for (int set = 0; !set;) {
#pragma omp atomic read acquire
      set = ordered_flag;
    }
    seen = ordered;
  }
}

int bystander, bystander_flag, other;
static void another_atomic_releases(int writes) {
  if (writes) {
    bystander = 1; // race: bystander
#pragma omp atomic write seq_cst
    other = 1;
    SET(bystander_flag)
  } else {
    WAIT(bystander_flag)
#pragma omp flush acquire
    seen = bystander; // race: bystander
  }
}

int failed, failed_flag;
static void comparison_fails_relaxed(int writes) {
  if (writes) {
    failed = 1; // race: failed
#pragma omp atomic write release
    failed_flag = 1;
  } else {
    WAIT(failed_flag)
#pragma omp atomic compare seq_cst fail(relaxed)
    if (failed_flag == 5) { failed_flag = 6; }
    seen = failed; // race: failed
  }
}

long double wide_flag;
int wide;
static void wide_atomics_pair(int writes) {
  if (writes) {
    wide = 1;
#pragma omp atomic write seq_cst
    wide_flag = 1;
  } else {
    for (long double set = 0; !set;) {
#pragma omp atomic read seq_cst
      set = wide_flag;
    }
    seen = wide;
  }
}

long double loose_flag;
int loose;
static void wide_atomics_are_relaxed(int writes) {
  if (writes) {
    loose = 1; // race: loose
    SET(loose_flag)
  } else {
    WAIT(loose_flag)
    seen = loose; // race: loose
  }
}

int main(void) {
  void (*cases[])(int) = {flushes_pair, full_flushes, writer_only_acquires, reader_only_releases, both_listed,
                          only_the_flag_listed, one_variable_holds_both, atomics_pair, another_atomic_releases,
                          comparison_fails_relaxed, wide_atomics_pair, wide_atomics_are_relaxed};
  for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
#pragma omp parallel num_threads(2)
    cases[i](omp_get_thread_num());
  }
  puts("done");
}
