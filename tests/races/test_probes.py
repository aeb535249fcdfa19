"""The pass: probes that leave a loop must record exactly the bytes that the loop touched."""

from random import Random

import pytest

from inspector.jobs.build import build
from inspector.jobs.run import check
from inspector.model.finding import FindingKind
from inspector.model.options import BuildOptions
from inspector.trace.records import Ending
from tests.oracles import run_tool
from tests.races.support import PROGRAMS, findings_of, labelled, lines_of, races_in

CELLS = 600
# A loop's header, and its index, in C and in Python.
INDEXES = [
    ("i + k", lambda i, k: i + k),
    ("3 * i + k", lambda i, k: 3 * i + k),
    ("i * k", lambda i, k: i * k),
    ("500 - 2 * i", lambda i, k: 500 - 2 * i),
    ("k", lambda i, k: k),
    ("(i << 2) | 1", lambda i, k: i << 2 | 1),
    ("i / 2", lambda i, k: i // 2),
    ("i * i % 500", lambda i, k: i * i % 500),
    ("(unsigned char)(i * 9)", lambda i, k: i * 9 % 256),
    ("i & 7", lambda i, k: i & 7),
]
CONDITIONS = [("1", lambda i: True), ("1", lambda i: True), ("i % 3", lambda i: i % 3 != 0)]


def random_program(random):
    """One thread runs each loop. The other reads single cells, each on a line of its own."""
    loops, reads, cases = [], [], []
    for case in range(40):
        (index, position), (condition, holds) = random.choice(INDEXES), random.choice(CONDITIONS)
        first, last, step, k = (
            random.randrange(5),
            random.randrange(50),
            random.choice([1, 1, 2, 5]),
            random.randrange(1, 9),
        )
        counter, element = (
            random.choice(["int", "long", "unsigned"]),
            random.choice(["char", "int", "double"]),
        )
        loops.append(
            f"{element} cells{case}[{CELLS}]; __attribute__((noinline)) void loop{case}(int last, int k) {{ "
            f"for ({counter} i = {first}; i < last; i += {step}) "
            f"if ({condition}) cells{case}[{index}] = i; }}"
        )
        written = {position(i, k) for i in range(first, last, step) if holds(i)}
        edges = [min(written, default=1), max(written, default=1), random.choice([*written, 1])]
        for cell in {max(edge + offset, 0) for edge in edges for offset in (-1, 0, 1)}:
            reads.append((f"sum += cells{case}[{cell}];", case + 1 if cell in written else None))
        cases.append(f"loop{case}({last} + count - 1, {k} + count - 1);")
    opening = [
        "int omp_get_thread_num(void), puts(const char *);",
        "int main(int count, char **words) { double sum = 0;",
    ]
    opening += [
        "#pragma omp parallel num_threads(2)",
        f"if (omp_get_thread_num()) {{ {' '.join(cases)} }} else {{",
    ]
    first_read = len(loops) + len(opening) + 1
    expected = {frozenset({loop, line}) for line, (_, loop) in enumerate(reads, first_read) if loop}
    return "\n".join([*loops, *opening, *(text for text, _ in reads), '} puts("done"); }']), expected


@pytest.mark.parametrize("seed", [1, 2])
def test_random_loops_race_at_exactly_the_cells_that_they_write(seed, tmp_path):
    text, expected = random_program(Random(seed))
    path = tmp_path / "loops.c"
    path.write_text(text)
    assert {lines_of(race) for race in races_in(findings_of(path))} == expected
    ir = build([path], BuildOptions(race_probes=True)).units[0].stages[-1].ir
    assert ir.count("call void @__inspector_accesses(") >= 5


@pytest.mark.parametrize("name", ["racy.c", "ordered.c", "library.cpp"])
def test_the_probed_ir_passes_the_verifier(name):
    ir = build([PROGRAMS / name], BuildOptions(race_probes=True)).units[0].stages[-1].ir
    run_tool("opt-22", "-passes=verify", "-disable-output", input=ir)


def test_a_program_that_cannot_end_gets_a_verdict():
    path = PROGRAMS / "endless.c"
    trace = check([path])
    assert trace.outcome.ending is Ending.STOPPED
    assert labelled(path, trace.findings).keys() == {"stock"}
    assert any(f.kind is FindingKind.TRUNCATED_TRACE and "no way out" in f.message for f in trace.findings)
