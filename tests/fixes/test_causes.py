import re
from pathlib import Path

import pytest

import inspector
from inspector.statements.code import Code
from inspector.statements.uses import Role, uses_of

PROGRAMS = Path(__file__).parent / "programs"
_MARK = re.compile(r"(?://|!) (" + "|".join(inspector.CauseKind) + r")(?: (\S+))?$")


@pytest.mark.parametrize("name", ["causes.c", "causes.cpp", "causes.f90"])
def test_each_race_gets_the_cause_that_its_comment_gives(name):
    lines = (PROGRAMS / name).read_text().splitlines()
    marked = {number: found for number, line in enumerate(lines, 1) if (found := _MARK.search(line))}
    named = {}
    for finding in inspector.check(PROGRAMS / name, threads=4).findings:
        cause = finding.cause
        assert cause.text in finding.message
        first = min(place.line for place in finding.locations)
        line = next((place.line for place in finding.locations if place.line in marked), first)
        named[line] = (cause.kind, cause.operator or str(cause.distance or ""))
    assert named == {number: (found[1], found[2] or "") for number, found in marked.items()}


@pytest.mark.parametrize(
    ("statement", "operator"),
    [
        ("s = a[i] * b[i] + s;", "+"),
        ("s = (s - 1.e-3 * x);", "+"),
        ("--s;", "+"),
        ("s = s * (x + 1);", "*"),
        ("s = s && p->x < y;", "&&"),
        ("s = std::max<int>(x, s);", "max"),
        ("s = x < s ? x : s;", "min"),
        ("s = s > x ? s : x;", "max"),
        ("if (s < f(x)) { s = f(x); }", "max"),
        ("s = x - s;", ""),
        ("s = s * x + 1;", ""),
        ("s = 2 * s + s;", ""),
        ("s += s * x;", ""),
        ("s = f(s) + 1;", ""),
        ("if (x > s) s = y;", ""),
        ("a[s++] = x;", ""),
    ],
)
def test_only_an_update_that_commutes_has_an_operator(statement, operator):
    *_, use = uses_of("s", Code("a.c", statement).statements)
    assert (use.operator, use.role is Role.UPDATE) == (operator, bool(operator))


ENDINGS = """#include <cstdlib>
#include <vector>
double bins[1 << 20];
int main(int, char **arguments) {
  std::vector<int> few(2);
  int arrived = 0, choice = arguments[1][0];
#pragma omp parallel for
  for (int i = 0; i < 3; i++) {
    try { few.at(9) = 0; } catch (...) {}
    if (choice == 'a') abort();
    if (choice == 'e') few.at(i) = 1;
  }
#pragma omp parallel num_threads(4) if (choice == 's')
  if (__atomic_add_fetch(&arrived, 1, __ATOMIC_ACQ_REL) && choice == 's')
    while (__atomic_load_n(&arrived, __ATOMIC_ACQUIRE) < 4) {}
#pragma omp parallel for reduction(+ : bins)
  for (int i = 0; i < 3; i++) bins[i]++;
}
"""


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        ("abort", None),
        ("exception", "thrown at a.cpp:11 cannot leave the parallel region at a.cpp:7"),
        ("spin", "the region at a.cpp:13 asks for 4 threads and gets 2"),
        ("reduction", "reduction at a.cpp:16 puts a private copy of `bins` on each thread's stack"),
    ],
)
def test_a_crash_a_hang_and_an_overflow_name_their_cause(choice, words, tmp_path_factory):
    (path := tmp_path_factory.getbasetemp() / "a.cpp").write_text(ENDINGS)
    trace = inspector.check(path, arguments=[choice], environment={"OMP_THREAD_LIMIT": "2"})
    finding = trace.findings[0]
    assert words in finding.message if words else (finding.kind, finding.cause) == ("crash", None)
