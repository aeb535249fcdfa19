"""`single`, `masked` and cancellation."""

from inspector.machine.guest import Delay, Routine
from inspector.openmp.core import barriers, tasks
from inspector.openmp.core.state import Thread
from inspector.trace.events import CancelFlag, Kind, Work

_HESITATION = 2000  # ticks


def claim_single(thread: Thread) -> bool:
    """The first thread to reach the construct runs it."""
    member = thread.member
    member.singles += 1
    if member.singles <= member.region.singles:
        return False
    member.region.singles = member.singles
    return True


def begin_single(thread: Thread, has_end: bool) -> Routine | bool:
    """`has_end`: the compiler's code tells the runtime where the body ends."""
    member = thread.member
    region = member.region
    is_open = member.singles == region.singles and region.size > 1
    if thread.ordering and is_open and member.number in (0, region.last_single):
        return _hesitate(thread, has_end)
    return _enter_single(thread, has_end)


def _hesitate(thread: Thread, has_end: bool) -> Routine:
    """A race with the primary thread's work, or with the previous `single`, shows best on another thread."""
    yield Delay(_HESITATION if thread.member.number else 2 * _HESITATION)
    return _enter_single(thread, has_end)


def _enter_single(thread: Thread, has_end: bool) -> bool:
    region, site = thread.member.region.id, thread.site()
    if claim_single(thread):
        thread.member.region.last_single = thread.member.number
        thread.log(Kind.WORK_BEGIN, Work.SINGLE_EXECUTOR, region, 1, site)
        if thread.ordering and has_end:
            thread.ordering.chunk_begin(thread, Work.SINGLE_EXECUTOR)
        return True
    thread.log(Kind.WORK_BEGIN, Work.SINGLE_OTHER, region, 1, site)
    thread.log(Kind.WORK_END, Work.SINGLE_OTHER, region, 1, site)
    return False


def begin_masked(thread: Thread, number: int) -> bool:
    chosen = thread.member.number == number
    if chosen:
        thread.log(Kind.MASKED_BEGIN, 0, thread.member.region.id, 0, thread.site())
    return chosen


def cancel(thread: Thread, construct: CancelFlag) -> bool:
    region, group = thread.member.region, thread.task.group
    if not thread.process.settings.cancellation or (construct is CancelFlag.TASKGROUP and not group):
        return False
    thread.log(Kind.CANCEL, construct | CancelFlag.ACTIVATED, region.id, 0, thread.site())
    if construct is CancelFlag.PARALLEL:
        region.cancelled = True
        barriers.abandon(thread)
    elif construct is CancelFlag.TASKGROUP and group:
        while group.is_implicit and group.outer:
            group = group.outer
        group.cancelled = True
    else:
        region.work_cancelled = True
    return True


def is_cancelled(thread: Thread, construct: CancelFlag) -> bool:
    region = thread.member.region
    if construct is CancelFlag.TASKGROUP:
        return bool(tasks.cancellation_of(thread.task))
    return region.cancelled if construct is CancelFlag.PARALLEL else region.work_cancelled


def cancellation_point(thread: Thread, construct: CancelFlag) -> bool:
    cancelled = is_cancelled(thread, construct)
    if cancelled:
        thread.log(Kind.CANCEL, construct | CancelFlag.DETECTED, thread.member.region.id, 0, thread.site())
    return cancelled
