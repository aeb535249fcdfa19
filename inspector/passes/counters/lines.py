"""Looks up a run's counts by line of IR."""

from bisect import bisect_right
from collections.abc import Sequence

from inspector.model.build import Stage
from inspector.passes.counters.counts import NOT_COUNTED
from inspector.passes.counters.insert import PASS_NAME
from inspector.passes.history import follow
from inspector.trace.records import LineCounts


def counted_stage(stages: Sequence[Stage]) -> int | None:
    """The position of the stage that the counter pass read."""
    return next((position - 1 for position, stage in enumerate(stages) if stage.name == PASS_NAME), None)


def count_at(counts: LineCounts, stages: Sequence[Stage], stage: int, line: int) -> int | None:
    """None for a line that no counter covers, and for a stage from before optimisation."""
    counted = counted_stage(stages)
    there = None if counted is None else follow(stages, line, stage, counted)
    if counted is None or there is None or follow(stages, there, counted, stage) != line:
        return None
    position = bisect_right(counts.starts, there) - 1
    count = counts.counts[position] if 0 <= position < len(counts.counts) else NOT_COUNTED
    return None if count == NOT_COUNTED else count
