"""All threads' call stacks as one tree, which branches where they diverge."""

from collections import defaultdict
from itertools import groupby

from msgspec import Struct

from inspector.analysis.teams.evidence import stack_at
from inspector.analysis.teams.moment import Moment
from inspector.model.location import Location
from inspector.trace.records import Clock
from inspector.trace.stacks import call_stack
from inspector.trace.trace import Trace

MOST_FRAMES = 200  # of one thread, after recursion is folded; the innermost are kept


class SharedFrame(Struct, frozen=True):
    location: Location
    repeats: int  # above 1 in direct recursion


class Branch(Struct, frozen=True):
    """Frames that `threads` all share, outermost first, and the branches that some go on to."""

    threads: tuple[int, ...]
    frames: tuple[SharedFrame, ...]
    branches: tuple["Branch", ...]


def merged_stacks(trace: Trace, moment: Moment) -> tuple[Branch, ...]:
    """A worker's frames stand on those from which its region was forked."""
    own = {}
    for thread in range(len(trace.tracks)):
        state = moment.threads.get(thread)
        site = state.wait.site if state and state.wait and not state.wait.at_join else 0
        own[thread] = stack_at(trace, thread, moment.time, site)[::-1]
    inherited: dict[int, tuple[Location, ...]] = dict.fromkeys(own, ())
    for team in list(moment.teams.values())[1:]:
        # A recording without calls has one frame, for the latest event, which says nothing of the fork.
        depth = len(call_stack(trace, team.primary, team.since - 1))
        depth *= trace.clock is Clock.TICKS or len(own[team.primary]) > 2
        shared = inherited[team.primary] + own[team.primary][:depth]
        inherited.update((member.thread, shared) for member in team.members if member.number)
    stacks = {}
    for thread, frames in own.items():
        calls = groupby(inherited[thread] + frames)
        if folded := [SharedFrame(location, len(list(repeats))) for location, repeats in calls]:
            stacks[thread] = folded[-MOST_FRAMES:]
    return _branches(stacks, 0)


def _branches(stacks: dict[int, list[SharedFrame]], depth: int) -> tuple[Branch, ...]:
    groups: dict[SharedFrame, dict[int, list[SharedFrame]]] = defaultdict(dict)
    for thread, frames in stacks.items():
        if depth < len(frames):
            groups[frames[depth]][thread] = frames
    branches = []
    for group in groups.values():
        first, end = next(iter(group.values())), depth + 1
        while end < len(first) and all(frames[end : end + 1] == [first[end]] for frames in group.values()):
            end += 1
        branches.append(Branch(tuple(group), tuple(first[depth:end]), _branches(group, end)))
    return tuple(branches)
