"""Writes Chrome trace JSON, which Perfetto and chrome://tracing open."""

from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import BinaryIO

import msgspec
import numpy as np

from inspector.exports.runtime_spans import NEVER, runtime_spans
from inspector.model.errors import InputError
from inspector.model.progress import Progress
from inspector.trace.arguments import Arguments, arguments_by_thread
from inspector.trace.readers.chrome_extras import CLOCK_RECORD
from inspector.trace.readers.recording import PRODUCER
from inspector.trace.records import Clock, DepthUnit, Ending
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table, rows_of
from inspector.trace.trace import Trace

_LINES = 1 << 15


def write(trace: Trace, file: BinaryIO, progress: Progress) -> list[str]:
    if not trace.counters and not any(track.events or track.stack for track in trace.tracks):
        raise InputError("this trace has no timeline to write as Chrome JSON")
    file.write(b'{"displayTimeUnit":"ns","traceEvents":[\n')
    file.write(_metadata("process_name", 0, trace.producer).encode())
    lines = _lines(trace, progress)
    while block := list(islice(lines, _LINES)):
        file.write((",\n" + ",\n".join(block)).encode())
    file.write(b"\n]}\n")
    unit = {Clock.TICKS: "tick", Clock.ORDER: "step"}.get(trace.clock)
    return [f"The format knows only real time: a nanosecond in it stands for a {unit}."] if unit else []


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _metadata(record: str, tid: int, name: str) -> str:
    return f'{{"ph":"M","pid":1,"tid":{tid},"name":"{record}","args":{{"name":{_json(name)}}}}}'


def _with_arguments(members: str, arguments: Arguments) -> str:
    return f'{members},"args":{_json(arguments)}' if arguments else members


def _microseconds(time: int) -> str:
    return f"{time // 1000}.{time % 1000:03}"


def _lines(trace: Trace, progress: Progress) -> Iterator[str]:
    if trace.clock is not Clock.NANOSECONDS:
        yield _metadata(CLOCK_RECORD, 0, trace.clock)
    # Events that were derived from calls would only repeat them.
    derived = trace.intake is not None and any(track.stack for track in trace.tracks)
    only_depths = trace.producer == PRODUCER and not trace.call_counts
    quoted = cache(_json)
    for thread, attached in zip(trace.threads, arguments_by_thread(trace), strict=True):
        tid, stack = thread.id + 1, trace.tracks[thread.id].stack
        yield _metadata("thread_name", tid, thread.name)
        scopes = [] if derived else runtime_spans(trace, thread.id)
        spans = [
            (start, end, _with_arguments(f'"cat":"openmp","name":{quoted(name)}', arguments))
            for start, end, name, arguments in scopes
        ]
        spans += [] if only_depths else _calls(trace, stack, attached)
        spans.sort(key=lambda span: (span[0], -span[1]))
        for done, (start, end, rest) in enumerate(spans):
            if not done % _LINES:
                progress("Writing Chrome JSON", (thread.id + done / len(spans)) / len(trace.threads))
            phase = '"B"' if end == NEVER else f'"X","dur":{_microseconds(end - start)}'
            yield f'{{"ph":{phase},"pid":1,"tid":{tid},"ts":{_microseconds(start)},{rest}}}'
        if only_depths:
            yield from _samples(f"stack bytes of {thread.name}", stack["time"], stack["depth"])
    for name, samples in trace.counters.items():
        yield from _samples(name, samples["time"], samples["value"])


def _samples(name: str, times: Column, values: Column) -> Iterator[str]:
    quoted = _json(name)
    for time, value in rows_of(times, values):
        yield f'{{"ph":"C","pid":1,"ts":{_microseconds(time)},"name":{quoted},"args":{{"value":{value}}}}}'


def _calls(trace: Trace, stack: Table, attached: dict[int, Arguments]) -> list[tuple[int, int, str]]:
    """The start and end of each, and the rest of its JSON."""
    begins, ends = call_rows(stack)
    # A program that exits leaves `main` open, but did not hang in it.
    exited = trace.outcome is not None and trace.outcome.ending is Ending.EXITED
    times = np.append(stack["time"].astype(np.uint64), np.uint64(trace.end_time if exited else NEVER))
    sites = stack["site"][begins]
    names = {site: f'"name":{_json(trace.function_name(site))}' for site in np.unique(sites).tolist()}
    in_bytes = trace.depth_unit is DepthUnit.BYTES

    def rest(row: int, site: int, depth: int) -> str:
        arguments = attached.get(row, {}) | ({"stack bytes": depth} if in_bytes else {})
        return _with_arguments(names[site], arguments)

    calls = rows_of(times[begins], times[ends], begins, sites, stack["depth"][begins])
    return [(start, end, rest(row, site, depth)) for start, end, row, site, depth in calls]
