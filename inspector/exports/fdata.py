"""Writes branch and call counts as a BOLT .fdata profile."""

import re
from collections import Counter
from typing import BinaryIO

from inspector.model.progress import Progress
from inspector.trace.readers.fdata import UNKNOWN
from inspector.trace.trace import Trace

_NEEDS_ESCAPE = re.compile(r"[ \\]")
_UNWRITABLE = re.compile(r"[^\S ]|[\x00-\x1f]")


def write(trace: Trace, file: BinaryIO, progress: Progress) -> list[str]:
    counts, missed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for branch in trace.branch_counts:
        edge = _point(trace, branch.source), _point(trace, branch.target)
        counts[edge] += branch.count
        missed[edge] += branch.mispredictions
    branches = {(branch.source, branch.target) for branch in trace.branch_counts}
    for call in trace.call_counts:
        if (call.caller, call.callee) not in branches:  # a profile that was read holds its calls as both
            counts[_point(trace, call.caller), _point(trace, call.callee)] += call.count
    progress("Writing the profile", None)
    file.writelines(f"{' '.join(edge)} {missed[edge]} {count}\n".encode() for edge, count in counts.items())
    return []


def _point(trace: Trace, site: int) -> str:
    if not site:
        return f"0 {UNKNOWN} 0"
    name = _NEEDS_ESCAPE.sub(
        r"\\\g<0>", _UNWRITABLE.sub("?", trace.function_name(site) + trace.sites[site].local_suffix)
    )
    return f"{int(name != UNKNOWN)} {name} {trace.sites[site].offset:x}"
