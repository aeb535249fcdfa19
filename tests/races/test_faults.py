"""Heap faults, unset variables, misused locks and shared generators. Each program marks what it must get."""

import re
import subprocess

import pytest

import inspector
from inspector.jobs.build import build
from inspector.jobs.run import check, run
from inspector.model.options import S390X
from tests.oracles import tool
from tests.races.support import PROGRAMS
from tests.support import marked_line

MARK = re.compile(r"(?://|!) (out-of-bounds|use-after-free|uninitialised|lock-misuse|shared-generator) ?(.*)")


def marks(path):
    found = enumerate(map(MARK.search, path.read_text().splitlines()), 1)
    return {(line, mark[1]): mark[2] for line, mark in found if mark}


def faults(trace):
    assert trace.text_of(1).endswith("done\n"), trace.findings
    found = [each for each in trace.findings if each.kind != "data-race"]
    by_place = {(each.locations[0].line, each.kind): each for each in found}
    assert len(by_place) == len(found)
    return by_place


@pytest.mark.parametrize(
    ("name", "compiler", "target"),
    [
        ("heap.c", None, None),
        ("heap.c", None, S390X),
        ("heap.c", "gcc", None),
        ("heap.cpp", None, None),
        ("heap.cpp", "g++", None),
        ("heap.f90", "gfortran", None),
        ("heap.f90", "flang-22", None),
        ("unset.c", None, None),
        ("unset.c", None, S390X),
        ("unset.c", "gcc", None),
        ("unset.f90", "gfortran", None),
        ("unset.f90", "flang-22", None),
        ("initialisers.c", None, None),
        ("initialisers.c", "gcc", None),
        ("locks.c", None, S390X),
        ("locks.c", "gcc", None),
    ],
)
def test_each_marked_fault_is_found_and_no_other(name, compiler, target):
    expected = marks(PROGRAMS / name)
    if compiler == "gcc":
        expected = {place: words for place, words in expected.items() if "(Clang)" not in words}
    found = faults(check(PROGRAMS / name, compiler=compiler and tool(compiler), target=target))
    assert found.keys() == expected.keys()
    for place, words in expected.items():
        assert words.removesuffix(" (Clang)") in found[place].message
        if place[1] in ("out-of-bounds", "use-after-free"):
            assert found[place].memory.allocated_at


def test_a_missing_clause_gets_a_tried_fix(tmp_path):
    source = tmp_path / "scale.c"
    source.write_text(
        "#include <stdio.h>\nint main(void) {\n  int a[9], scale = 2, last;\n"
        "#pragma omp parallel for private(scale, last)\n"
        "  for (int i = 0; i < 9; i++) a[i] = scale * i, last = i;\n"
        '  printf("%d %d\\n", a[8], last);\n}\n'
    )
    patch = str(inspector.fix(source).patch)
    assert "firstprivate(scale)" in patch
    assert "lastprivate(last)" in patch


def test_explore_names_the_region_and_the_thread_limit():
    source = PROGRAMS / "varying.c"
    program = build(source, race_probes=True)
    (varying,) = inspector.explore(program, schedules=4, arguments=("order",)).findings()
    assert varying.locations[0].line == marked_line(source, "begins to vary")
    assert "`order`" in varying.message
    limited = inspector.explore(program, schedules=6, arguments=("tail",))
    (smaller,) = limited.findings()
    assert (smaller.severity, limited.assessment().verdict) == ("warning", "clean")
    assert "OMP_THREAD_LIMIT=3" in smaller.message
    assert not inspector.explore(program, schedules=6, arguments=("fixed",)).findings()


def test_address_sanitizer_sees_the_same_heap_faults(tmp_path):
    source, program = PROGRAMS / "heap.c", tmp_path / "heap"
    flags = ["-g", "-w", "-fopenmp", "-fsanitize=address", "-fsanitize-recover=address"]
    subprocess.run([tool("gcc"), *flags, source, "-o", program], check=True)
    settings = {"ASAN_OPTIONS": "halt_on_error=0:detect_leaks=0", "OMP_NUM_THREADS": "8"}
    log = subprocess.run(
        [tool("setarch"), "-R", program], env=settings, capture_output=True, text=True
    ).stderr
    kinds = {"buffer-overflow": "out-of-bounds", "use-after-free": "use-after-free"}
    reports = re.findall(r"ERROR: AddressSanitizer: heap-(\S+).*?heap\.c:(\d+)", log, re.DOTALL)
    assert {(int(line), kinds[kind]) for kind, line in reports} == {
        place for place in marks(source) if place[1] in kinds.values()
    }


@pytest.mark.parametrize("target", [None, S390X])
def test_a_wrong_free_ends_the_run(target):
    source = PROGRAMS / "heap.c"
    program = build(source, target=target, race_probes=True)
    freed = f"already freed at heap.c:{marked_line(source, 'freed')}"
    for case, words in enumerate(
        [freed, "16 bytes into the 320 bytes", "a static variable", "not on the heap"]
    ):
        trace = check(program, arguments=(str(case),), threads=1)
        (fault,) = (each for each in trace.findings if each.kind in ("invalid-free", "crash"))
        assert (fault.kind, fault.locations[0].line) == ("invalid-free", marked_line(source, "wrong free"))
        assert words in fault.message
        assert trace.outcome.exit_code == 134


@pytest.mark.parametrize("size", [24, 20_000, 1 << 20])
def test_a_plain_run_on_s390x_notices_a_second_free(size, tmp_path):
    source = tmp_path / "twice.c"
    source.write_text(
        "#include <stdlib.h>\nint main(int count, char **words) {\n"
        "  for (int lap = 0; lap < 2; lap++) { char *volatile block = malloc(atoi(words[1])); free(block);\n"
        "    if (lap) free(block); }\n}\n"
    )
    (crash,) = run(source, target=S390X, arguments=(str(size),)).findings
    assert (crash.kind, crash.locations[0].line) == ("crash", 4)


def test_an_untied_tasks_copy_is_unset_only_until_one_of_its_parts_sets_it(tmp_path):
    path = tmp_path / "untied.c"
    path.write_text("""int main(void) {
  int n = 5, t, x = 0, y = 0;
#pragma omp parallel
#pragma omp single
  {
#pragma omp task untied shared(x) private(n)
    x = 2 * (n - 1);
#pragma omp task untied shared(y) private(t)
    {
      t = 3;
#pragma omp taskyield
      y = t + 1;
    }
  }
  return y != 4;
}
""")
    trace = check(path)
    assert [(each.kind, each.locations[0].line) for each in trace.findings] == [("uninitialised", 7)]
    assert trace.outcome.exit_code == 0
