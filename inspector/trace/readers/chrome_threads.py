"""Builds each thread's stacks from Chrome's B, E, X and instant events."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from inspector.trace.readers.chrome_arguments import SpanArguments, is_label
from inspector.trace.readers.nesting import (
    END,
    Spans,
    misnamed_ends,
    stack_of_marks,
    stacks_of_spans,
    stray_ends,
)
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table


class Marks(NamedTuple):
    time: Column
    site: Column  # END for an end without a name
    step: Column  # 1 for a beginning, 0 for an instant, -1 for an end

    def select(self, rows: Column) -> "Marks":
        return Marks(self.time[rows], self.site[rows], self.step[rows])

    def without(self, rows: Column) -> "Marks":
        return Marks(*(np.delete(column, rows) for column in self)) if len(rows) else self


class ThreadSpans:
    def __init__(self, skipped: Counter[str], arguments: SpanArguments) -> None:
        self.never_ended = self.not_nested = 0
        self._skipped, self._arguments = skipped, arguments
        self._marks: dict[int, list[tuple[Column, ...]]] = defaultdict(list)
        self._spans: dict[int, list[tuple[Column, ...]]] = defaultdict(list)

    def add_marks(self, thread: int, marks: Marks) -> None:
        self._marks[thread].append(marks)

    def add_spans(self, thread: int, spans: Spans) -> None:
        self._spans[thread].append(spans)

    def take(self, thread: int, first: int, last: int) -> tuple[list[Table], list[Table]]:
        """The thread's own stack and its lanes, and then those of its spans that lie before `first`.

        Times count from `first`, and an earlier one becomes 0.
        """
        marks = self._marks.pop(thread, None)
        marked = self._marked_stack(first, Marks(*_joined(marks))) if marks else None
        if thread not in self._spans:
            return [] if marked is None else [marked], []
        spans, aside = Spans(*_joined(self._spans.pop(thread))), []
        spans.start[:] -= first
        spans.end[:] -= first
        if (early := spans.start < 0).any():
            zeros = np.zeros(np.count_nonzero(early), np.int64)
            spans, aside = spans.select(~early), stacks_of_spans(Spans(zeros, zeros, spans.site[early]))
        stacks = self._stacks(marked, spans, last - first + 1)
        self.not_nested += sum(int(np.count_nonzero(lane["level"])) for lane in stacks[1:])
        return stacks, aside

    def _stacks(self, marked: Table | None, spans: Spans, never: int) -> list[Table]:
        # A producer that writes each span as it ends puts the inner of two equal spans first.
        if (spans.end[1:] >= spans.end[:-1]).all() and (spans.start[1:] < spans.start[:-1]).any():
            spans = spans.select(slice(None, None, -1))
        if not marked:
            return stacks_of_spans(spans)
        # A span that never ends is nested as ending after all others, and then loses that end.
        begins, ends = call_rows(marked)
        times = np.append(marked["time"], never)
        spans = Spans(*_joined([(times[begins], times[ends], marked["site"][begins]), spans]))
        return [stack.head(int(stack["time"].searchsorted(never))) for stack in stacks_of_spans(spans)]

    def _marked_stack(self, first: int, marks: Marks) -> Table:
        marks.time[:] -= first
        if (marks.time[1:] < marks.time[:-1]).any():
            marks = marks.select(np.argsort(marks.time, kind="stable"))
        marks.time[: marks.time.searchsorted(0)] = 0
        if len(instants := np.flatnonzero(marks.step == 0)):
            marks.step[instants], after = 1, instants + 1
            times = np.insert(marks.time, after, marks.time[instants])
            marks = Marks(times, np.insert(marks.site, after, END), np.insert(marks.step, after, -1))
        marks, stack = self._nested(marks)
        if (is_label(marks.site) & (marks.step < 0)).any():
            begins, ends = call_rows(stack)
            closing = np.append(marks.site, np.uint32(END))[ends]
            stack["site"][begins] = self._arguments.joined(marks.site[begins], closing)
        self.never_ended += int(stack["level"][-1]) if stack else 0
        return stack

    def _nested(self, marks: Marks) -> tuple[Marks, Table]:
        """The marks that are not stray, and their stack.

        uftrace writes an end, and no beginning, for each preemption. Other producers give an end any name.
        So an end that names no open span is stray if all the other ends then fit their spans.
        """
        kept, stack = _stacked(marks)
        if not self._fitting_ends(kept, stack).all():
            named = _stacked(marks.without(misnamed_ends(self._arguments.sites_of(marks.site), marks.step)))
            if len(fitting := self._fitting_ends(*named)) and fitting.all():
                kept, stack = named
        self._skipped["ends of spans that never began"] += len(marks.time) - len(kept.time)
        return kept, stack

    def _fitting_ends(self, marks: Marks, stack: Table) -> Column:
        """For each end that has a name, whether its span has the same."""
        names, tops = self._arguments.sites_of(marks.site[1:]), self._arguments.sites_of(stack["site"][:-1])
        return np.asarray((names == tops)[(marks.step[1:] < 0) & (names != END)])


def _stacked(marks: Marks) -> tuple[Marks, Table]:
    marks = marks.without(stray_ends(marks.step))
    return marks, stack_of_marks(marks.time, marks.site * (marks.step > 0))


def _joined(parts: list[tuple[Column, ...]]) -> list[Column]:
    """Empties `parts`, and frees each column's pieces before it joins the next."""
    columns = [*zip(*parts, strict=True)]
    parts.clear()
    return [np.concatenate(columns.pop(0)) for _ in range(len(columns))]
