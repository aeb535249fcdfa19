"""Runs one of the programs here on the simulated runtime, or on a real one."""

import os
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from inspector.jobs.run import run
from inspector.model.options import BuildOptions, RunOptions
from inspector.trace.events import EVENT
from tests.oracles import libomp_flags, run_tool, tool

PROGRAMS = Path(__file__).parent / "programs"
_FOLDER = tempfile.TemporaryDirectory()
_CXX = {"clang-22": "clang++-22", "gcc": "g++"}


def simulate(program, compiler=None, build=(), **options):
    build_options = BuildOptions(compiler=compiler and tool(compiler), **dict(build))
    return run([PROGRAMS / program], build_options, RunOptions(**options))


@cache
def real_build(program, compiler, *flags, on_libomp=True):
    executable = Path(tempfile.mkdtemp(dir=_FOLDER.name), "program")
    driver = _CXX[compiler] if program.endswith(".cpp") else compiler
    if on_libomp:
        flags = (*flags, *libomp_flags(), "-lomp")
    run_tool(driver, "-fopenmp", "-g", "-no-pie", PROGRAMS / program, *flags, "-lm", "-o", executable)
    return executable


def run_real(executable, *arguments, **variables):
    """Idle threads sleep at once, or 64 of them would crowd out a small machine."""
    environment = os.environ | {"OMP_WAIT_POLICY": "passive", "KMP_TEAMS_THREAD_LIMIT": "256"}
    environment["KMP_FORCE_MONOTONIC_DYNAMIC_SCHEDULE"] = (
        "true"  # stealing chunks sometimes loses lastprivate
    )
    environment |= variables
    return run_tool(executable, *arguments, env=environment, timeout=60)


def events_of(trace, *kinds):
    events = np.rec.fromarrays([trace.events[name] for name in EVENT.names], dtype=EVENT)
    return events[np.isin(events.kind, kinds)] if kinds else events
