"""The Chrome events that lie on no thread's stack: metadata, counters and asynchronous spans."""

from array import array
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from inspector.trace.readers.chrome_scanner import DECODE_FULLY, UNDECODABLE, FullEvent, Id
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.readers.nesting import Spans, stacks_of_spans
from inspector.trace.readers.numbering import Numbering
from inspector.trace.records import Clock
from inspector.trace.table import Column, Table
from inspector.trace.trace import COUNTER_ROW

_ASYNC_STEPS = {"b": 1, "S": 1, "n": 0, "T": 0, "p": 0, "e": -1, "F": -1}
EXTRA_PHASES = ["M", "C", *_ASYNC_STEPS]
CLOCK_RECORD = "inspector_clock"  # the metadata by which an export says that its times are not real
_LATEST = 4e15  # microseconds
_ARGUMENTS = msgspec.json.Decoder(dict[str, Any]).decode


def thread_key(pid: Id, tid: Id) -> tuple[str, str]:
    """An event with no `tid` is on its process's main thread."""
    process = "0" if pid is None else str(pid)
    return process, process if tid is None else str(tid)


class Extras:
    def __init__(self, names: Numbering[str | None], skipped: Counter[str]) -> None:
        self.clock = Clock.NANOSECONDS
        self.never_ended = 0
        self._names, self._skipped = names, skipped
        self._thread_names: dict[tuple[str, str], str] = {}
        self._process_names: dict[str, str] = {}
        self._samples: dict[tuple[Id, str], array[float]] = defaultdict(lambda: array("d"))  # time, value
        self._async: dict[tuple[Id, str], list[tuple[float, int, str, int]]] = defaultdict(list)
        self._stamps: list[float] = []  # the earliest and the latest

    def take(self, text: bytes, rows: list[int]) -> None:
        stamps = self._stamps
        for event in self._decode(text, rows):
            if event.ph == "M":
                self._take_metadata(event)
            elif not abs(event.ts) < _LATEST:
                self._skipped["events without a usable time"] += 1
            else:
                stamps.append(event.ts)
                self._take_counter(event) if event.ph == "C" else self._take_async(event)
        self._stamps = [min(stamps), max(stamps)] if stamps else []
        enforce(len(self._samples) + len(self._async), MOST_THREADS, "counters and lanes")

    def _decode(self, text: bytes, rows: list[int]) -> list[FullEvent]:
        with suppress(*UNDECODABLE):
            events = DECODE_FULLY(text)
            return [events[row] for row in rows]
        parts, events = msgspec.json.decode(text, type=list[msgspec.Raw]), []
        for row in rows:
            try:
                events += DECODE_FULLY(b"[%b]" % parts[row])
            except UNDECODABLE:
                self._skipped["not an event"] += 1
        return events

    def _take_metadata(self, event: FullEvent) -> None:
        name, key = str(_arguments(event).get("name", "")), thread_key(event.pid, event.tid)
        if event.name == "thread_name":
            self._thread_names[key] = name
        elif event.name == "process_name":
            self._process_names[key[0]] = name
        elif event.name == CLOCK_RECORD and name in tuple(Clock):
            self.clock = Clock(name)
        else:
            self._skipped["metadata other than names"] += 1

    def _take_counter(self, event: FullEvent) -> None:
        name = str(event.name) if event.id is None else f"{event.name} {event.id}"
        for series, value in (_arguments(event) or {"": None}).items():
            try:
                self._samples[event.pid, name if series == "value" else f"{name} {series}"].extend(
                    (event.ts, _finite(value))
                )
            except (TypeError, ValueError, OverflowError):
                self._skipped["counter values that are not numbers"] += 1

    def _take_async(self, event: FullEvent) -> None:
        operation = f"{event.id2 or event.id} {event.scope}"
        site = self._names["(unnamed)" if event.name is None else str(event.name)]
        self._async[event.pid, str(event.cat or "async")].append(
            (event.ts, _ASYNC_STEPS[event.ph], operation, site)
        )

    def first_stamp(self) -> float:
        return self._stamps[0] if self._stamps else 0

    def time_range(self, origin: float) -> list[int]:
        return [*map(int, _times(np.array(self._stamps), origin, 0))]

    def thread_name(self, key: tuple[str, str]) -> str:
        # uftrace names each thread as if it were a process.
        pid, tid = key
        return self._thread_names.get(key) or self._thread_names.get((tid, tid)) or (
            self._process_names.get(pid) if pid == tid else None
        ) or f"thread {tid}"  # fmt: skip

    def counters(self, origin: float, first: int) -> dict[str, Table]:
        series = {key: samples for key, samples in self._samples.items() if samples}
        uses = Counter(name for _, name in series)
        tables = {}
        for (pid, name), samples in series.items():
            stamps, values = np.array(samples).reshape(-1, 2).T
            order = np.argsort(stamps, kind="stable")
            columns = {"time": _times(stamps[order], origin, first), "value": values[order]}
            tables[name if uses[name] == 1 else f"{name} (process {pid!r})"] = Table(COUNTER_ROW, columns)
        return tables

    def lanes(self, origin: float, first: int, end_time: int) -> list[tuple[str, list[Table]]]:
        lanes = []
        for (_, category), marks in self._async.items():
            if spans := self._pair(marks):
                start, end, site = np.array(spans).T
                ends = np.where(np.isnan(end), end_time, _times(np.fmax(end, start), origin, first))
                nested = stacks_of_spans(Spans(_times(start, origin, first), ends, site.astype(np.uint32)))
                lanes.append((f"{category} (async)", nested))
        return lanes

    def _pair(self, marks: list[tuple[float, int, str, int]]) -> list[list[float]]:
        """An end belongs to its operation's latest open span of that name, or else to its latest."""
        spans: list[list[float]] = []
        by_name: dict[tuple[str, int], list[list[float]]] = defaultdict(list)
        by_operation: dict[str, list[list[float]]] = defaultdict(list)
        for stamp, step, operation, site in sorted(marks, key=lambda mark: mark[0]):
            if step >= 0:
                spans.append([stamp, np.nan if step else stamp, site])
                by_name[operation, site].append(spans[-1])
                by_operation[operation].append(spans[-1])
            elif span := _pop_open(by_name[operation, site]) or _pop_open(by_operation[operation]):
                span[1] = stamp
            else:
                self._skipped["ends of spans that never began"] += 1
        self.never_ended += sum(end != end for _, end, _ in spans)
        return spans


def _pop_open(spans: list[list[float]]) -> list[float] | None:
    while spans:
        if (span := spans.pop())[1] is np.nan:
            return span
    return None


def _times(stamps: Column, origin: float, first: int) -> Column:
    return np.rint(np.clip(stamps - origin, -_LATEST / 2, _LATEST / 2) * 1000).astype(np.int64) - first


def _finite(value: Any) -> float:
    if not abs(number := float(value)) < np.inf:
        raise ValueError(value)
    return number


def _arguments(event: FullEvent) -> dict[str, Any]:
    try:
        return _ARGUMENTS(event.args)
    except UNDECODABLE:
        return {}
