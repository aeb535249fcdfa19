"""The engine gives the same trace whether its code is compiled or interpreted."""

import os
import pty
import select
import sys
from pathlib import Path

import pytest

from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from tests.support import write

TESTS = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("program", "build", "seed"),
    [
        ("openmp/programs/tasks.c", {}, 0),
        ("openmp/programs/worksharing.c", {"compiler": "gcc"}, 1),
        ("openmp/programs/pthreads.c", {}, 2),
        ("races/programs/racy.c", {"race_probes": True, "compiler_flags": ("-DCELLS=101",)}, 0),
        ("races/programs/counter.c", {"race_probes": True, "target": "s390x"}, 3),
    ],
)
def test_the_same_events_output_and_findings(program, build, seed, monkeypatch):
    results = []
    for switch in "01":
        monkeypatch.setenv("NUMBA_DISABLE_JIT", switch)
        trace = run([TESTS / program], BuildOptions(**build), RunOptions(threads=5, seed=seed))
        events = [
            trace.events[name].tolist() for name in ("time", "thread", "kind", "detail", "subject", "site")
        ]
        findings = [(finding.message, finding.locations) for finding in trace.findings]
        results.append((events, trace.text_of(1), findings, trace.outcome.exit_code))
        assert len(trace.events) > 20 and (findings or not build.get("race_probes"))
    assert results[0] == results[1]


# Stands for a `breakpoint()` that a developer has written into the kernel.
SITE = """
import linecache, sys
if "engine" in sys.orig_argv:
    from inspector.races.kernel import histories
    lines = linecache.getlines(histories.__file__)
    place = next(number for number, line in enumerate(lines) if line.startswith("def _report(")) + 1
    lines[place] = "    breakpoint(); " + lines[place].lstrip()
"""


def test_a_breakpoint_in_the_engine_gives_a_prompt_on_the_terminal(tmp_path):
    write(tmp_path, "sitecustomize.py", SITE)
    source = write(tmp_path, "a.c", "int sum;\nint main(void) {\n#pragma omp parallel\n  sum = 1;\n}\n")
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": str(tmp_path)}
    command = [sys.executable, "-m", "inspector", "check", str(source), "--threads", "2"]
    child, terminal = pty.fork()
    if not child:
        os.execve(command[0], command, environment)

    def read_until(text):
        shown = b""
        while text not in shown:
            assert select.select([terminal], [], [], 300)[0], shown
            shown += os.read(terminal, 4096)
        return shown

    assert b"histories.py" in read_until(b"(Pdb) ")
    os.write(terminal, b"p 'kinds', earlier.kind, later.kind\ncontinue\n")
    assert b"('kinds', 1, 1)" in read_until(b"Verdict")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 1
    os.close(terminal)
