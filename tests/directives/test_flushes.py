"""A flush or an atomic orders by its own memory order, whatever calls the compiler makes of it."""

import pytest

from tests.directives.support import PROGRAMS
from tests.oracles import tool
from tests.races.support import findings_of, labelled, marked_races, races_in
from tests.support import write

TURNS = """#include <stdio.h>
int sum;
int main(void) {
#pragma omp parallel for simd ordered schedule(static, 1)
  for (int i = 0; i < 64; i++) {
#pragma omp ordered CLAUSES
    sum += i;
  }
  puts("done");
}
"""


@pytest.mark.parametrize(
    ("compiler", "target"), [(None, None), (None, "s390x"), ("clang-22", None), ("gcc", None)]
)
def test_only_a_release_and_an_acquire_hand_data_over(compiler, target):
    path = PROGRAMS / "flushes.c"
    findings = findings_of(path, compiler=compiler and tool(compiler), target=target)
    assert labelled(path, findings).keys() == marked_races(path).keys()


@pytest.mark.parametrize(("clauses", "races"), [("threads simd", 0), ("simd", 1)])
def test_ordered_simd_orders_threads_only_if_it_says_so(clauses, races, tmp_path):
    findings = findings_of(write(tmp_path, "turns.c", TURNS), defines=(f"CLAUSES={clauses}",))
    assert len(races_in(findings)) == races
