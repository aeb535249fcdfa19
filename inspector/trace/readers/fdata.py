"""Reads BOLT's .fdata profiles. A branch to the start of a function is a call."""

import re
from collections import Counter
from collections.abc import Iterator

from inspector.model.finding import Severity
from inspector.model.location import Location
from inspector.trace.readers.limits import MOST_NAMES, enforce
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.source import Source, cut_record, truncation
from inspector.trace.records import BranchCount, CallCount, Clock, Intake, Site
from inspector.trace.trace import Trace

UNKNOWN = "[unknown]"
_NAME = r"(?:[^\s\\]|\\.)+"
_POINT = rf"([0-5])\s+({_NAME})\s+([0-9a-fA-F]{{1,15}})"
_COUNT = r"(\d{1,18})"
_BRANCH = re.compile(rf"{_POINT}\s+{_POINT}\s+{_COUNT}\s+{_COUNT}")
_SAMPLE = re.compile(rf"{_POINT}(?:\s+{_POINT})?\s+{_COUNT}")
_HEADING = re.compile(r"boltedcollection|no_lbr\b.*")
_CUT_FIRST_LINE = re.compile(rb"[012] (?:[A-Za-z_\[][^\s]*(?: [0-9a-f]*(?: [012]?(?: \S*){0,4})?)?)?")
_LOCAL_SUFFIX = re.compile(r"(?<=.)(?:/[^/]+)?/\d+$")
_LINES_TO_JUDGE = 8


def recognises(head: bytes) -> bool:
    lines = [line.strip() for line in head[: 1 << 14].decode(errors="replace").splitlines() if line.strip()]
    branches = [_BRANCH.fullmatch(line) for line in lines[:_LINES_TO_JUDGE]]
    named = any(branch and not (branch[2] + branch[5]).isdigit() for branch in branches)
    return (
        named
        or bool(lines and _HEADING.fullmatch(lines[0]))
        or bool(_CUT_FIRST_LINE.fullmatch(head[: 1 << 14]))
    )


def read(source: Source) -> Trace:
    trace, skipped = Trace(Clock.ORDER, "BOLT profile"), Counter[str]()
    sites = Numbering[tuple[str, int]]((UNKNOWN, 0))
    for block in _blocks(source, trace):
        for line in map(str.strip, block.decode(errors="replace").splitlines()):
            if branch := _BRANCH.fullmatch(line):
                origin, target = sites[branch[2], int(branch[3], 16)], sites[branch[5], int(branch[6], 16)]
                trace.branch_counts.append(BranchCount(origin, target, int(branch[8]), int(branch[7])))
                if target and branch[4] != "0" and not int(branch[6], 16):
                    trace.call_counts.append(CallCount(origin, target, int(branch[8])))
            elif _SAMPLE.fullmatch(line):
                skipped["samples, which count no calls"] += 1
            elif line and not _HEADING.fullmatch(line):
                skipped["lines that are not records"] += 1
        enforce(len(trace.branch_counts), 4 * MOST_NAMES, "branches")
    trace.sites += _sites([*sites][1:])
    trace.intake = Intake(len(trace.branch_counts), {"branch": len(trace.branch_counts)}, dict(skipped))
    return trace


def _blocks(source: Source, trace: Trace) -> Iterator[bytes]:
    """An editor may drop the last line end. Only the last count can then be in doubt."""
    yield from source.whole_lines()
    last = source.partial_line.decode(errors="replace")
    if not source.cut and _BRANCH.fullmatch(last):
        message = f"The last line ({last[:200]}) has no line end. It is read, but if the file was cut there, "
        trace.reported.append(
            truncation(f"{message}its count is too low and later lines are lost.", Severity.NOTE)
        )
        yield source.partial_line
    elif last:
        trace.reported.append(cut_record(source.partial_line, "a record"))


def _sites(points: list[tuple[str, int]]) -> Iterator[Site]:
    """A static function goes by its own name, unless another has that too."""
    names = {name: re.sub(r"\\(.)", r"\1", name) for name, _ in points}
    own_names = {name: _LOCAL_SUFFIX.sub("", name) for name in names.values()}
    namesakes = Counter(own_names.values())
    for written, offset in points:
        name = names[written]
        own = own_names[name] if namesakes[own_names[name]] == 1 else name
        yield Site(location=Location(function=own), offset=offset, local_suffix=name[len(own) :])
