"""Works out teams and tasks from where forks and outlined functions lie in time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from inspector.trace.events import Kind, Sync, TaskStatus, membership
from inspector.trace.readers.runtime_names import BODIES, Role

_NEVER = -1
_BY_TIME = -1  # in place of a row, for an event that the thread's stack does not show
_MOST_MEMBERS = 0xFFFF
_MOST_CANDIDATES = 64

# Time, stack row, step within the row, kind, detail, place, subject, value.
Derived = tuple[int, int, int, int, int, int, int, int]


class Call(NamedTuple):
    thread: int
    role: int
    site: int
    place: int
    first_row: int
    last_row: int
    joins: bool  # the producer shows the join barrier inside it
    start: int
    end: int  # _NEVER if it does not


@dataclass
class _Region:
    fork: Call
    bodies: dict[int, Call] = field(default_factory=dict)  # by thread; the primary thread's first


class Teams:
    def __init__(self, calls: list[Call], stated_regions: Mapping[tuple[int, int], int]) -> None:
        """Each thread's calls are given in the order in which they begin.

        Where the producer states a body's region, that is given by the body's thread and first row.
        """
        self.unplaced = 0
        self._stated_regions = stated_regions
        self._task_ids = count(1)
        self._implicit_tasks: dict[Call, int] = {}
        # By thread:
        self.events: dict[int, list[Derived]] = defaultdict(list)
        self.body_ends: dict[int, list[int]] = defaultdict(list)  # the stack rows at which it leaves a body
        self.initial_tasks: dict[int, int] = defaultdict(self._task_ids.__next__)
        self.workers = set[int]()
        self.cut_short = set[int]()  # its record ends inside a region that another member is seen to leave
        regions, loose = _find_forks(calls)
        self._place_workers(regions, loose)
        for number, region in enumerate(regions, 1):
            self._add_region(number, region)
        self._add_tasks(calls)

    def _place_workers(self, regions: list[_Region], loose: list[Call]) -> None:
        """A body belongs to the one region that runs the same function then, and lacks that thread."""
        running: dict[tuple[int, int | None], list[_Region]] = defaultdict(list)
        waiting = regions[::-1]
        for body in sorted(loose, key=lambda call: call.start):
            while waiting and waiting[-1].fork.start <= body.start:
                region = waiting.pop()
                running[self._shared_by_team(region.bodies[region.fork.thread])].append(region)
            key = self._shared_by_team(body)
            latest = running[key][-_MOST_CANDIDATES:]
            latest = [each for each in latest if each.fork.end == _NEVER or each.fork.end >= body.start]
            running[key] = latest
            candidates = [region for region in latest if body.thread not in region.bodies]
            candidates = [each for each in candidates if each.fork.end != body.start] or candidates
            if len(candidates) == 1 and len(candidates[0].bodies) < _MOST_MEMBERS:
                candidates[0].bodies[body.thread] = body
                self.workers.add(body.thread)
            else:
                self.unplaced += bool(candidates)

    def _shared_by_team(self, body: Call) -> tuple[int, int | None]:
        return body.site, self._stated_regions.get((body.thread, body.first_row))

    def _add_region(self, region_id: int, region: _Region) -> None:
        fork, size = region.fork, len(region.bodies)
        own = self.events[fork.thread]
        own.append((fork.start, fork.first_row, 0, Kind.PARALLEL_BEGIN, 0, fork.place, region_id, size))
        threads = sorted(region.bodies, key=lambda thread: (thread != fork.thread, thread))
        for number, thread in enumerate(threads):
            body = region.bodies[thread]
            self._implicit_tasks[body] = next(self._task_ids)
            task = membership(self._implicit_tasks[body], size, number)
            self.events[thread] += _member_events(fork, body, region_id, task)
            self.body_ends[thread].append(body.last_row)
        unfinished = {thread for thread, body in region.bodies.items() if body.end == _NEVER}
        self.cut_short |= unfinished if len(unfinished) < size else set()
        if fork.end != _NEVER:
            own.append((fork.end, fork.last_row, 8, Kind.PARALLEL_END, 0, fork.place, region_id, 0))

    def _add_tasks(self, calls: list[Call]) -> None:
        """A thread that runs tasks at a barrier is not waiting."""
        thread, current = -1, list[tuple[Call | None, int]]()
        for call in calls:
            if call.thread != thread:
                thread, current = call.thread, [(None, 0)]
            while (outer := current[-1][0]) and outer.last_row <= call.first_row:
                _, task = current.pop()
                if len(current) == 1 and outer in self._implicit_tasks:
                    current[0] = None, task  # it still runs tasks at the join
            if call in self._implicit_tasks:
                current.append((call, self._implicit_tasks[call]))
            elif call.role in (Role.TASK, Role.BODY_OR_TASK):
                prior, task = current[-1][1] or self.initial_tasks[thread], next(self._task_ids)
                current.append((call, task))
                events = self.events[thread]
                events.append(
                    (call.start, call.first_row, 0, Kind.TASK_SCHEDULE, TaskStatus.SWITCH, 0, task, prior)
                )
                if call.end != _NEVER:
                    events.append(
                        (call.end, call.last_row, 0, Kind.TASK_SCHEDULE, TaskStatus.COMPLETE, 0, prior, task)
                    )


def _find_forks(calls: list[Call]) -> tuple[list[_Region], list[Call]]:
    """The regions, each with its primary thread's body; and the bodies that lie in nothing."""
    regions, loose = [], []
    thread, outer = -1, list[tuple[Call, _Region | None]]()
    for call in calls:
        if call.thread != thread:
            thread, outer = call.thread, []
        while outer and outer[-1][0].last_row <= call.first_row:
            outer.pop()
        region = outer[-1][1] if outer else None
        if call.role in BODIES and region and not region.bodies:
            region.bodies[thread] = call
            regions.append(region)
        elif call.role in BODIES and not outer:
            loose.append(call)
        outer.append((call, _Region(call) if call.role == Role.FORK else None))
    return sorted(regions, key=lambda region: region.fork.start), loose


def _member_events(fork: Call, body: Call, region: int, task: int) -> Iterator[Derived]:
    yield body.start, body.first_row, 0, Kind.IMPLICIT_TASK_BEGIN, 0, 0, region, task
    if body.end == _NEVER:
        return
    time, row, step = body.end, body.last_row, 4
    if not body.joins:  # the producer did not see the join, which lasts until the fork returns
        yield time, row, 2, Kind.SYNC_BEGIN, Sync.BARRIER_PARALLEL, 0, region, 0
        yield time, row, 3, Kind.WAIT_BEGIN, Sync.BARRIER_PARALLEL, 0, region, 0
        if fork.end == _NEVER:
            return
        if body.thread == fork.thread:
            time, row = fork.end, fork.last_row
        elif fork.end > body.end:
            time, row, step = fork.end, _BY_TIME, -6
        yield time, row, step, Kind.WAIT_END, Sync.BARRIER_PARALLEL, 0, region, 0
        yield time, row, step + 1, Kind.SYNC_END, Sync.BARRIER_PARALLEL, 0, region, 0
    yield time, row, step + 2, Kind.IMPLICIT_TASK_END, 0, 0, region, task
