"""Writes Chrome trace JSON, which Perfetto and chrome://tracing open."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

import msgspec
import numpy as np

from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.trace.events import Kind, Mutex, Sync, TaskStatus, Work
from inspector.trace.readers.chrome_extras import CLOCK_RECORD
from inspector.trace.readers.recording import PRODUCER
from inspector.trace.records import Clock, DepthUnit
from inspector.trace.stacks import call_rows
from inspector.trace.table import rows_of
from inspector.trace.trace import Trace

# The names are EZTrace's, which our reader maps back to events.
_BARRIERS = {
    Sync.BARRIER_IMPLICIT: "implicit barrier",
    Sync.BARRIER_WORKSHARE: "implicit barrier",
    Sync.BARRIER_PARALLEL: "implicit barrier",
    Sync.BARRIER_EXPLICIT: "barrier",
    Sync.BARRIER_IMPLEMENTATION: "barrier",
}
_CLOSES = {
    Kind.PARALLEL_END: Kind.PARALLEL_BEGIN,
    Kind.IMPLICIT_TASK_END: Kind.IMPLICIT_TASK_BEGIN,
    Kind.WORK_END: Kind.WORK_BEGIN,
    Kind.WAIT_END: Kind.WAIT_BEGIN,
    Kind.MASKED_END: Kind.MASKED_BEGIN,
    Kind.REDUCTION_END: Kind.REDUCTION_BEGIN,
    Kind.MUTEX_ACQUIRED: Kind.MUTEX_ACQUIRE,
    Kind.NEST_LOCK: Kind.MUTEX_ACQUIRE,
}
_OPENS = frozenset(_CLOSES.values())
_UNWRITTEN = (Kind.SYNC_BEGIN, Kind.SYNC_END, Kind.TEAM, Kind.BARRIER_COUNTER)  # a wait stands for its scope
_TRIES = (Mutex.TEST_LOCK, Mutex.TEST_NEST_LOCK, Mutex.PTHREAD_TRY)
_LINES = 1 << 15

Span = tuple[int, int, str]  # start, end and the rest of the event's JSON


def write(trace: Trace, file: BinaryIO, progress: Progress) -> list[str]:
    if not trace.counters and not any(track.events or track.stack for track in trace.tracks):
        raise InputError("this trace has no timeline to write as Chrome JSON")
    file.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    file.write(_metadata("process_name", 0, trace.producer).encode())
    lines = _Writer(trace).lines(progress)
    while block := list(islice(lines, _LINES)):
        file.write((",\n" + ",\n".join(block)).encode())
    file.write(b"\n]}\n")
    unit = {Clock.TICKS: "tick", Clock.ORDER: "step"}.get(trace.clock)
    return [f"The format knows only real time: a nanosecond in it stands for a {unit}."] if unit else []


def _quoted(text: str) -> str:
    return msgspec.json.encode(text).decode()


def _metadata(record: str, tid: int, name: str) -> str:
    return f'{{"ph":"M","pid":1,"tid":{tid},"name":"{record}","args":{{"name":{_quoted(name)}}}}}'


def _microseconds(time: int) -> str:
    return f"{time // 1000}.{time % 1000:03}"


class _Writer:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._names: dict[tuple[int, int, int], str] = {}

    def lines(self, progress: Progress) -> Iterator[str]:
        trace = self._trace
        if trace.clock is not Clock.NANOSECONDS:
            yield _metadata(CLOCK_RECORD, 0, trace.clock)
        # Events that were derived from calls would repeat them; and without hooks, a recording has only depths.
        derived = trace.depth_unit is DepthUnit.FRAMES or (
            trace.intake and any(each.stack for each in trace.tracks)
        )
        has_calls = trace.producer != PRODUCER or trace.call_counts
        for thread in trace.threads:
            tid, stack = thread.id + 1, trace.tracks[thread.id].stack
            yield _metadata("thread_name", tid, thread.name if derived else f"{thread.name} {thread.id}")
            spans = ([] if derived else self._runtime_spans(thread.id)) + (
                self._calls(thread.id) if has_calls else []
            )
            spans.sort(key=lambda span: (span[0], -span[1]))
            for done, (start, end, rest) in enumerate(spans):
                if not done % _LINES:
                    progress("Writing Chrome JSON", (thread.id + done / len(spans)) / len(trace.threads))
                yield f'{{"ph":"X","pid":1,"tid":{tid},"ts":{_microseconds(start)},"dur":{_microseconds(end - start)},{rest}}}'
            if not has_calls:
                yield from self._samples(
                    f"stack bytes of thread {thread.id}", rows_of(stack["time"], stack["depth"])
                )
        for name, samples in trace.counters.items():
            finite = np.isfinite(samples["value"])
            yield from self._samples(name, rows_of(samples["time"][finite], samples["value"][finite]))

    def _samples(self, name: str, samples: Iterator[tuple[int, ...]]) -> Iterator[str]:
        quoted = _quoted(name)
        for time, value in samples:
            yield f'{{"ph":"C","pid":1,"ts":{_microseconds(time)},"name":{quoted},"args":{{"value":{value}}}}}'

    def _calls(self, thread: int) -> list[Span]:
        trace, stack = self._trace, self._trace.tracks[thread].stack
        begins, ends = call_rows(stack)
        times, sites = np.append(stack["time"], trace.end_time), stack["site"][begins]
        names = {site: f'"name":{_quoted(trace.function_name(site))}' for site in np.unique(sites).tolist()}
        calls = rows_of(times[begins], times[ends], sites, stack["depth"][begins])
        if trace.depth_unit is DepthUnit.FRAMES:
            return [(start, end, names[site]) for start, end, site, _ in calls]
        return [
            (start, end, f'{names[site]},"args":{{"stack bytes":{depth}}}')
            for start, end, site, depth in calls
        ]

    def _runtime_spans(self, thread: int) -> list[Span]:
        """An event that neither opens nor closes a scope is a span of no length."""
        trace, rows = self._trace, self._trace.tracks[thread].events["row"]
        spans: list[Span] = []
        scopes: list[tuple[int, int]] = []  # the kind that opened each, or a task's negated id; and its span

        def close(key: int, time: int) -> bool:
            """A scope that was opened later and never closed, such as GCC's `single`, keeps no length."""
            depth = next((depth for depth in reversed(range(len(scopes))) if scopes[depth][0] == key), None)
            if depth is not None:
                start, _, rest = spans[scopes[depth][1]]
                spans[scopes[depth][1]] = start, time, rest
                del scopes[depth:]
            return depth is not None

        fields = ("time", "kind", "detail", "site", "subject", "value")
        for time, kind, detail, site, subject, value in rows_of(
            *(trace.events[name][rows] for name in fields)
        ):
            if kind in _UNWRITTEN or (kind in _CLOSES and close(_CLOSES[kind], time)):
                continue
            if kind == Kind.TASK_SCHEDULE and detail in (TaskStatus.SWITCH, TaskStatus.YIELD):
                scopes.append((-subject, len(spans)))
            elif kind == Kind.TASK_SCHEDULE and close(-value, time):
                continue
            elif kind in _OPENS and not (kind == Kind.MUTEX_ACQUIRE and detail in _TRIES):
                scopes.append((kind, len(spans)))
            own_task = kind == Kind.IMPLICIT_TASK_BEGIN and not subject
            spans.append((time, time, self._name(kind, int(own_task) or detail, site)))
        for _, index in scopes:
            spans[index] = spans[index][0], trace.end_time, spans[index][2]
        return spans

    def _name(self, kind: int, detail: int, site: int) -> str:
        if (kind, detail, site) not in self._names:
            place = self._trace.sites[site].location
            name = f"OpenMP {_construct(Kind(kind), detail)}{f' @{place}' if place.line else ''}"
            self._names[kind, detail, site] = f'"cat":"openmp","name":{_quoted(name)}'
        return self._names[kind, detail, site]


def _construct(kind: Kind, detail: int) -> str:
    match kind:
        case Kind.IMPLICIT_TASK_BEGIN:
            return "initial task" if detail else "implicit task"
        case Kind.WAIT_BEGIN:
            return _BARRIERS.get(Sync(detail)) or Sync(detail).name.lower().replace("_", " ")
        case Kind.WORK_BEGIN:
            return Work(detail).name.lower().replace("_", " ")
        case Kind.MUTEX_ACQUIRE:
            return "try mutex" if detail in _TRIES else "acquire mutex"
        case Kind.MUTEX_RELEASED:
            return "release mutex"
        case Kind.TASK_SCHEDULE if detail in (TaskStatus.SWITCH, TaskStatus.YIELD):
            return "task"
        case Kind.PARALLEL_BEGIN | Kind.MASKED_BEGIN | Kind.REDUCTION_BEGIN:
            return kind.name.lower().removesuffix("_begin")
    return kind.name.lower().replace("_", " ")
