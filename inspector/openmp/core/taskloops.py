"""Splitting a `taskloop` into tasks."""

from collections.abc import Callable, Generator, Iterator

from inspector.machine.guest import Call, Routine
from inspector.openmp.core import tasks
from inspector.openmp.core.loops import Span, block, chunk_fields
from inspector.openmp.core.state import Thread
from inspector.openmp.core.tasks import ExplicitTask
from inspector.trace.events import Kind, Work

_TASKS_PER_THREAD = 10  # libomp's default

MakeTask = Callable[[int, int], Generator[Call, int, ExplicitTask]]  # for the iterations first to end


def split(trips: int, team_size: int, grain: int, count: int, strict: bool) -> Iterator[tuple[int, int]]:
    """Each task's first iteration and end. At most one of `grain` and `count` is given."""
    if grain and strict:
        return ((first, min(first + grain, trips)) for first in range(0, trips, grain))
    parts = min(max(trips // grain, 1) if grain else count or _TASKS_PER_THREAD * team_size, trips)
    return (block(trips, parts, part) for part in range(parts))


def run(
    thread: Thread, span: Span, grain: int, count: int, strict: bool, deferred: bool, make_task: MakeTask
) -> Routine:
    if not span.trips:
        return None
    region, caller, site = thread.member.region, thread.return_address, thread.site()
    thread.log(Kind.WORK_BEGIN, Work.TASKLOOP, region.id, span.counted(), site)
    for first, end in split(span.trips, region.size, grain, count, strict):
        thread.return_address = caller  # guest code may have run since
        task = yield from make_task(first, end)
        task.chunk = chunk_fields(span, first, end)
        if not deferred:
            yield from tasks.run_undeferred(thread, task)
        elif routine := tasks.submit(thread, task):
            yield from routine
    thread.return_address = caller
    thread.log(Kind.WORK_END, Work.TASKLOOP, region.id, span.counted(), site)
    return None
