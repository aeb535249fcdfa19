"""Fills a trace from a producer that knows only named spans."""

from collections.abc import Sequence

import numpy as np

from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.records import CallCount, DepthUnit, ThreadInfo
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace, Track

NamedStacks = Sequence[tuple[str, list[Table]]]
_BLOCK = 1 << 18


def add_threads(trace: Trace, threads: NamedStacks, lanes: NamedStacks = ()) -> None:
    """A thread's first stack is its own. Lanes come after all threads, so that those keep their numbers."""
    rows = [(name, stacks[0] if stacks else None, False) for name, stacks in threads]
    rows += [(f"{name} (overlapping)", stack, True) for name, stacks in threads for stack in stacks[1:]]
    rows += [(name, stack, True) for name, stacks in lanes for stack in stacks]
    enforce(len(rows), MOST_THREADS, "threads and lanes")
    trace.threads = [ThreadInfo(number, name, lane=lane) for number, (name, _, lane) in enumerate(rows)]
    trace.tracks = [Track(stack=stack) for _, stack, _ in rows]
    trace.depth_unit = DepthUnit.FRAMES


def count_calls(trace: Trace, tracks: int | None = None) -> None:
    """On the first so many tracks, or on all."""
    # Each block's arcs, as `caller << 32 | callee`, and their counts.
    blocks: list[tuple[Column, Column]] = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    for stack in filter(None, (track.stack for track in trace.tracks[:tracks])):
        blocks.append((stack["site"][:1].astype(np.int64), np.ones(1, np.int64)))
        for start in range(0, len(stack), _BLOCK):
            levels, sites = (stack[name][start : start + _BLOCK + 1] for name in ("level", "site"))
            before = np.flatnonzero(levels[1:] > levels[:-1])
            blocks.append(
                np.unique(sites[before].astype(np.int64) << 32 | sites[before + 1], return_counts=True)
            )
    arcs, repeats = map(np.concatenate, zip(*blocks, strict=True))
    arcs, places = np.unique(arcs, return_inverse=True)
    counts = np.bincount(places, repeats).astype(np.int64)
    trace.call_counts = [
        *map(CallCount, (arcs >> 32).tolist(), (arcs & 0xFFFFFFFF).tolist(), counts.tolist())
    ]
