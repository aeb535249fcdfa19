"""Which functions a stack's bytes belong to."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from inspector.model.location import Location
from inspector.trace.stacks import frame_rows
from inspector.trace.trace import Trace

_MOST_RUNS = 40


class Share(Struct, frozen=True):
    """One frame, or the frames of a recursion."""

    function: Location
    called_from: Location  # for the outermost of them
    frames: int
    size: int  # of them all, in `Trace.depth_unit`


@dataclass
class UsageNode:
    function: Location
    own: int = 0
    total: int = 0  # with all that it calls
    frames: int = 0
    children: dict[Location, "UsageNode"] = field(default_factory=dict)


def shares(trace: Trace, thread: int, row: int) -> list[Share]:
    """The stack at a row, outermost first. Recursion is folded, through several functions if it is deep."""
    stack = trace.tracks[thread].stack
    rows = frame_rows(stack["level"], row)[::-1]
    if not len(rows):
        return []
    sites = stack["site"][rows]
    # An earlier row's depth may include an alloca that has since been freed.
    depths = np.minimum.accumulate(stack["depth"][rows][::-1].astype(np.int64))[::-1]
    groups = np.cumsum(np.append(0, sites[1:] != sites[:-1]))
    if groups[-1] >= _MOST_RUNS:
        groups = sites
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    counts, sizes = np.bincount(members), np.bincount(members, np.diff(depths, prepend=0))
    callers = stack["caller"][rows[firsts]]
    return [
        Share(
            trace.sites[sites[firsts[group]]].location,
            trace.sites[callers[group]].location,
            int(counts[group]),
            int(sizes[group]),
        )
        for group in np.argsort(firsts)
    ]


def usage_tree(stacks: Iterable[list[Share]]) -> UsageNode:
    """Merges stacks by their common outer frames. The root stands for them all."""
    root = UsageNode(Location())
    for stack in stacks:
        node, remaining = root, sum(share.size for share in stack)
        root.total += remaining
        for share in stack:
            node = node.children.setdefault(share.function, UsageNode(share.function))
            node.own += share.size
            node.total += remaining
            node.frames += share.frames
            remaining -= share.size
    return root
