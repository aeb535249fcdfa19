"""Opening Chrome JSON beside Perfetto, reopening a saved run, and what recording costs a program.

PERFETTO_COMMAND names a command that loads the trace `{}` into Perfetto's trace processor, such as
`trace_processor_shell -q /dev/null {}`.
"""

import os
import random
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import inspector
from inspector.trace.events import EVENT, Kind, Sync
from inspector.trace.records import Clock, ThreadInfo
from inspector.trace.trace import Batch, Trace
from tests.benchmarks.figures import INSPECTOR, Figure, command_seconds
from tests.oracles import SAMPLES, libomp_flags, run_tool

THREADS = 8
NAMES = [f"solver::step_{number}" for number in range(200)]
PIECE = 100_000  # events that are made once, and repeated at later times
LOAD = """
import sys, time
from inspector.jobs.open import open_trace
start = time.perf_counter()
open_trace(sys.argv[1])
print(f"wall={time.perf_counter() - start}")
"""


def random_calls(count):
    """Nested calls on several threads, as (begins, thread, name, time, start), with none left open."""
    generator, stacks, now = random.Random(1), [[] for _ in range(THREADS)], 0
    while count or any(stacks):
        thread = generator.randrange(THREADS)
        stack, now = stacks[thread], now + generator.randrange(1, 900)
        if count and (not stack or (len(stack) < 30 and generator.random() < 0.5)):
            stack.append((generator.choice(NAMES), now))
            count -= 1
            yield True, thread, stack[-1][0], now, now
        elif stack:
            name, start = stack.pop()
            yield False, thread, name, now, start


def write_chrome(path, events, complete):
    """With `complete`, as Clang and VizTracer write: X events, each at its end. Otherwise as uftrace does."""
    lines = []
    for begins, thread, name, now, start in random_calls(PIECE if complete else PIECE // 2):
        place = f'"pid":7000,"tid":{7000 + thread},"name":"{name}"'
        if not complete:
            lines.append(f'{{"ts":@{now / 1000:010.3f},"ph":"{"B" if begins else "E"}",{place}}}')
        elif not begins:
            lines.append(
                f'{{"ts":@{start / 1000:010.3f},"ph":"X","dur":{(now - start) / 1000},"cat":"call",{place}}}'
            )
    piece = ",\n".join(lines)
    with path.open("w") as file:
        for number in range(events // PIECE):
            file.write(",\n" if number else '{"traceEvents":[\n')
            file.write(piece.replace("@", str(1000 + number)))
        file.write("\n]}\n")


def load(command, repeats):
    """The least seconds, and the peak megabytes."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-S", "-c", PEAK, *command], stdout=subprocess.PIPE, text=True
        ) as child:
            output = child.communicate()[0]
        assert child.returncode == 0, command
        own = re.search(r"^wall=([\d.]+)", output, re.MULTILINE)
        seconds.append(float(own[1]) if own else time.perf_counter() - start)
    return min(seconds), int(output.split()[-1]) / 1024


# A child starts with its parent's peak, so a small process stands between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def chrome_figures(folder):
    path, peer = folder / "trace.json", os.environ.get("PERFETTO_COMMAND")
    ours = [*INSPECTOR, "report", str(path)]
    for complete, style in ((True, "X"), (False, "B/E")):
        write_chrome(path, 2_000_000, complete)
        seconds, megabytes = load(ours, 3)
        theirs = (
            load([word.replace("{}", str(path)) for word in shlex.split(peer)], 2) if peer else (None, None)
        )
        name = f"Chrome JSON, 2 million {style} events"
        yield Figure(f"{name}: `report`", seconds, "s", "at most 0.5x", "Perfetto", theirs[0])
        yield Figure(f"{name}: peak memory", megabytes, "MB", "at most 0.33x", "Perfetto", theirs[1])
    write_chrome(path, 20_000_000, False)
    name = "Chrome JSON, 20 million B/E events: `report`"
    yield Figure(name, load(ours, 1)[0], "s", "linear", "ten times 2 million", 10 * seconds)
    path.unlink()


def saved_figures(folder):
    trace, path = Trace(Clock.TICKS, "benchmark"), folder / "run.irtrace"
    trace.extend(Batch(threads=[ThreadInfo(number, "worker") for number in range(64)]))
    events = np.zeros(1_000_000, EVENT)
    events["thread"], events["detail"] = np.arange(len(events)) // 2 % 64, Sync.TASKWAIT
    events["kind"] = np.where(np.arange(len(events)) % 2, Kind.SYNC_END, Kind.SYNC_BEGIN)
    for number in range(50):
        events["time"] = np.arange(len(events)) + number * len(events)
        trace.add_events(events)
    inspector.save(trace, path)
    del trace
    seconds = load([sys.executable, "-c", LOAD, str(path)], 3)[0]
    yield Figure(
        ".irtrace, 50 million events: map and check every byte", seconds, "s", "first picture in 1 s"
    )
    path.unlink()


def recording_figures(folder):
    program, rounds = folder / "busy_locks", 1_000_000
    source = SAMPLES.parent / "trace" / "programs" / "busy_locks.c"
    run_tool("clang-22", "-O2", "-g", "-fopenmp", source, *libomp_flags(), "-o", program)
    plain = min(float(run_tool(program, rounds).stdout) for _ in range(3))
    start = time.perf_counter()
    traces = [inspector.record([str(program), str(rounds)], folder / "real.irtrace") for _ in range(3)]
    whole, events = (time.perf_counter() - start) / len(traces), len(traces[0].events)
    recorded = min(float(trace.text_of(1)) for trace in traces)
    yield Figure(
        "Recording: the program's time for an event", (recorded - plain) / events * 1e9, "ns", "under 100 ns"
    )
    yield Figure("Recording 6 million events, to the saved file", whole, "s")


def measure():
    small = SAMPLES / "ompt" / "llvm22" / "locks.clang.log"
    yield Figure("`report` of a small OMPT log", command_seconds(*INSPECTOR, "report", small), "s")
    with TemporaryDirectory() as name:
        for figures in (chrome_figures, saved_figures, recording_figures):
            yield from figures(Path(name))
