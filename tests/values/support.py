"""Runs that several tests share, and gdb's values for the same sources."""

import json
from functools import cache
from pathlib import Path

import inspector
from tests.oracles import libomp_flags, run_tool

PROGRAMS = Path(__file__).parent / "programs"
_GDB_SCRIPT = """
import gdb, json

def plain(value):
    kind = value.type.strip_typedefs()
    if value.is_optimized_out:
        return None
    if kind.code == gdb.TYPE_CODE_REF:
        return plain(value.referenced_value())
    return float(value) if kind.code == gdb.TYPE_CODE_FLT else int(value)

class Stop(gdb.Breakpoint):
    def stop(self):
        found[self.location].append([plain(gdb.parse_and_eval(each)) for each in wanted[self.location]])

wanted = json.loads({wanted!r})
found = {{place: [] for place in wanted}}
for place in wanted:
    Stop(place)
gdb.execute("run")
print("\\nFOUND", json.dumps(found))
"""


def place(name, mark):
    """`FILE:LINE` of the line whose comment is `mark`."""
    lines = enumerate((PROGRAMS / name).read_text().splitlines(), 1)
    (number,) = (number for number, line in lines if line.endswith((f"// {mark}", f"! {mark}")))
    return f"{name}:{number}"


def line(name, mark):
    return int(place(name, mark).rpartition(":")[2])


@cache
def trace_of(name, **options):
    return inspector.run(PROGRAMS / name, **{"optimisation": 0, **options})


@cache
def replay_of(name, **options):
    return inspector.replay(trace_of(name, **options))


def visit(replay, name, mark, number=0, thread=None):
    found = [each.moment for each in replay.visits(place(name, mark))]
    return [each for each in found if thread in (None, each.thread)][number]


def gdb_values(folder, compiler, name, wanted, *flags):
    """By place: at each visit, the values of its expressions. None for what was optimised out."""
    runtime = libomp_flags() if "clang" in compiler else []
    run_tool(compiler, "-g", "-fopenmp", *flags, PROGRAMS / name, *runtime, "-o", "program", cwd=folder)
    (folder / "script.py").write_text(_GDB_SCRIPT.format(wanted=json.dumps(wanted)))
    options = ["-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set auto-load safe-path /usr"]
    result = run_tool("gdb", *options, "-x", "script.py", "./program", cwd=folder)
    assert "FOUND" in result.stdout and "Python Exception" not in result.stderr, result.stderr
    return json.loads(result.stdout.rpartition("FOUND")[2])
