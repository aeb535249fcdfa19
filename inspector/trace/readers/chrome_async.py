"""Pairs the beginnings and ends of Chrome's asynchronous spans, and lays them out on lanes."""

from collections import Counter, defaultdict

import numpy as np

from inspector.trace.readers.chrome_arguments import SpanArguments
from inspector.trace.readers.chrome_scanner import FullEvent, Id
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.readers.nesting import Spans, stacks_of_spans
from inspector.trace.readers.numbering import Numbering
from inspector.trace.table import Column, Table, rows_of
from inspector.trace.trace import rows_by_key

STEPS = {"b": 1, "S": 1, "n": 0, "T": 0, "p": 0, "e": -1, "F": -1}
_MARK = np.dtype([("time", "<i8"), ("operation", "<i8"), ("site", "<u4"), ("lane", "<u4"), ("step", "i1")])
_OPEN = -1


class AsyncSpans:
    def __init__(self, skipped: Counter[str], arguments: SpanArguments) -> None:
        self.never_ended = 0
        self._skipped, self._arguments = skipped, arguments
        self._lanes = Numbering[tuple[Id, Id]]()  # by process and category
        self._marks = Table(_MARK)

    def take(self, events: list[FullEvent], times: Column, steps: Column, sites: Column) -> None:
        marks, lanes = np.empty(len(events), _MARK), self._lanes
        marks["time"], marks["step"], marks["site"] = times, steps, sites
        marks["lane"] = [lanes[event.pid, event.cat] for event in events]
        # Ids are only compared, and there may be one for every span, so a hash stands for each.
        marks["operation"] = [
            hash(
                (
                    str(_scoped_id(event) if event.id2 or event.id is None else event.id),
                    event.cat,
                    event.scope,
                )
            )
            for event in events
        ]
        self._marks.extend(marks)
        enforce(len(lanes), MOST_THREADS, "threads and lanes")

    def lanes(self, first: int, end_time: int) -> list[tuple[str, list[Table]]]:
        marks, names = self._marks, [f"{category or 'async'} (async)" for _, category in self._lanes]
        partners = self._partners()
        begins = np.flatnonzero(marks["step"] >= 0)
        ends, times = partners[begins], np.maximum(marks["time"] - first, 0)
        self.never_ended = int(np.count_nonzero(ends == _OPEN))
        sites = self._arguments.joined(
            marks["site"][begins], marks["site"][ends] * (marks["step"][ends] < 0) * (ends != _OPEN)
        )
        spans = Spans(times[begins], np.where(ends == _OPEN, end_time, times[ends]), sites)
        lanes, self._marks = marks["lane"][begins], Table(_MARK)
        del marks, partners, begins, ends, times
        return [(names[lane], stacks_of_spans(spans.select(rows))) for lane, rows in rows_by_key(lanes)]

    def _partners(self) -> Column:
        """For each beginning, its end. Of its operation's open spans, an end takes the latest that fits best.

        The name counts first, and then the process, as processes may number their ids alike.
        """
        times, operations, steps, lanes = (
            self._marks[name] for name in ("time", "operation", "step", "lane")
        )
        sites = self._arguments.sites_of(self._marks["site"])
        partners = np.where(steps == 0, np.arange(len(steps)), _OPEN)
        order = np.flatnonzero(steps)
        order = order[np.argsort(times[order], kind="stable")]
        order = order[np.argsort(operations[order], kind="stable")]
        # Most spans are ended by the very next mark of their operation.
        first, second = order[:-1], order[1:]
        paired = (steps[first] > steps[second]) & (sites[first] == sites[second])
        paired &= (operations[first] == operations[second]) & (lanes[first] == lanes[second])
        partners[first[paired]] = second[paired]
        rest = order[~(np.append(paired, False) | np.append(False, paired))[: len(order)]]
        opened: dict[tuple[int | None, int | None], list[int]] = {}  # by name and lane; None for any
        current = None

        def still_open(rows: list[int]) -> list[int]:
            while rows and partners[rows[-1]] != _OPEN:
                rows.pop()
            return rows

        columns = (column[rest] for column in (operations, sites, lanes, steps))
        for row, operation, site, lane, step in rows_of(rest, *columns):
            if operation != current:
                opened, current = defaultdict(list), operation
            fits = (opened[site, lane], opened[site, None], opened[None, lane], opened[None, None])
            if step > 0:
                for rows in fits:
                    rows.append(row)
            elif begins := next(filter(still_open, fits), None):
                partners[begins[-1]] = row
            else:
                self._skipped["ends of spans that never began"] += 1
        return partners


def _scoped_id(event: FullEvent) -> object:
    """`id2.global` is the same as a plain `id`. `id2.local`, or no id, holds within a process."""
    return event.id2["global"] if event.id2 and "global" in event.id2 else (event.id2, event.pid)
