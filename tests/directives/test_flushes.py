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


ON_ONE_LINE = """
#include <omp.h>
#define TEXT(words) _Pragma(#words)
#define OMP(words) TEXT(omp words)
#define SEND data = 1; OMP(flush FIRST) OMP(atomic write) flag = 1;
#define TAKE do { OMP(atomic read) seen = flag; } while (!seen); OMP(flush SECOND) data++;
int data, flag, puts(const char *);
int main(void) {
  OMP(parallel num_threads(2)) { int seen; if (omp_get_thread_num()) { SEND } else { TAKE } }
  puts("done");
}
"""


@pytest.mark.parametrize(("first", "second", "races"), [("release", "acquire", 0), ("acquire", "release", 1)])
def test_flushes_that_share_a_line_keep_their_own_orders(first, second, races, tmp_path):
    path = write(tmp_path, "macros.c", ON_ONE_LINE)
    assert len(races_in(findings_of(path, defines=(f"FIRST={first}", f"SECOND={second}")))) == races
