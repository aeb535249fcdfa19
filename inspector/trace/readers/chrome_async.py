"""Pairs the beginnings and ends of Chrome's asynchronous spans, and lays them out on lanes."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from inspector.trace.readers.chrome_arguments import SpanArguments
from inspector.trace.readers.chrome_scanner import FullEvent, Id
from inspector.trace.readers.limits import MOST_THREADS, enforce
from inspector.trace.readers.nesting import Spans, stacks_of_spans
from inspector.trace.readers.numbering import Numbering
from inspector.trace.table import Column, Table, rows_of
from inspector.trace.trace import rows_by_key

STEPS = {"b": 1, "S": 1, "n": 0, "T": 0, "p": 0, "e": -1, "F": -1}
_MARK = np.dtype([("stamp", "<f8"), ("operation", "<i8"), ("site", "<u4"), ("lane", "<u4"), ("step", "i1")])
_OPEN = -1


class AsyncSpans:
    def __init__(self, skipped: Counter[str], arguments: SpanArguments) -> None:
        self.never_ended = 0
        self._skipped, self._arguments = skipped, arguments
        self._lanes = Numbering[tuple[Id, Id]]()  # by process, unless the id is global, and category
        self._marks = Table(_MARK)

    def take(self, events: list[FullEvent], stamps: Column, steps: Column, sites: Column) -> None:
        marks, lanes = np.empty(len(events), _MARK), self._lanes
        marks["stamp"], marks["step"], marks["site"] = stamps, steps, sites
        marks["lane"] = [
            lanes[None if event.id2 and "global" in event.id2 else event.pid, event.cat] for event in events
        ]
        # Ids are only compared, and there may be one for every span, so a hash stands for each.
        marks["operation"] = [hash(f"{event.id2 or event.id} {event.scope}") for event in events]
        marks["operation"] += marks["lane"]
        self._marks.extend(marks)
        enforce(len(lanes), MOST_THREADS, "threads and lanes")

    def lanes(self, times_of: Callable[[Column], Column], end_time: int) -> list[tuple[str, list[Table]]]:
        marks, names = self._marks, [f"{category or 'async'} (async)" for _, category in self._lanes]
        partners = self._partners()
        begins = np.flatnonzero(marks["step"] >= 0)
        ends, times = partners[begins], times_of(marks["stamp"])
        self.never_ended = int(np.count_nonzero(ends == _OPEN))
        sites = self._arguments.joined(
            marks["site"][begins], marks["site"][ends] * (marks["step"][ends] < 0) * (ends != _OPEN)
        )
        spans = Spans(times[begins], np.where(ends == _OPEN, end_time, times[ends]), sites)
        lanes, self._marks = marks["lane"][begins], Table(_MARK)
        del marks, partners, begins, ends, times
        return [(names[lane], stacks_of_spans(spans.select(rows))) for lane, rows in rows_by_key(lanes)]

    def _partners(self) -> Column:
        """For each beginning, its end: the next of its operation with its name, or else with any name."""
        stamps, operations, steps = (self._marks[name] for name in ("stamp", "operation", "step"))
        sites = self._arguments.sites_of(self._marks["site"])
        partners = np.where(steps == 0, np.arange(len(steps)), _OPEN)
        order = np.flatnonzero(steps)
        order = order[np.argsort(stamps[order], kind="stable")]
        order = order[np.argsort(operations[order], kind="stable")]
        # Most spans are ended by the very next mark of their operation.
        first, second = order[:-1], order[1:]
        paired = (steps[first] > steps[second]) & (sites[first] == sites[second])
        paired &= operations[first] == operations[second]
        partners[first[paired]] = second[paired]
        rest = order[~(np.append(paired, False) | np.append(False, paired))[: len(order)]]
        by_name: dict[int, list[int]] = defaultdict(list)
        opened: list[int] = []
        current = None

        def still_open(rows: list[int]) -> list[int]:
            while rows and partners[rows[-1]] != _OPEN:
                rows.pop()
            return rows

        for row, operation, site, step in rows_of(rest, operations[rest], sites[rest], steps[rest]):
            if operation != current:
                by_name, opened, current = defaultdict(list), [], operation
            if step > 0:
                by_name[site].append(row)
                opened.append(row)
            elif begins := still_open(by_name[site]) or still_open(opened):
                partners[begins[-1]] = row
            else:
                self._skipped["ends of spans that never began"] += 1
        return partners
