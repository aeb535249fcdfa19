"""Reads BOLT's .fdata profiles. A branch to the start of a function is a call."""

import re
from collections import Counter

from inspector.model.location import Location
from inspector.trace.readers.limits import MOST_NAMES, enforce
from inspector.trace.readers.numbering import Numbering
from inspector.trace.readers.source import Source, cut_record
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
    for block in source.whole_lines():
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
    trace.sites += [
        Site(location=Location(function=re.sub(r"\\(.)", r"\1", name)), offset=offset)
        for name, offset in [*sites][1:]
    ]
    if source.partial_line:
        trace.findings.append(cut_record(source.partial_line, "a record, or lacks its last line end"))
    trace.intake = Intake(len(trace.branch_counts), {"branch": len(trace.branch_counts)}, dict(skipped))
    return trace
