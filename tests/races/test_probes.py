"""The pass: probes that leave a loop must record exactly the bytes that the loop touched."""

from collections import defaultdict
from random import Random

import pytest

from inspector.jobs.build import build
from inspector.jobs.run import check
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions
from inspector.trace.records import Ending
from tests.oracles import run_tool
from tests.races.support import PROGRAMS, findings_of, labelled, lines_of, marked_races, races_in

CELLS = 2000
INDEXES = [
    *("i + k", "3 * i + k", "i * k", "500 - 2 * i", "k", "(i << 2) | 1"),
    *("i / 2", "i * i % 500", "(unsigned char)(i * 9)", "i & 7"),
]
CONDITIONS = ["1", "1", "i % 3"]
BODIES = [
    "WRITE",
    "WRITE",
    "if (halt[i] > k) break; WRITE",
    "WRITE if (halt[i] > k) return;",
    "switch (halt[i]) { case 5: case 7: case 9: return; case 2: continue; case 3: case 4: k++; } WRITE",
    "for (int j = 0; j < halt[i]; j++) WRITE",
    "for (int j = 0; j < k; j++) { WRITE if (halt[i] > j + 2) return; }",
]
NESTS = ["int row = 0;", "for (int row = 0; row < 9; row += step)", "for (int row = 20; row > 0; row -= 3)"]
CASES = 40


def random_loops(random):
    """Functions of one line each, which mark the cells that they write, and calls with hidden values."""
    functions, calls = [], []
    for case in range(CASES):
        write = f"if ({random.choice(CONDITIONS)}) cells{case}[row + ({random.choice(INDEXES)})] = 1;"
        counter, element = (
            random.choice(["int", "long", "unsigned"]),
            random.choice(["char", "int", "double"]),
        )
        functions.append(
            f"{element} cells{case}[{CELLS}]; __attribute__((noinline)) "
            f"void loop{case}(int last, int k, int step, int *halt) {{ {random.choice(NESTS)} "
            f"for ({counter} i = {random.randrange(5)}; i < last; i += {random.choice([1, 1, 2, 5])}) "
            f"{{ {random.choice(BODIES).replace('WRITE', write)} }} }}"
        )
        calls.append(f"loop{case}({random.randrange(50)} * one, {random.randrange(1, 9)} * one, one, halt);")
    opening = "int omp_get_thread_num(void), printf(const char *, ...); int main(int one, char **words) {"
    halts = "static int halt[50]; for (int i = 21; i < 50; i++) halt[i] = i - 20;"
    return [*functions, f"{opening} {halts}"], " ".join(calls)


def written_cells(lines, calls, folder):
    """By case, according to the program itself, built by GCC."""
    shown = (
        f'for (int i = 0; i < {CELLS}; i++) if (cells{case}[i]) printf("%d ", i); printf("\\n");'
        for case in range(CASES)
    )
    run_tool("gcc", "-xc", "-", "-o", folder / "plain", input="\n".join([*lines, calls, *shown, "}"]))
    return [set(map(int, line.split())) for line in run_tool(folder / "plain").stdout.splitlines()]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_loops_race_at_exactly_the_cells_that_they_write(seed, tmp_path):
    """One thread runs each loop. The other reads single cells, each on a line of its own."""
    random, expected = Random(seed), defaultdict(frozenset)
    lines, calls = random_loops(random)
    cases = written_cells(lines, calls, tmp_path)
    lines += [
        "#pragma omp parallel num_threads(2)",
        f"if (omp_get_thread_num()) {{ {calls} }} else {{ double sum;",
    ]
    for case, written in enumerate(cases):
        edges = [min(written, default=1), max(written, default=1), random.choice([*written, 1])]
        for cell in {max(edge + offset, 0) for edge in edges for offset in (-1, 0, 1)}:
            lines.append(f"sum = cells{case}[{cell}];")
            if cell in written:
                expected[case] |= {case + 1, len(lines)}
    path = tmp_path / "loops.c"
    path.write_text("\n".join([*lines, '} printf("done\\n"); }']))
    assert {lines_of(race) for race in races_in(findings_of(path))} == {*expected.values()}
    ir = build([path], BuildOptions(race_probes=True)).units[0].stages[-1].ir
    assert ir.count("call void @__inspector_accesses(") >= 5


@pytest.mark.parametrize("name", ["racy.c", "ordered.c", "library.cpp"])
def test_the_probed_ir_passes_the_verifier(name):
    ir = build([PROGRAMS / name], BuildOptions(race_probes=True)).units[0].stages[-1].ir
    run_tool("opt-22", "-passes=verify", "-disable-output", input=ir)


def test_a_variable_that_was_never_set_is_zero_whatever_lay_on_the_stack(tmp_path):
    path = tmp_path / "unset.c"
    path.write_text(
        "__attribute__((noinline)) void litter(void) {\n"
        "volatile int junk[64]; for (int i = 64; i--;) junk[i] = 7; }\n"
        "__attribute__((noinline)) int flag(void) { int unset, seen;\n"
        "#pragma omp parallel num_threads(1)\nseen = unset;\nreturn seen; }\n"
        "int main(void) { litter(); return flag(); }"
    )
    assert check([path]).outcome.exit_code == 0


def test_a_program_that_cannot_end_gets_a_verdict():
    path = PROGRAMS / "endless.c"
    trace = check([path])
    assert trace.outcome.ending is Ending.STOPPED
    assert labelled(path, trace.findings).keys() == {"stock"}
    assert any(f.kind is FindingKind.TRUNCATED_TRACE and "no way out" in f.message for f in trace.findings)


@pytest.mark.parametrize("target", [None, "s390x"])
def test_probes_do_not_make_a_spinning_thread_look_busy(target):
    trace = check([PROGRAMS / "polling.c"], BuildOptions(target=target))
    assert trace.outcome.ending is Ending.HUNG


def test_a_late_write_meets_exactly_the_reads_that_it_races_with():
    path = PROGRAMS / "read_first.c"
    races = labelled(path, findings_of(path))
    assert races.keys() == marked_races(path).keys()
    callers = {frame.function for evidence in races["halves"].evidence for frame in evidence.stack}
    assert "second_half" in callers
    assert "first_half" not in callers
