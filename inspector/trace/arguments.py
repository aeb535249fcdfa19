"""The values that a producer attached to its calls, such as the `args` of Chrome's spans."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from inspector.trace.table import Column, rows_of
from inspector.trace.trace import Trace, rows_by_key

Arguments = dict[str, Any]
_MOST_LINES, _LONGEST_LINE = 12, 160


def arguments_by_thread(trace: Trace, sites: Column | None = None) -> Iterator[dict[int, Arguments]]:
    """For each thread in turn, by the stack row at which each call begins. `sites` masks the callees."""
    calls = trace.arguments["call"]
    entries = dict(rows_by_key(calls >> 32))
    for thread in trace.threads:
        own = entries.get(thread.id, np.empty(0, np.intp))
        if sites is not None:
            own = own[sites[trace.tracks[thread.id].stack["site"][calls[own] & 0xFFFFFFFF]]]
        yield _by_row(trace, own) if len(own) else {}


def describe_arguments(trace: Trace, thread: int, row: int) -> list[str]:
    """Lines that are few and short enough for a tooltip."""
    arguments = _by_row(trace, np.flatnonzero(trace.arguments["call"] == thread << 32 | row)).get(row, {})
    lines = [
        f"{name}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for name, value in arguments.items()
    ]
    shown = [line[:_LONGEST_LINE] + "…" * (len(line) > _LONGEST_LINE) for line in lines[:_MOST_LINES]]
    return shown + [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)


def _by_row(trace: Trace, entries: Column) -> dict[int, Arguments]:
    """A value from a call's end replaces one from its beginning."""
    calls, ends, text = trace.arguments["call"], trace.arguments["end"], trace.argument_text["byte"]
    found = defaultdict[int, Arguments](dict)
    for call, start, end in rows_of(calls[entries], ends[entries - 1] * (entries > 0), ends[entries]):
        found[call & 0xFFFFFFFF] |= _parsed(text[start:end].tobytes())
    return {row: arguments for row, arguments in found.items() if arguments}


def _parsed(data: bytes) -> Arguments:
    text = data.decode(errors="replace")
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        value = text
    return value if isinstance(value, dict) else {} if value is None else {"args": value}
