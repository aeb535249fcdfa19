"""Reads Chrome trace JSON, as uftrace, Clang's -ftime-trace and many profilers write it."""

import re
import struct
from collections import Counter, defaultdict
from enum import IntEnum
from itertools import islice

import numpy as np

from inspector.model.location import Location
from inspector.trace.readers.chrome_extras import EXTRA_PHASES, Extras, thread_key
from inspector.trace.readers.chrome_scanner import START, Event, Id, Scanner
from inspector.trace.readers.limits import MOST_EVENTS, MOST_NAMES, MOST_THREADS, enforce
from inspector.trace.readers.nesting import END, Spans, stack_of_marks, stacks_of_spans, stray_ends
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.runtime_calls import add_runtime_events
from inspector.trace.readers.source import Source, truncation
from inspector.trace.readers.span_trace import add_threads
from inspector.trace.records import Intake, Site
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace, rows_by_key

_BATCH = 1 << 16
_LATEST = 1e15  # microseconds either side of the first event: 31 years


class _Role(IntEnum):
    BEGIN = 0
    END = 1
    INSTANT = 2
    COMPLETE = 3
    EXTRA = 4
    UNUSED = 5


_ROLES = {"B": _Role.BEGIN, "E": _Role.END, "X": _Role.COMPLETE}
_ROLES |= dict.fromkeys("iIR", _Role.INSTANT) | dict.fromkeys(EXTRA_PHASES, _Role.EXTRA)
# What events with the same phase, thread and name have in common.
_SHAPE = np.dtype([("role", "u1"), ("phase", "<u4"), ("thread", "<u4"), ("site", "<u4")])


def recognises(head: bytes) -> bool:
    start = START.search(head)
    return bool(start and re.compile(rb'"traceEvents"\s*:|"ph"\s*:\s*"').search(head, start.end()))


def read(source: Source) -> Trace:
    scanner, collector = Scanner(source), _Collector()
    for events, array in scanner.runs():
        collector.take(events, array)
    collector.skipped += scanner.skipped
    trace = collector.finish(source)
    trace.findings[:0] = scanner.findings
    return trace


