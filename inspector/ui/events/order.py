"""Sorts events by a column of their table. Text is compared once for each name, not for each event."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from inspector.analysis.teams.search import event_names
from inspector.ir.names import demangle
from inspector.trace.records import Site
from inspector.trace.table import Column, stable_order
from inspector.trace.trace import Trace

_SITE_KEYS: dict[str, Callable[[Site], Any]] = {
    "codeptr_ra": lambda site: (site.in_runtime, site.address),
    "Source": lambda site: (site.location.file, site.location.line),
    "Function": lambda site: demangle(site.location.function),
}


class Order(NamedTuple):
    heading: str = "Time"
    descending: bool = False


def arrange(trace: Trace, rows: Column | range, order: Order) -> Column | range:
    """`rows` are in order of time, and equal ones stay so."""
    if order.heading == "Time" or not len(rows):
        return rows[::-1] if order.descending else rows
    numbers = np.arange(rows.start, rows.stop, dtype=np.uint32) if isinstance(rows, range) else rows
    keys = _keys(trace, numbers, order.heading)
    return numbers[stable_order(keys.max() - keys if order.descending else keys)]


def _keys(trace: Trace, rows: Column, heading: str) -> Column:
    events = trace.events
    if heading in _SITE_KEYS:
        sites = events["site"][rows]
        return _ranks([*map(_SITE_KEYS[heading], trace.sites[:])])[sites]
    if heading in ("Event", "Kind"):
        codes: Column = events["kind"][rows].astype(np.uint16) << 8 | events["detail"][rows]
        return _ranks([name[heading == "Kind"] for name in event_names()])[codes]
    return events["thread" if heading == "Thread" else "subject"][rows]


def _ranks(keys: Sequence[Any]) -> Column:
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    return np.array([places[key] for key in keys], np.min_scalar_type(len(places)))
