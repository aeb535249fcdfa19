"""Reads Chrome trace JSON, as uftrace, Clang's -ftime-trace and many profilers write it."""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np

from inspector.model.errors import InputError
from inspector.model.finding import Finding, Severity
from inspector.model.location import Location
from inspector.trace.readers.chrome_arguments import SpanArguments
from inspector.trace.readers.chrome_async import STEPS, AsyncSpans
from inspector.trace.readers.chrome_extras import Counters, Metadata, thread_key
from inspector.trace.readers.chrome_scanner import SIGNATURE, START, Event, FullEvent, Id, Scanner
from inspector.trace.readers.chrome_threads import Marks, ThreadSpans
from inspector.trace.readers.chrome_times import Extent, Stamps, nanoseconds
from inspector.trace.readers.json_faults import as_written
from inspector.trace.readers.limits import MOST_EVENTS, MOST_NAMES, MOST_THREADS, enforce
from inspector.trace.readers.nesting import END, Spans
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.runtime_calls import add_runtime_events
from inspector.trace.readers.source import Source, malformation, truncation
from inspector.trace.readers.span_trace import add_threads, count_calls
from inspector.trace.readers.uftrace import reopen_unfinished_calls
from inspector.trace.records import Intake, Site
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace, rows_by_key

_BATCH = 1 << 16
_LATEST = 4e15  # microseconds either side of the first event: 126 years
_LONGEST = 5e14
_LONGEST_BANNER, _NEARBY = 1 << 16, 120


class _Role(IntEnum):
    """Those before ASYNC lie on a thread's stack, and those before METADATA have a time."""

    BEGIN = 0
    END = 1
    INSTANT = 2
    COMPLETE = 3
    ASYNC = 4
    COUNTER = 5
    METADATA = 6
    UNUSED = 7


_ROLES = {"B": _Role.BEGIN, "E": _Role.END, "X": _Role.COMPLETE, "C": _Role.COUNTER, "M": _Role.METADATA}
_ROLES |= dict.fromkeys("iIR", _Role.INSTANT) | dict.fromkeys(STEPS, _Role.ASYNC)
_STEPS = STEPS | {"B": 1, "E": -1}
# What events with the same phase, thread and name have in common.
_SHAPE = np.dtype([("role", "u1"), ("phase", "<u4"), ("thread", "<u4"), ("site", "<u4"), ("step", "i1")])


def recognises(head: bytes) -> bool:
    """Below a banner the evidence must be close by, since source code may hold such text too."""
    start = START.search(head, 0, _LONGEST_BANNER)
    if start is None:
        return False
    reach = start.end() + _NEARBY if head[: start.end()].strip() else len(head)
    return bool(SIGNATURE.search(head, start.end(), reach))


def read(source: Source) -> Trace:
    collector = _Collector(scanner := Scanner(source))
    for events in scanner.runs():
        collector.take(events)
    return collector.finish(source)