class _Collector:
    def __init__(self) -> None:
        self.skipped = Counter[str]()
        self._read = Counter[str]()
        self._names = Numbering[str | None](None)
        self._threads = Numbering[tuple[str, str]]()
        self._phases = Numbering[str]()
        self._shape_numbers = Numbering[tuple[str, Id, Id, Id]]()
        self._shapes = Table(_SHAPE)
        self._extras = Extras(self._names, self.skipped)
        self._origin: float | None = None  # microseconds; near all times, so that they keep their digits
        self._pending: list[tuple[Column, Column, Column]] = []
        self._pending_count = 0
        self._marks: dict[int, list[tuple[Column, ...]]] = defaultdict(list)
        self._spans: dict[int, list[tuple[Column, ...]]] = defaultdict(list)
        self._first, self._last = 1 << 62, -1 << 62
        self._never_ended = 0

    def take(self, events: list[Event], array: bytes) -> None:
        """The one loop over all events. `struct` turns a list into bytes faster than NumPy does."""
        numbers, count = self._shape_numbers, len(events)
        shapes = [numbers[event.ph, event.pid, event.tid, event.name] for event in events]
        shape = np.frombuffer(struct.pack(f"{count}I", *shapes), np.uint32)
        self._learn_shapes()
        roles = self._shapes["role"][shape]
        pack = struct.Struct(f"{count}d").pack
        stamps = lengths = np.frombuffer(pack(*[event.ts for event in events]))
        if (roles == _Role.COMPLETE).any():
            lengths = np.frombuffer(pack(*[event.dur for event in events]))
        if (roles == _Role.EXTRA).any():
            self._extras.take(array, np.flatnonzero(roles == _Role.EXTRA).tolist())
        self._pending.append((shape, stamps, lengths))
        self._pending_count += count
        if self._pending_count >= max(_BATCH, 64 * len(self._threads)):
            self._sort_by_thread()

    def _learn_shapes(self) -> None:
        fresh = len(self._shape_numbers) - len(self._shapes)
        rows = []
        for phase, pid, tid, name in reversed([*islice(reversed(self._shape_numbers), fresh)]):
            role = _ROLES.get(phase, _Role.UNUSED)
            thread = self._threads[thread_key(pid, tid)] if role < _Role.EXTRA else 0
            named = role < _Role.EXTRA and role != _Role.END
            site = self._names["(unnamed)" if name is None else str(name)] if named else END
            rows.append((role, self._phases[phase], thread, site))
        if rows:
            self._shapes.extend(np.array(rows, _SHAPE))
            enforce(len(self._threads), MOST_THREADS, "threads and lanes")
            enforce(len(self._shapes), MOST_NAMES, "distinct names")

    def _sort_by_thread(self) -> None:
        shape, stamps, lengths = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending, self._pending_count = [], 0
        shape = shape.astype(np.intp)
        roles, phases = self._shapes["role"][shape], [*self._phases]
        counts = np.bincount(self._shapes["phase"][shape])
        self._read.update({phases[phase]: int(counts[phase]) for phase in np.flatnonzero(counts)})
        enforce(self._read.total(), MOST_EVENTS, "events")
        spanning = roles < _Role.EXTRA
        if self._origin is None and (timed := stamps[spanning & (np.abs(stamps) < 1e18)]).size:
            self._origin = float(np.floor(timed[0]))
        stamps -= self._origin or 0
        usable = spanning & (np.abs(stamps) < _LATEST)
        self.skipped["events without a usable time"] += int(np.count_nonzero(spanning & ~usable))
        if not usable.all():
            shape, stamps, lengths, roles = shape[usable], stamps[usable], lengths[usable], roles[usable]
        if len(shape):
            self._store(shape, roles, _nanoseconds(stamps), lengths)

    def _store(self, shape: Column, roles: Column, times: Column, lengths: Column) -> None:
        sites, complete = self._shapes["site"][shape], roles == _Role.COMPLETE
        self._first, self._last = min(self._first, int(times.min())), max(self._last, int(times.max()))
        for key, rows in rows_by_key(self._shapes["thread"][shape] * 2 + complete):
            if key % 2:
                length = lengths[rows]
                ended = (length >= 0) & (length < _LATEST)
                self.skipped["lengths that are missing or negative"] += int(np.count_nonzero(~ended))
                start = times[rows]
                end = start + _nanoseconds(np.where(ended, length, 0))
                self._last = max(self._last, int(end.max()))
                self._spans[key // 2].append((start, end, sites[rows]))
            else:
                self._marks[key // 2].append((times[rows], sites[rows], roles[rows] == _Role.INSTANT))

    def finish(self, source: Source) -> Trace:
        if self._pending:
            self._sort_by_thread()
        extras = self._extras
        origin = extras.first_stamp() if self._origin is None else self._origin
        for time in extras.time_range(origin):
            self._first, self._last = min(self._first, time), max(self._last, time)
        stacks = []
        for done, key in enumerate(sorted(self._threads, key=_natural_order)):
            source.progress("Nesting spans", done / len(self._threads))
            stacks.append((extras.thread_name(key), self._stacks_of(self._threads[key])))
        trace = Trace(extras.clock, "Chrome trace")
        trace.end_time = max(self._last - self._first, 0)
        trace.counters = extras.counters(origin, self._first)
        add_threads(trace, stacks, extras.lanes(origin, self._first, trace.end_time))
        trace.sites += [Site(location=Location(function=name)) for name in self._names if name is not None]
        add_runtime_events(trace, self.skipped)
        if never_ended := self._never_ended + extras.never_ended:
            message = f"{never_ended:,} spans begin and never end; they are shown as lasting to the end."
            trace.findings.append(truncation(message))
        for phase, count in self._read.items():
            if phase not in _ROLES:
                self.skipped[f"events of phase {phase[:8]!r}"] += count
        events = self._read.total() - self._read["M"]
        trace.intake = Intake(events, dict(self._read), dict(+self.skipped))
        return trace

    def _stacks_of(self, thread: int) -> list[Table]:
        marked = self._marked_stack(*_joined(self._marks.pop(thread))) if thread in self._marks else None
        if thread not in self._spans:
            return [] if marked is None else [marked]
        spans = Spans(*_joined(self._spans.pop(thread)))
        spans.start[:] -= self._first
        spans.end[:] -= self._first
        # A producer that writes each span as it ends puts the inner of two equal spans first.
        if (spans.end[1:] >= spans.end[:-1]).all() and (spans.start[1:] < spans.start[:-1]).any():
            spans = spans.select(slice(None, None, -1))
        if marked:
            begins, ends = call_rows(marked)
            times = np.append(marked["time"], self._last - self._first)
            spans = Spans(*_joined([(times[begins], times[ends], marked["site"][begins]), spans]))
        return stacks_of_spans(spans)

    def _marked_stack(self, times: Column, marks: Column, instant: Column) -> Table:
        times -= self._first
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            times, marks, instant = times[order], marks[order], instant[order]
        if instant.any():
            after = np.flatnonzero(instant) + 1
            times, marks = np.insert(times, after, times[instant]), np.insert(marks, after, END)
        if len(stray := stray_ends(marks)):
            self.skipped["ends of spans that never began"] += len(stray)
            times, marks = np.delete(times, stray), np.delete(marks, stray)
        stack = stack_of_marks(times, marks)
        self._never_ended += int(stack["level"][-1]) if stack else 0
        return stack


def _nanoseconds(microseconds: Column) -> Column:
    return np.rint(microseconds * 1000).astype(np.int64)


def _joined(parts: list[tuple[Column, ...]]) -> list[Column]:
    """Empties `parts`, and frees each column's pieces before it joins the next."""
    columns = [*zip(*parts, strict=True)]
    parts.clear()
    return [np.concatenate(columns.pop(0)) for _ in range(len(columns))]


def _natural_order(key: tuple[str, str]) -> tuple[int, str, bool, int, str]:
    """By number where ids are numbers, with each process's main thread first."""
    pid, tid = key
    return len(pid), pid, tid != pid, len(tid), tid
