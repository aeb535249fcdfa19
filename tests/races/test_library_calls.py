"""Calls of the C and C++ libraries are accesses, and one that the table lacks is in the coverage."""

import subprocess

import pytest

from inspector.analysis.findings import assess
from inspector.elf.imports import Imports
from inspector.jobs.run import check
from inspector.library_calls import libc
from inspector.model.options import S390X, BuildOptions, RunOptions
from inspector.races.wrappers import wrappers
from tests.oracles import tool
from tests.races.support import PROGRAMS, findings_of, labelled, marked_races, races_in

C, CXX = PROGRAMS / "libc_calls.c", PROGRAMS / "cxx_calls.cpp"
UNLISTED = "whose accesses are not known"


def unlisted(trace):
    return [gap for gap in assess(trace).coverage if UNLISTED in gap.message]


@pytest.mark.parametrize(
    ("program", "compiler", "target", "flags"),
    [
        (C, None, None, ()),
        (C, None, None, ("-fno-math-errno",)),
        (C, None, S390X, ()),
        (C, "gcc", None, ()),
        (C, "s390x-linux-gnu-gcc", S390X, ()),
        (CXX, None, None, ()),
        (CXX, None, S390X, ()),
        (CXX, "g++", None, ()),
    ],
)
def test_each_marked_race_is_found_and_no_other(program, compiler, target, flags):
    options = BuildOptions(compiler=compiler and tool(compiler), target=target, compiler_flags=flags)
    trace = check([program], options, RunOptions())
    printed = "101 7 2.5 x 4 ab 2.5 1 2 3 12 0.5" if program is C else "cc 2.5"
    assert trace.text_of(1) == f"{printed}\ndone\n"
    assert labelled(program, trace.findings).keys() == marked_races(program).keys()
    assert not unlisted(trace)


def test_fortified_calls_count_too():
    races = races_in(findings_of(C, compiler_flags=("-D_FORTIFY_SOURCE=2",)))
    assert len(races) == len(marked_races(C))


def test_the_prototypes_are_those_of_the_headers(tmp_path):
    names = [name for name in libc.CALLS if not name.endswith("_chk") and not name.startswith("__atomic")]
    names += [name[1:] for name in names if name.startswith("v")]
    text, wrapped = wrappers(Imports({*names, "__tsan_init"}, set(), set()))
    assert sorted(wrapped) == sorted(names)
    headers = "inttypes locale math stdarg stdio stdlib string strings sys/stat time unistd wchar"
    lines = ["#define _GNU_SOURCE", *(f"#include <{header}.h>" for header in headers.split())]
    lines += ["typedef __compar_fn_t comparison; typedef __compar_d_fn_t comparison_with;"]
    lines += [line.replace(" {", ";") for line in text.splitlines() if "__wrap_" in line]
    lines += [f"extern __typeof__({name}) __wrap_{name};" for name in names]
    (source := tmp_path / "prototypes.c").write_text("\n".join(lines))
    subprocess.run([tool("gcc"), "-fsyntax-only", source], check=True)


def test_every_row_compiles_and_links(tmp_path):
    uses = "".join(f'extern char use_{name}[] __asm__("{name}");\n' for name in libc.CALLS)
    table = ", ".join(f"use_{name}" for name in libc.CALLS)
    (source := tmp_path / "all.c").write_text(
        f'{uses}void *table[] = {{{table}}};\nint puts(const char *);\nint main() {{ puts("done"); }}'
    )
    assert not races_in(findings_of(source, compiler=tool("gcc")))


@pytest.mark.parametrize(("compiler", "target"), [(None, None), ("gcc", None), (None, S390X)])
def test_an_unknown_call_is_listed_only_if_parallel_code_gives_it_shared_memory(compiler, target, tmp_path):
    (source := tmp_path / "unknown.c").write_text("""#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <unistd.h>
char global[8];
int main(void) {
  char outer[8] = "";
  swab("ab", global, 2);
#pragma omp parallel num_threads(2)
  {
    char own[8] = "";
    swab("ab", own, 2);
    if (!strverscmp(global, "a")) puts("equal");
#pragma omp master
    swab("ab", outer, 2);
  }
  puts(outer);
}""")
    trace = check([source], BuildOptions(compiler=compiler and tool(compiler), target=target), RunOptions())
    (gap,) = unlisted(trace)
    assert trace.text_of(1) == "ba\n"
    assert gap.message.endswith(": strverscmp, swab.")
    assert sorted(place.line for place in gap.locations) == [13, 15]
    assert assess(trace).verdict == "clean"


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_a_function_of_the_programs_own_may_have_a_name_from_the_table(compiler, tmp_path):
    (own := tmp_path / "own.c").write_text(
        "double read(double x) { return x + 1; } float sincos(float x) { return 2 * x; }"
    )
    (main := tmp_path / "main.c").write_text("""double read(double); float sincos(float);
int puts(const char *);
int main(void) {
  double sum = 0;
#pragma omp parallel num_threads(2) reduction(+ : sum)
  sum += read(1) + sincos(2);
  puts(sum == 12 ? "done" : "wrong");
}""")
    assert not races_in(findings_of(main, own, compiler=compiler and tool(compiler)))


def test_the_standard_streams_race_once_they_are_not_synchronised(tmp_path):
    (source := tmp_path / "fast.cpp").write_text("""#include <iostream>
int main() {
  std::ios::sync_with_stdio(false);
#pragma omp parallel num_threads(2)
  std::cout << 1;
  std::cout << "done\\n";
}""")
    assert [race.locations[0].line for race in races_in(findings_of(source))] == [5]
