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


def arguments_by_thread(trace: Trace) -> Iterator[dict[int, Arguments]]:
    """For each thread in turn, by the stack row at which each call begins."""
    entries = dict(rows_by_key(trace.arguments["call"] >> 32))
    return (_by_row(trace, entries[each.id]) if each.id in entries else {} for each in trace.threads)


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
