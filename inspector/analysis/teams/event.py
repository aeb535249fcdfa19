"""One event as a record, for the few that a view or a message spells out."""

from typing import NamedTuple

import numpy as np

from inspector.trace.table import Column
from inspector.trace.trace import Trace


class Event(NamedTuple):
    row: int
    time: int
    thread: int
    kind: int
    detail: int
    state: int
    site: int
    subject: int
    value: int


def events_at(trace: Trace, rows: Column) -> list[Event]:
    columns = [trace.events[name][rows].tolist() for name in Event._fields[1:]]
    return list(map(Event._make, zip(rows.tolist(), *columns, strict=True)))


def event_at(trace: Trace, row: int) -> Event:
    return events_at(trace, np.array([row]))[0]
