"""Racy and race-free programs for each construct, on both machines and from both compilers."""

import pytest

from inspector.model.finding import FindingKind
from inspector.model.location import Location
from inspector.races.source_text import SourceText
from tests.oracles import run_tool, tool
from tests.races.support import PROGRAMS, findings_of, labelled, lines_of, marked_races, races_in

RACY = PROGRAMS / "racy.c"
# GCC combines a reduction with plain atomics, and lets nothing stand beside a `scan`.
CLANG_ONLY = {"nested_reduction", "league_reduction", "scan"}


@pytest.mark.parametrize(
    "options",
    [{}, {"threads": 1}, {"threads": 3, "seed": 4}, {"optimisation": 3}, {"target": "s390x"}],
    ids=str,
)
def test_each_marked_race_is_found_and_no_other(options):
    """An odd seed holds the workers back, so the primary thread would run `single` itself."""
    assert labelled(RACY, findings_of(RACY, **options)).keys() == marked_races(RACY).keys()


@pytest.mark.parametrize("name", ["ordered.c", "unshared.c"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threads": 1},
        {"threads": 3, "seed": 1},
        {"threads": 2, "seed": 2},
        {"threads": 150},
        {"target": "s390x"},
    ],
    ids=str,
)
def test_race_free_programs_raise_no_alarm(name, options):
    findings = findings_of(PROGRAMS / name, **options)
    assert [f for f in findings if f.kind in (FindingKind.DATA_RACE, FindingKind.UNCHECKED_CODE)] == []


def test_the_standard_library_orders_what_it_promises():
    path = PROGRAMS / "library.cpp"
    found = labelled(path, findings_of(path))
    assert found.keys() == marked_races(path).keys()
    assert "`roomy`" in found["push_back"].message
    assert "`text`" in found["string"].message
    assert "`account.balance`" in found["member"].message
    assert found["element"].memory.name == "values"


def test_waits_on_a_futex_end_and_give_order():
    assert races_in(findings_of(PROGRAMS / "waits.cpp", compiler_flags=("-std=c++20",))) == []


def test_gcc_finds_the_same_races():
    found = labelled(RACY, findings_of(RACY, compiler=tool("gcc")))
    assert marked_races(RACY).keys() - CLANG_ONLY <= found.keys() <= marked_races(RACY).keys()
    for label, name in {"siblings": "shared", "doacross": "grid", "free": "block"}.items():
        assert found[label].memory.name == name


@pytest.mark.parametrize("name", ["ordered.c", "unshared.c"])
def test_gcc_raises_no_alarm(name):
    assert races_in(findings_of(PROGRAMS / name, compiler=tool("gcc"))) == []


@pytest.mark.parametrize(
    "command",
    [
        ("gcc", "-O1", "-fsanitize=thread", "-fPIC", "-c", "-o", "input.o"),
        ("clang-22", "-O1", "-fsanitize=thread", "-S", "-emit-llvm", "-o", "input.ll"),
        ("clang-22", "-O2", "-S", "-emit-llvm", "-o", "input.ll"),
        ("clang-22", "-O0", "-c", "-emit-llvm", "-o", "input.bc"),
    ],
    ids=" ".join,
)
def test_objects_and_ir_are_checked_as_they_are(command, tmp_path):
    source = PROGRAMS / "counter.c"
    run_tool(*command, "-g", "-fopenmp", source, cwd=tmp_path)
    found = labelled(source, findings_of(tmp_path / command[-1]))
    assert found.keys() == {"total"}
    assert "`total`" in found["total"].message


def test_a_seed_tells_more_iterations_apart(tmp_path):
    path = tmp_path / "late.c"
    path.write_text(
        "int x, puts(const char *);\nint main(void) {\n#pragma omp parallel for\n"
        'for (int i = 0; i < 400000; i++) if (i / 2 == 166666) x = i;\nputs("done"); }'
    )
    assert [lines_of(race) for race in races_in(findings_of(path, seed=1))] == [{4}]


@pytest.mark.parametrize(
    ("line", "column", "name"),
    [
        ("total += a[b[i]];", 0, "total"),
        ("a[b[i]++] = 1; c = 2;", 11, "a[]"),
        ('puts("x = 1"); a[i] = 1; c.d = 2;', 30, "c.d"),
        ("a = 1; c = 2;", 0, ""),
        ("n = rows->list.push_back(1);", 16, "rows->list"),
    ],
)
def test_the_source_line_names_a_variable(line, column, name, tmp_path):
    (tmp_path / "line.c").write_text(line)
    assert SourceText().assigned_at(Location(str(tmp_path / "line.c"), 1, column=column)) == name


def test_a_finding_names_both_accesses_and_what_is_missing():
    found, lines = labelled(RACY, findings_of(RACY)), marked_races(RACY)
    siblings = found["siblings"]
    assert "`shared`" in siblings.message
    assert "dependence" in siblings.message
    assert {evidence.stack[0].line for evidence in siblings.evidence} == lines["siblings"]
    assert all("by task" in evidence.text and evidence.time for evidence in siblings.evidence)
    assert "different locks or critical sections" in found["names"].message
    assert "other teams" in found["teams"].message
    assert "`to[9]`" in found["strings"].message
    callers = [frame.function for frame in found["simd_sum"].evidence[0].stack]
    assert callers == ["simd_without_a_reduction", "main"]


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_code_that_is_not_checked_is_listed(compiler, tmp_path):
    (tmp_path / "plain.c").write_text("int shared; void touch(void) { shared++; }")
    run_tool("gcc", "-fPIC", "-c", "plain.c", cwd=tmp_path)
    findings = findings_of(PROGRAMS / "unchecked.c", tmp_path / "plain.o", compiler=compiler)
    listed = [finding.message for finding in findings if finding.kind is FindingKind.UNCHECKED_CODE]
    assert sorted(message.split()[0] for message in listed) == ["bare", "opted_out", "plain.o"]
    assert races_in(findings) == []