class _Collector:
    def __init__(self, scanner: Scanner) -> None:
        self._scanner, self._skipped, self._read = scanner, scanner.skipped, Counter[str]()
        self._names, self._threads = Numbering[str | None](None), Numbering[tuple[str, str]]()
        self._phases, self._shapes = Numbering[str](), Table(_SHAPE)
        self._shape_numbers: dict[str, dict[Id, dict[Id, dict[Id, int]]]] = {}
        self._metadata, self._counters = Metadata(self._skipped), Counters(self._skipped)
        self._arguments = SpanArguments()
        self._spans = ThreadSpans(self._skipped, self._arguments)
        self._async = AsyncSpans(self._skipped, self._arguments)
        self._origin: float | None = None  # microseconds; near all times, so that nanoseconds fit in 64 bits
        self._extent = Extent()  # in nanoseconds from the origin
        self._pending: list[tuple[Column, ...]] = []
        self._pending_count = 0

    def take(self, events: Sequence[Event]) -> None:
        """All that each event costs in Python. `struct` turns a list into bytes faster than NumPy does."""
        shape, pack = self._shapes_of(events), struct.Struct(f"{len(events)}d").pack
        roles, sites = self._shapes["role"].take(shape), self._shapes["site"].take(shape)
        self._arguments.label(events, sites, roles <= np.uint8(_Role.ASYNC))
        present = np.bincount(roles, minlength=len(_Role)).tolist()
        stamps = self._scanner.stamps(events)
        lengths = stamps.fine  # only those of X events are looked at
        if present[_Role.COMPLETE]:
            lengths = np.frombuffer(pack(*[event.dur for event in events]))
        if self._origin is None:
            timed = stamps.coarse[(roles < _Role.METADATA) & (np.abs(stamps.coarse) < 1e19)]
            self._origin = float(np.floor(timed[np.argmax(timed != 0)])) if len(timed) else None
        self._scanner.wants_all_fields = any(present[_Role.ASYNC : _Role.UNUSED])
        if self._scanner.wants_all_fields:
            self._take_extras(self._scanner.with_all_fields(events), shape, sites, stamps)
        self._pending.append((shape, sites, lengths, *stamps))
        self._pending_count += len(events)
        if self._pending_count >= max(_BATCH, 64 * len(self._threads)):
            self._sort_by_thread()

    def _shapes_of(self, events: Sequence[Event]) -> Column:
        known = self._shape_numbers  # plain dicts, which Python indexes much faster than a subclass
        try:
            shapes = [known[event.ph][event.pid][event.tid][event.name] for event in events]
        except KeyError:
            shapes = self._with_new_shapes(events)
        return np.frombuffer(struct.pack(f"{len(shapes)}q", *shapes), np.int64)

    def _with_new_shapes(self, events: Sequence[Event]) -> list[int]:
        known, count = self._shape_numbers, len(self._shapes)
        shapes, fresh = [], list[tuple[int, ...]]()
        for event in events:
            names = known.setdefault(event.ph, {}).setdefault(event.pid, {}).setdefault(event.tid, {})
            if event.name not in names:
                names[event.name] = count + len(fresh)
                fresh.append(self._describe(event.ph, event.pid, event.tid, event.name))
            shapes.append(names[event.name])
        self._shapes.extend(np.array(fresh, _SHAPE))
        enforce(len(self._threads), MOST_THREADS, "threads and lanes")
        enforce(len(self._shapes), MOST_NAMES, "distinct names")
        return shapes

    def _describe(self, phase: str, pid: Id, tid: Id, name: Id) -> tuple[int, ...]:
        role = _ROLES.get(phase, _Role.UNUSED)
        thread = self._threads[thread_key(pid, tid)] if role < _Role.ASYNC else 0
        named = role <= _Role.ASYNC and (role != _Role.END or name not in (None, ""))
        site = self._names["(unnamed)" if name in (None, "") else str(name)] if named else END
        return role, self._phases[phase], thread, site, _STEPS.get(phase, 0)

    def _take_extras(self, events: Sequence[FullEvent], shape: Column, sites: Column, stamps: Stamps) -> None:
        roles, origin = self._shapes["role"].take(shape), self._origin or 0
        usable = np.abs(stamps.coarse - origin) < _LATEST
        self._metadata.take([events[row] for row in np.flatnonzero(roles == _Role.METADATA).tolist()])
        if len(rows := np.flatnonzero((roles == _Role.COUNTER) & usable)):
            times = nanoseconds(*stamps.select(rows).split(origin))
            self._counters.take([events[row] for row in rows.tolist()], times)
        if len(rows := np.flatnonzero((roles == _Role.ASYNC) & usable)):
            times, steps = nanoseconds(*stamps.select(rows).split(origin)), self._shapes["step"][shape[rows]]
            self._async.take([events[row] for row in rows.tolist()], times, steps, sites[rows])

    def _sort_by_thread(self) -> None:
        shape, sites, lengths, coarse, fine = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending, self._pending_count, stamps = [], 0, Stamps(coarse, fine)
        roles, phases = self._shapes["role"].take(shape), [*self._phases]
        counts = np.bincount(self._shapes["phase"].take(shape))
        self._read.update({phases[phase]: int(counts[phase]) for phase in np.flatnonzero(counts)})
        enforce(self._read.total(), MOST_EVENTS, "events")
        timed = roles < np.uint8(_Role.METADATA)
        usable = timed & (np.abs(coarse - (self._origin or 0)) < _LATEST)
        self._skipped["events without a usable time"] += int(np.count_nonzero(timed & ~usable))
        if not usable.all():
            shape, sites, stamps, lengths = (
                shape[usable],
                sites[usable],
                stamps.select(usable),
                lengths[usable],
            )
        if len(shape):
            self._store(shape, sites, stamps, lengths)

    def _store(self, shape: Column, sites: Column, stamps: Stamps, lengths: Column) -> None:
        parts = np.maximum(self._shapes["role"].take(shape), np.uint8(_Role.INSTANT))
        steps, origin = self._shapes["step"].take(shape), self._origin or 0
        whole, fractions = stamps.split(origin)
        times = ends = nanoseconds(whole, fractions)
        if (complete := parts == np.uint8(_Role.COMPLETE)).any():
            ended = complete & (lengths >= 0) & (lengths < _LONGEST)
            self._skipped["lengths that are missing or negative"] += int(np.count_nonzero(complete & ~ended))
            # Rounding the length by itself could push a span's end past its parent's.
            ends = nanoseconds(whole, fractions + np.where(ended, lengths, 0))
        self._extent.add(times, ends, -1000 * int(origin), complete, steps > 0)
        for key, rows in rows_by_key(self._shapes["thread"].take(shape) * len(_Role) + parts):
            thread, role = divmod(key, len(_Role))
            if role == _Role.COMPLETE:
                self._spans.add_spans(thread, Spans(times.take(rows), ends.take(rows), sites.take(rows)))
            elif role < _Role.COMPLETE:
                self._spans.add_marks(thread, Marks(times.take(rows), sites.take(rows), steps.take(rows)))

    def finish(self, source: Source) -> Trace:
        if self._pending:
            self._sort_by_thread()
        others = self._skipped["not an event"] + self._read[""]
        if not self._scanner.in_object and others and not any(self._read):
            raise InputError("this is no Chrome trace: nothing in its array has a phase (`ph`)")
        trace, (first, last) = Trace(self._metadata.clock, "Chrome trace"), self._extent.bounds
        trace.end_time, trace.counters = max(last - first, 0), self._counters.tables(first)
        threads, untimed = [], []
        for done, key in enumerate(sorted(self._threads, key=_natural_order)):
            source.progress("Nesting spans", done / len(self._threads))
            name, (stacks, aside) = (
                self._metadata.thread_name(key),
                self._spans.take(self._threads[key], first, last),
            )
            threads.append((name, stacks))
            untimed.append((f"{name} (no time)", aside))
        asynchronous = self._async.lanes(first, trace.end_time)
        add_threads(trace, threads, untimed + asynchronous)
        self._arguments.move_to(trace)
        count_calls(trace, len(trace.tracks) - sum(len(stacks) for _, stacks in asynchronous))
        spell = as_written if self._scanner.has_bare_backslashes else str
        trace.sites += [
            Site(location=Location(function=spell(name))) for name in self._names if name is not None
        ]
        self._spans.never_ended += reopen_unfinished_calls(trace)
        add_runtime_events(trace, self._skipped, progress=source.progress)
        for phase in [phase for phase in self._read if phase not in _ROLES]:
            self._skipped[f"events of phase {phase[:8]!r}"] += self._read[phase]
        trace.intake = Intake(self._read.total() - self._read["M"], dict(self._read), dict(+self._skipped))
        trace.reported += [
            *self._scanner.findings,
            *self._extent.findings(trace.intake.events),
            *self._oddities(),
        ]
        return trace

    def _oddities(self) -> Iterator[Finding]:
        if count := self._spans.never_ended + self._async.never_ended:
            yield truncation(
                f"Spans that begin and never end: {count:,}. They are shown as lasting to the end."
            )
        if count := self._spans.not_nested:
            subject = "1 span does not nest: it" if count == 1 else f"{count:,} spans do not nest: each"
            message = f"{subject} partly overlaps another of its thread, and is shown on an extra lane."
            yield malformation(message, Severity.NOTE)


def _natural_order(key: tuple[str, str]) -> tuple[int, str, bool, int, str]:
    """By number where ids are numbers, with each process's main thread first."""
    pid, tid = key
    return len(pid), pid, tid != pid, len(tid), tid
