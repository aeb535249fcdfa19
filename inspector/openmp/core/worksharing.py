"""`single`, `masked` and cancellation."""

from inspector.openmp.core import barriers, tasks
from inspector.openmp.core.state import Thread
from inspector.trace.events import CancelFlag, Kind, Work


def claim_single(thread: Thread) -> bool:
    """The first thread to reach the construct runs it."""
    member = thread.member
    member.singles += 1
    if member.singles <= member.region.singles:
        return False
    member.region.singles = member.singles
    return True


def begin_single(thread: Thread) -> bool:
    region, site = thread.member.region.id, thread.site()
    if claim_single(thread):
        thread.log(Kind.WORK_BEGIN, Work.SINGLE_EXECUTOR, region, 1, site)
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
