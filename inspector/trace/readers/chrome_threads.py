"""Builds each thread's stacks from Chrome's B, E, X and instant events."""

from collections import Counter, defaultdict

import numpy as np

from inspector.trace.readers.nesting import END, Spans, stack_of_marks, stacks_of_spans, stray_ends
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column, Table


class ThreadSpans:
    def __init__(self, skipped: Counter[str]) -> None:
        self.never_ended = 0
        self._skipped = skipped
        self._marks: dict[int, list[tuple[Column, ...]]] = defaultdict(list)
        self._spans: dict[int, list[tuple[Column, ...]]] = defaultdict(list)

    def add_marks(self, thread: int, times: Column, marks: Column, instant: Column) -> None:
        self._marks[thread].append((times, marks, instant))

    def add_spans(self, thread: int, spans: Spans) -> None:
        self._spans[thread].append(spans)

    def take_stacks(self, thread: int, first: int, last: int) -> list[Table]:
        """The thread's own stack, then its lanes. Their times count from `first`."""
        marked = (
            self._marked_stack(first, *_joined(self._marks.pop(thread))) if thread in self._marks else None
        )
        if thread not in self._spans:
            return [] if marked is None else [marked]
        spans = Spans(*_joined(self._spans.pop(thread)))
        spans.start[:] -= first
        spans.end[:] -= first
        # A producer that writes each span as it ends puts the inner of two equal spans first.
        if (spans.end[1:] >= spans.end[:-1]).all() and (spans.start[1:] < spans.start[:-1]).any():
            spans = spans.select(slice(None, None, -1))
        if not marked:
            return stacks_of_spans(spans)
        # A span that never ends is nested as ending after all others, and then loses that end.
        never = last - first + 1
        begins, ends = call_rows(marked)
        times = np.append(marked["time"], never)
        spans = Spans(*_joined([(times[begins], times[ends], marked["site"][begins]), spans]))
        return [stack.head(int(stack["time"].searchsorted(never))) for stack in stacks_of_spans(spans)]

    def _marked_stack(self, first: int, times: Column, marks: Column, instant: Column) -> Table:
        times -= first
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            times, marks, instant = times[order], marks[order], instant[order]
        if instant.any():
            after = np.flatnonzero(instant) + 1
            times, marks = np.insert(times, after, times[instant]), np.insert(marks, after, END)
        if len(stray := stray_ends(marks)):
            self._skipped["ends of spans that never began"] += len(stray)
            times, marks = np.delete(times, stray), np.delete(marks, stray)
        stack = stack_of_marks(times, marks)
        self.never_ended += int(stack["level"][-1]) if stack else 0
        return stack


def _joined(parts: list[tuple[Column, ...]]) -> list[Column]:
    """Empties `parts`, and frees each column's pieces before it joins the next."""
    columns = [*zip(*parts, strict=True)]
    parts.clear()
    return [np.concatenate(columns.pop(0)) for _ in range(len(columns))]
