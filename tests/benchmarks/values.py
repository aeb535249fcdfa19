"""Seeks and steps in a run of about ten seconds."""

import random
import shlex
import statistics
import tempfile
import time
from pathlib import Path

import psutil

import inspector
from tests.benchmarks.figures import Figure

STENCIL = """\
#include <stdlib.h>
enum { SIDE = 1000, STEPS = %d };
int main(void) {
  double *from = calloc(SIDE * SIDE, sizeof *from), *to = calloc(SIDE * SIDE, sizeof *to);
  for (int step = 0; step < STEPS; step++) {
#pragma omp parallel for
    for (int i = SIDE; i < SIDE * SIDE - SIDE; i++)
      to[i] = (from[i - 1] + from[i + 1] + from[i - SIDE] + from[i + SIDE]) / 4 + 1;
    double *old = from;
    from = to, to = old;
  }
}
"""
SEEKS = 20


def measure(*programs):
    """Each of `programs` is one word: its files and compiler flags, then `--` and its arguments."""
    for program in programs:
        files, _, arguments = map(shlex.split, program.partition(" -- "))
        flags = [each for each in files if each.startswith("-")]
        paths = [each for each in files if each not in flags]
        yield from figures(
            Path(paths[0]).name, inspector.run(paths, compiler_flags=flags, arguments=arguments)
        )
    if programs:
        return
    with tempfile.TemporaryDirectory() as folder:
        for target, steps in (("host", 4000), ("s390x", 60)):
            path = Path(folder, "stencil.c")
            path.write_text(STENCIL % steps)
            yield from figures(f"a stencil, {target}", inspector.run(path, optimisation=0, target=target))


def figures(name, trace):
    def timed(work):
        start = time.perf_counter()
        return work(), time.perf_counter() - start

    def seek(tick, thread):
        moment = replay.seek(tick, thread)
        replay.variables(moment)
        return moment

    name, choose = f"{name}, {trace.outcome.engine_seconds:.1f} s", random.Random(1).randrange
    replay, seconds = timed(lambda: inspector.replay(trace))
    with replay:
        yield Figure(f"First replay, {name}", seconds, "s")
        memory = sum(each.memory_full_info().pss for each in psutil.Process().children(recursive=True))
        yield Figure(f"Memory of its {len(replay.snapshots)} snapshots", memory / 2**20, "MiB")
        seeks, steps, backs = [], [], []
        for _ in range(SEEKS):
            moment, seconds = timed(lambda: seek(choose(trace.end_time), choose(len(trace.threads))))
            seeks.append(seconds)
            later, seconds = timed(lambda: replay.step(moment))  # noqa: B023
            steps.append(seconds)
            backs.append(timed(lambda: later and replay.variables(replay.step_back(later) or later))[1])  # noqa: B023
        yield Figure(f"Seek and list the variables, the longest of {SEEKS}", max(seeks), "s", "at most 0.5 s")
        yield Figure("The same, median", statistics.median(seeks), "s")
        yield Figure("Step forward, median", statistics.median(steps), "s")
        yield Figure("Step back and list the variables, median", statistics.median(backs), "s")
