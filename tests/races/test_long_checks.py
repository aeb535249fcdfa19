"""A long Check of which only a report is wanted counts most events of its tasks, and keeps none."""

from pathlib import Path

from tests.verdict.support import as_json, kinds

FIBONACCI = Path(__file__).parents[1] / "benchmarks" / "kernels" / "small_tasks.c"
LATE_HANG = """
#include <omp.h>
int main(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    for (int i = 0; i < 200000; i++) {
#pragma omp task
      ;
#pragma omp taskwait
    }
    omp_set_lock(&lock);
#pragma omp task
    omp_set_lock(&lock);
    for (volatile int i = 0; i < 100000; i++) {}
#pragma omp taskwait
  }
}
"""


def test_its_count_is_that_of_the_whole_trace(tmp_path):
    short, whole = (
        as_json("check", FIBONACCI, "--threads", 2, *options, "--", 4)[1]["summary"]["events"]
        for options in ((), ("-o", tmp_path / "whole.irtrace"))
    )
    assert short == whole > 1_000_000


def test_a_late_hang_names_both_waits(tmp_path):
    (path := tmp_path / "hang.c").write_text(LATE_HANG)
    _, report = as_json("check", path)
    assert kinds(report) == ["deadlock"]
    assert {place["line"] for place in report["findings"][0]["locations"]} >= {16, 18}
