"""Traces with stacks that a reader can check by eye."""

import numpy as np

from inspector.model.location import Location
from inspector.trace.events import STACK_ROW, ThreadType
from inspector.trace.records import Clock, Site, ThreadInfo
from inspector.trace.trace import Batch, Trace

SIZES = {"main": 16, "parse": 100, "walk": 48, "visit": 32, "leaf": 1000}
NAMES = list(SIZES)


def empty_trace(threads=1, limit=0):
    trace = Trace(Clock.TICKS, "test")
    sites = [Site(location=Location("a.c", 10 * number, name)) for number, name in enumerate(NAMES, 1)]
    infos = [ThreadInfo(number, f"Thread {number}", ThreadType.WORKER, limit) for number in range(threads)]
    trace.extend(Batch(sites=sites, threads=infos))
    return trace


def add_stacks(trace, thread, stacks):
    """`stacks` maps a time to the whole stack then, such as "main walk walk"."""
    rows, before = [], []
    for time, text in stacks.items():
        names = text.split()
        shared = next(
            (at for at, pair in enumerate(zip(names, before, strict=False)) if len(set(pair)) > 1), None
        )
        shared = min(len(names), len(before)) if shared is None else shared
        for level in range(shared + (shared == len(before)), len(names) + 1):
            site = NAMES.index(names[level - 1]) + 1 if level else 0
            rows.append((time, site, 0, level, sum(SIZES[name] for name in names[:level])))
        before = names
    trace.extend(Batch(time=max(stacks), stacks={thread: np.array(rows, STACK_ROW).tobytes()}))
    return trace


def random_calls(count, seed=0, deepest=24):
    """Rows of calls and returns, at very uneven times."""
    generator = np.random.default_rng(seed)
    rows = np.zeros(count, STACK_ROW)
    walk = np.cumsum(generator.integers(0, 2, count, np.int8) * 2 - 1, dtype=np.int32)
    rows["level"] = 1 + np.abs((walk + deepest) % (2 * deepest) - deepest)
    rows["level"][0] = 1
    rows["site"] = 1 + rows["level"] % len(NAMES)
    rows["depth"] = rows["level"] * 64
    rows["time"] = np.cumsum(
        np.where(generator.random(count) < 1e-4, 100_000, generator.integers(0, 9, count))
    )
    return rows
