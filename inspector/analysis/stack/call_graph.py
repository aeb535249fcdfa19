"""Who called whom how often, in a whole trace or in a span of it."""

from collections import Counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from inspector.analysis.stack.depth import Span
from inspector.model.location import Location
from inspector.trace.readers.numbering import Numbering
from inspector.trace.records import Clock
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace

_Pair = tuple[str, str]  # a caller, or "" if it is unknown, and a callee


class Tally(NamedTuple):
    number: int
    untimed: bool = False  # a span was asked for, but this is of the whole trace


class Arc(NamedTuple):
    caller: Location | None
    callee: Location
    calls: Tally
    self_seconds: float | None  # the callee's, from all its callers


def arcs(trace: Trace, span: Span | None = None) -> list[Arc]:
    """Call sites in one function are summed. The most frequent come first."""
    places = {trace.function_name(call.caller): call.caller for call in trace.call_counts}
    places |= {trace.function_name(call.callee): call.callee for call in trace.call_counts}
    seconds: dict[str, float] = {}
    for site, time in trace.self_seconds.items():
        seconds[trace.function_name(site)] = seconds.get(trace.function_name(site), 0) + time

    def place(name: str) -> Location:
        location = trace.sites[places[name]].location
        return location if location.function else Location(function=name)

    whole = _whole(trace)
    timed = _index(trace).calls_in(span) if span else whole
    counted = {pair: Tally(timed.get(pair, count), pair not in timed) for pair, count in whole.items()}
    return [
        Arc(place(caller) if caller else None, place(callee), calls, seconds.get(callee))
        for (caller, callee), calls in sorted(counted.items(), key=lambda item: -item[1].number)
        if calls.number or not span
    ]


def calls_by_function(trace: Trace, span: Span | None = None) -> dict[str, Tally]:
    """A call counts where it begins."""
    pairs, inside, whole, untimed = _whole(trace), Counter[str](), Counter[str](), set[str]()
    timed = _index(trace).calls_in(span) if span else pairs
    for pair, count in pairs.items():
        whole[pair[1]] += count
        inside[pair[1]] += timed.get(pair, 0)
        if pair not in timed:
            untimed.add(pair[1])
    return {name: Tally(whole[name], True) if name in untimed else Tally(inside[name]) for name in whole}


def _whole(trace: Trace) -> Counter[_Pair]:
    counts = Counter[_Pair]()
    for call in trace.call_counts:
        counts[trace.function_name(call.caller) if call.caller else "", trace.function_name(call.callee)] += (
            call.count
        )
    return counts


class _CallTimes:
    """Counts have no times, but stack rows do. A pair is timed only if the rows hold each of its calls.

    They do not for an inlined function, nor once a long run has begun to keep only its deepest moments.
    """

    def __init__(self, trace: Trace) -> None:
        whole, names = _whole(trace), Numbering[str]()
        functions = np.array(
            [names[trace.function_name(site) if site else ""] for site in range(len(trace.sites))]
        )
        by_key = {names[caller] << 32 | names[callee]: (caller, callee) for caller, callee in whole}
        self._keys = np.array(sorted(by_key), np.int64)
        self._threads = [
            self._calls_of(trace.tracks[thread.id].stack, functions, trace.clock is Clock.TICKS)
            for thread in trace.threads
            if whole and not thread.lane
        ]
        pairs, seen = [by_key[key] for key in self._keys.tolist()], self._count((0, trace.end_time))
        self._timed = {pair: number for number, pair in enumerate(pairs) if seen[number] == whole[pair]}

    def calls_in(self, span: Span) -> dict[_Pair, int]:
        counts = self._count(span)
        return {pair: counts[number] for pair, number in self._timed.items()}

    def _count(self, span: Span) -> list[int]:
        counts = np.zeros(len(self._keys) + 1, np.int64)
        for times, pairs in self._threads:
            inside = pairs[times.searchsorted(span[0]) : times.searchsorted(span[1], "right")]
            counts += np.bincount(inside, minlength=len(counts))
        return list(counts.tolist())

    def _calls_of(self, stack: Table, functions: Column, is_run: bool) -> tuple[Column, Column]:
        """The time and the pair of each call. Those that nothing counted get the number after the last."""
        level, site, depth = (
            np.append(np.uint32(0), stack[name])[:-1] for name in ("level", "site", "depth")
        )
        # A function that leaves by a tail call has no row for its return. In a run, its next call then
        # repeats the row before. A recording repeats rows at every event.
        replaces = (stack["site"] != site) | (is_run & (stack["depth"] == depth))
        begins = (stack["level"] > level) | ((stack["level"] == level) & replaces)
        callers = stack["caller"] if stack["caller"].any() else site  # spans name no call site
        callees = functions[stack["site"][begins]]
        pairs = self._find(functions[callers[begins]] << 32 | callees)
        unmatched = pairs == len(self._keys)
        pairs[unmatched] = self._find(callees[unmatched])  # to mcount, the runtime is an unknown caller
        return stack["time"][begins], pairs

    def _find(self, keys: Column) -> Column:
        places = self._keys.searchsorted(keys)
        return np.where(self._keys.take(places, mode="clip") == keys, places, len(self._keys)).astype(
            np.int32
        )


_INDEXES = WeakKeyDictionary[Trace, _CallTimes]()


def _index(trace: Trace) -> _CallTimes:
    """The trace must be complete."""
    if trace not in _INDEXES:
        _INDEXES[trace] = _CallTimes(trace)
    return _INDEXES[trace]
