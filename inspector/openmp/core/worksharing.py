"""`single`, `masked` and cancellation."""

from inspector.compiled.functions import compiled
from inspector.openmp.core import barriers, tasks
from inspector.openmp.core.state import Thread
from inspector.trace.events import CancelFlag, Kind, Work

_SINGLE_DELAY = 2000  # ticks


@compiled
def claim_single(thread: Thread) -> bool:
    """The first thread to reach the construct runs it."""
    member = thread.member
    member.singles += 1
    if member.singles <= member.region.singles:
        return False
    member.region.singles = member.singles
    return True


@compiled
def begin_single(thread: Thread) -> None:
    """Leaves a step, which gives whether the thread is to run the body."""
    member, region = thread.member, thread.member.region
    thread.then(_enter_single)
    is_open = member.singles == region.singles and region.size > 1
    if thread.ordering and is_open and member.number in (0, region.last_single):
        # A race with the primary thread's work, or with the previous `single`, shows best on another thread.
        thread.sleep(_SINGLE_DELAY if member.number else 2 * _SINGLE_DELAY)


@compiled
def _enter_single(thread: Thread) -> bool:
    region, site = thread.member.region, thread.site()
    if claim_single(thread):
        region.last_single = thread.member.number
        thread.log(Kind.WORK_BEGIN, Work.SINGLE_EXECUTOR, region.id, 1, site)
        return True
    thread.log(Kind.WORK_BEGIN, Work.SINGLE_OTHER, region.id, 1, site)
    thread.log(Kind.WORK_END, Work.SINGLE_OTHER, region.id, 1, site)
    return False


@compiled
def begin_masked(thread: Thread, number: int = 0) -> bool:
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
        barriers.cancel(thread)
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
