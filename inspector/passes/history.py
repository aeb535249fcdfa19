"""Follows a line of IR from stage to stage, and finds the remarks on it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import attrgetter, itemgetter

from inspector.ir.syntax import GLOBAL, unquote
from inspector.model.build import Stage
from inspector.model.remark import Remark

_IR_LINE = attrgetter("ir_line")
_HOOK_CALL = re.compile(rf"(?:call|invoke) [^@]*({GLOBAL.pattern})\(")
_LONGEST_INSERTION = 12


def is_inserted(stage: Stage, line: int) -> bool:
    position = bisect_left(stage.inserted_lines, line)
    return stage.inserted_lines[position : position + 1] == [line]


def line_after(stage: Stage, line: int) -> int | None:
    """Where a line of the previous stage is in `stage`. None if `stage` was written anew."""
    if not stage.anchors:
        return None
    before, after = stage.anchors[bisect_right(stage.anchors, line, key=itemgetter(0)) - 1]
    return after + line - before


def line_before(stage: Stage, line: int) -> int | None:
    """Where a line of `stage` was in the previous one. A new line gives the old one that it precedes."""
    if not stage.anchors:
        return None
    position = bisect_right(stage.anchors, line, key=itemgetter(1))
    before, after = stage.anchors[position - 1]
    following = stage.anchors[position : position + 1]
    return min([before + line - after, *(start for start, _ in following)])


def follow(stages: Sequence[Stage], line: int, start: int, end: int) -> int | None:
    """A line of `stages[start]` in `stages[end]`."""
    found: int | None = line
    for stage in stages[start + 1 : end + 1]:
        found = found and line_after(stage, found)
    for stage in reversed(stages[end + 1 : start + 1]):
        found = found and line_before(stage, found)
    return found


def remarks_on(stages: Sequence[Stage], line: int) -> list[Remark]:
    """What the last stage's pass, and those before it, said about exactly this line."""
    found: list[Remark] = []
    for stage in reversed(stages):
        start = bisect_left(stage.remarks, line, key=_IR_LINE)
        found[:0] = stage.remarks[start : bisect_right(stage.remarks, line, start, key=_IR_LINE)]
        earlier = line_before(stage, line)
        if earlier is None or line_after(stage, earlier) != line:
            break
        line = earlier
    return [remark for remark in found if remark.function]


def explain(stages: Sequence[Stage], lines: Sequence[str], line: int, function_start: int) -> list[Remark]:
    """As `remarks_on`; but a new line gives the remark that names its hook, or those on the next old line."""
    own = remarks_on(stages, line)
    if own or not is_inserted(stages[-1], line):
        return own
    nearby = range(line, min(line + _LONGEST_INSERTION, len(lines) + 1))
    for hook in _hooks(lines[number - 1] for number in nearby):
        for number in (*nearby, function_start):
            if remarks := [remark for remark in remarks_on(stages, number) if hook in remark.reason]:
                return remarks
    return remarks_on(
        stages, next((number for number in nearby if not is_inserted(stages[-1], number)), line)
    )


def _hooks(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if call := _HOOK_CALL.search(line):
            yield unquote(call[1][1:]).removeprefix("\x01")
