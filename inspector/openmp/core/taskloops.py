"""Splitting a `taskloop` into tasks."""

from collections.abc import Callable, Generator, Iterator
from itertools import pairwise

from inspector.machine.guest import PENDING, Call, Routine
from inspector.openmp.core import tasks
from inspector.openmp.core.iterations import IterationSpace, block_start, counted
from inspector.openmp.core.state import ExplicitTask, Thread
from inspector.trace.events import Kind, Work

_TASKS_PER_THREAD = 10  # libomp's default

MakeTask = Callable[[int, int], Generator[Call, int, ExplicitTask]]  # for the iterations first to end


def split(trips: int, team_size: int, grain: int, count: int, strict: bool) -> Iterator[tuple[int, int]]:
    """Each task's first iteration and end. At most one of `grain` and `count` is given."""
    if grain and strict:
        return ((first, min(first + grain, trips)) for first in range(0, trips, grain))
    parts = min(max(trips // grain, 1) if grain else count or _TASKS_PER_THREAD * team_size, trips)
    return pairwise(block_start(trips, parts, part) % 2**64 for part in range(parts + 1))


def run(
    thread: Thread,
    space: IterationSpace,
    grain: int,
    count: int,
    strict: bool,
    deferred: bool,
    make_task: MakeTask,
) -> Routine:
    if not space.trips:
        return None
    region, caller, site = thread.member.region, thread.return_address, thread.site()
    thread.log(Kind.WORK_BEGIN, Work.TASKLOOP, region.id, counted(space.trips), site)
    for first, end in split(space.trips, region.size, grain, count, strict):
        thread.return_address = caller  # guest code may have run since
        task = yield from make_task(first, end)
        task.chunk_first, task.chunk_step, task.chunk_trips = space.value(first), space.step, end - first
        (tasks.submit if deferred else tasks.run_undeferred)(thread, task)
        yield PENDING
    thread.return_address = caller
    thread.log(Kind.WORK_END, Work.TASKLOOP, region.id, counted(space.trips), site)
    return None
