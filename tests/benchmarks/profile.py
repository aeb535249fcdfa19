"""Holds `inspector profile` against perf and libomp.

Each PROGRAM is one string: its files and flags, then `--` and its arguments.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from inspector.model.outlined import Outlined, outlined_kind
from tests.benchmarks.figures import Figure, command_seconds
from tests.oracles import libomp_flags

SIX_CAUSES = Path(__file__).parents[1] / "profile" / "programs" / "six_causes.c"
# For each case: what its cure replaces, and with what. SCHEDULE is the one that the finding names.
CURES = [
    ("for reduction(+:s)\n    for(int i=0;i<2000", "for SCHEDULE reduction(+:s)\n    for(int i=0;i<2000"),
    ("part[t]+=i", "part[8*t]+=i"),
    (
        "#pragma omp critical\n      tot+=work(2000+i%2);",
        "double w=work(2000+i%2);\n#pragma omp critical\ntot+=w;",
    ),
    (
        "s=work(9000000);",
        "\n#pragma omp parallel for reduction(+:s)\nfor(int j=0;j<9000000;j++) s+=1.0/(j+1);",
    ),
    ("n=i==0?40000000:1000", "n=5000875"),
    ("#pragma omp parallel for\n      for(int i=0;i<8;i++) part", "for(int i=0;i<8;i++) part"),
]


def output(*command, **options):
    return subprocess.run([*map(str, command)], capture_output=True, text=True, check=True, **options).stdout


def on(threads):
    """A waiting thread that yields would lose its core to whatever else runs on the machine."""
    pinning = {"OMP_PROC_BIND": "true", "KMP_USE_YIELD": "0"} if threads > 1 else {}
    return os.environ | {"OMP_NUM_THREADS": str(threads)} | pinning


def native(words, program):
    compiler = "clang-22" if any(word.endswith(".c") for word in words) else "clang++-22"
    flags = ["-O2", "-g", "-w", "-fopenmp", *libomp_flags(), "-lm"]
    output(compiler, *words, *flags, "-o", program)
    return program


def profile_command(words, arguments):
    return [sys.executable, "-m", "inspector", "profile", *words, "--json", "--", *arguments]


def perf_samples(program, arguments):
    """On one thread: the line of each sample's outermost region or None, and whether it is in the kernel."""
    data = program.with_suffix(".perf")
    flags = ["-e", "cpu-clock", "-F", 1499, "--call-graph", "dwarf,8192", "-m", 4096, "-o", data]
    output("perf", "record", *flags, program, *arguments, env=on(1))
    symbols = [line.split() for line in output("nm", "--defined-only", program).splitlines()]
    starts = {name: f"0x{at}" for at, _, name in symbols if outlined_kind(name) is Outlined.REGION}
    found = json.loads(output("llvm-symbolizer-22", "--output-style=JSON", "-e", program, *starts.values()))
    lines = {name: each["Symbol"][-1]["StartLine"] for name, each in zip(starts, found, strict=True)}
    region = None
    script = output("perf", "script", "-i", data, "-F", "ip,sym,dso", "--no-demangle", "--no-inline")
    for sample in script.strip().split("\n\n"):
        names = [line.split()[1] for line in sample.strip().splitlines()]
        regions = [lines[name] for name in names if name in lines]
        if regions or "main" in names:  # a stack that is too deep to unwind stays in the region before it
            region = regions[-1] if regions else None
        yield region, "kernel" in sample


def against_reality(text, folder):
    words, _, arguments = (shlex.split(part) for part in f"{text} ".partition(" -- "))
    name, program = Path(words[0]).stem, native(words, folder / "program")
    result = json.loads(output(*profile_command(words, arguments)))
    ours = {each["line"]: each["share"] for each in result["regions"]}
    samples = [*perf_samples(program, arguments)]
    for scope, has_kernel in (("all samples", True), ("user code", False)):
        counts = Counter(line for line, in_kernel in samples if has_kernel or not in_kernel)
        theirs = {line: count / counts.total() for line, count in counts.most_common() if line}
        gap = max(abs(ours.get(line, 0) - theirs.get(line, 0)) for line in {*ours, *theirs})
        yield Figure(f"{name}, {scope}: greatest gap in a region's share", 100 * gap, "points", "at most 10")
        top = [line for line in theirs if theirs[line] >= 0.01][:3]
        same = len({*[*ours][: len(top)]} & {*top})
        yield Figure(f"{name}, {scope}: top regions in common", same, f"of {len(top)}", "all")
    one, two = (command_seconds(program, *arguments, env=on(threads), repeats=4) for threads in (1, 2))
    predicted = result["speedup"][1]["speedup"]
    yield Figure(f"{name}: speed-up on two threads", predicted, "x", "within 15%", "libomp", one / two)
    seconds = command_seconds(*profile_command(words, arguments), repeats=2)
    yield Figure(f"{name}: the whole profile", seconds, "s", "at most 5x", "one native thread", one)


def cures(folder):
    source, before = SIX_CAUSES.read_text(), native([str(SIX_CAUSES)], folder / "before")
    for case, (old, new) in enumerate(CURES):
        finding = json.loads(output(*profile_command([SIX_CAUSES], [case])))["findings"][0]
        assert old in source
        new = new.replace("SCHEDULE", "".join(re.findall(r"Use `(.*?)`", finding["message"])))
        (folder / "cured.c").write_text(source.replace(old, new))
        after = native([str(folder / "cured.c")], folder / "after")
        cured, faulty = (
            1000 * command_seconds(each, case, env=on(2), repeats=30) for each in (after, before)
        )
        yield Figure(f"Case {case}, {finding['kind']}: cured", cured, "ms", "faster", "as it was", faulty)


def measure(*programs):
    with tempfile.TemporaryDirectory() as folder:
        for program in programs:
            yield from against_reality(program, Path(folder))
        if not programs:
            yield from cures(Path(folder))
