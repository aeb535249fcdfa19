"""How deep a worker goes if it is the one to do work that only the first thread to arrive does.

A `single`, a C++ static, `call_once` or an atomic flag gives its work to any thread, on top of the frames
that brought that thread there. So the deepest of the threads' first calls of a function may start where any
worker first called it.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from inspector.trace.events import Kind, ThreadType
from inspector.trace.table import Column
from inspector.trace.trace import Trace


class _Call(NamedTuple):
    site: int
    level: int
    base: int  # its caller's depth
    time: int


class FirstCalls:
    """Takes a whole run, or its windows in turn."""

    def __init__(self) -> None:
        # By the function's site:
        self._bases: defaultdict[int, int] = defaultdict(int)
        self._rises: defaultdict[int, int] = defaultdict(int)
        # By thread:
        self._called: defaultdict[int, set[int]] = defaultdict(set)
        self._unfinished: dict[int, list[_Call]] = {}
        self._seen_until: dict[int, int] = {}

    def note(self, trace: Trace) -> None:
        for thread in trace.threads:
            if len(trace.tracks[thread.id].stack):
                self._note_thread(trace, thread.id, thread.type is ThreadType.WORKER)

    def depth(self) -> int:
        return max((base + self._rises[site] for site, base in self._bases.items()), default=0)

    def _note_thread(self, trace: Trace, thread: int, is_worker: bool) -> None:
        stack = trace.tracks[thread].stack
        times, levels, depths = stack["time"], stack["level"], stack["depth"]
        start = int(times.searchsorted(self._seen_until.get(thread, -1), "right"))
        self._seen_until[thread] = int(times[-1])
        called, unfinished = self._called[thread], self._unfinished.get(thread, [])
        is_new = np.ones(len(trace.sites), bool)
        is_new[[*called]] = False
        counts = (levels[start:] > 0) & _is_in_region(trace, thread, times[start:])
        rows = start + np.flatnonzero(counts & is_new.take(stack["site"][start:]))
        sites, firsts = np.unique(stack["site"][rows], return_index=True)
        new = rows[firsts].tolist()
        called.update(sites.tolist())

        # A call counts until a task starts on top of it, since nesting.py stacks those.
        switches = np.append(_times_of(trace, thread, Kind.TASK_SCHEDULE), np.iinfo(np.int64).max)
        self._unfinished[thread] = []
        for level in {*levels[new].tolist(), *(call.level for call in unfinished)}:
            outside = np.concatenate([[-1], np.flatnonzero(levels < level), [len(levels)]])
            calls = [(call, start) for call in unfinished if call.level == level]
            for row in (row for row in new if levels[row] == level):
                caller = outside[outside.searchsorted(row) - 1]
                base = int(depths[caller]) if caller >= 0 else 0
                calls.append((_Call(int(stack["site"][row]), level, base, int(times[row])), row))
            for call, row in calls:
                switch = switches[switches.searchsorted(call.time, "right")]
                end = min(outside[outside.searchsorted(row)], times.searchsorted(switch))
                rise = int(depths[row:end].max(initial=0)) - call.base
                self._rises[call.site] = max(self._rises[call.site], rise)
                if is_worker:
                    self._bases[call.site] = max(self._bases[call.site], call.base)
                if end == len(levels):
                    self._unfinished[thread].append(call)


def _is_in_region(trace: Trace, thread: int, times: Column) -> Column:
    """There are far fewer events than `times`, so the answer is worked out only where it can change."""
    begins, ends = (
        _times_of(trace, thread, kind) for kind in (Kind.IMPLICIT_TASK_BEGIN, Kind.IMPLICIT_TASK_END)
    )
    changes = np.unique(np.append(0, times.searchsorted(np.append(begins, ends))))
    changes = changes[changes < len(times)]
    is_inside = begins.searchsorted(times[changes], "right") > ends.searchsorted(times[changes], "right")
    return np.repeat(is_inside, np.diff(changes, append=len(times)))


def _times_of(trace: Trace, thread: int, kind: Kind) -> Column:
    """Without those of the initial, implicit region."""
    events, rows = trace.events, trace.tracks[thread].events["row"]
    rows = rows[events["kind"][rows] == kind.value]
    return np.asarray(events["time"][rows[events["subject"][rows] > 0]])
