"""Reductions, by the method that libomp would choose. The method decides how floating point rounds."""

from enum import IntEnum, auto

from inspector.compiled.functions import compiled, interpreted
from inspector.openmp.core import barriers, mutexes
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import ImplicitTask, Thread
from inspector.trace.events import BarrierType, Kind, State, Sync

_MOST_FOR_ATOMICS = 4  # threads

# What the compiler's code does next.
_NOTHING, _COMBINE, _COMBINE_ATOMICALLY = range(3)


class Method(IntEnum):
    ALONE = auto()
    CRITICAL = auto()
    ATOMIC = auto()
    TREE = auto()


@compiled
def begin(
    thread: Thread, data: int, combine: int, lock: int, has_atomics: bool, blocking: bool, directive: int
) -> int:
    member = thread.member
    member.reduction = _method(thread, data != 0 and combine != 0, has_atomics)
    if member.reduction == Method.ATOMIC:
        return _COMBINE_ATOMICALLY
    if member.reduction == Method.TREE:
        member.data, member.combine, member.is_blocking = data, combine, blocking
        if not member.region.has_tree:
            _link_tree(thread)
        member.awaited_child = member.first_child
        barriers.arrive(
            thread, member.region.reduction, Sync.BARRIER_IMPLEMENTATION, thread.site(), directive
        )
        _gather(thread)
    else:
        thread.log(Kind.REDUCTION_BEGIN, 0, member.region.id, 0, thread.site())
        thread.then(_combine_in_turn)
        if member.reduction == Method.CRITICAL:
            mutexes.acquire_internal(thread, mutexes.lock_at(thread, lock))
    return _NOTHING


@compiled
def end(thread: Thread, lock: int, blocking: bool, directive: int) -> None:
    member = thread.member
    if not member.reduction:
        unmatched(Construct.REDUCTION)
    if member.reduction == Method.TREE:
        if blocking:
            barriers.wait(thread)
        return
    if member.reduction != Method.ATOMIC:
        if thread.ordering:
            thread.ordering.combine_end(thread)
        if member.reduction == Method.CRITICAL:
            mutexes.hand_over(mutexes.lock_at(thread, lock))
        thread.log(Kind.REDUCTION_END, 0, member.region.id, 0, thread.site())
    if blocking and not member.region.is_team_of_league:
        barriers.plain(thread, Sync.BARRIER_IMPLEMENTATION, thread.site(), directive)


@compiled
def _method(thread: Thread, has_tree: bool, has_atomics: bool) -> int:
    region = thread.member.region
    if region.is_team_of_league or thread.ordering or thread.process.can_cancel:
        return Method.CRITICAL  # it needs no barrier, and the detector sees every thread's combining step
    if region.size == 1:
        return Method.ALONE
    if has_tree and region.size > _MOST_FOR_ATOMICS:
        return Method.TREE
    return Method.ATOMIC if has_atomics else Method.CRITICAL


@compiled
def _combine_in_turn(thread: Thread) -> int:
    region = thread.member.region
    if thread.ordering:
        thread.ordering.combine_begin(thread, 0 if region.is_team_of_league else region.id)
    return _COMBINE


@compiled
def _gather(thread: Thread) -> None:
    """Each thread combines its children's data into its own, and then reports."""
    member = thread.member
    child = member.awaited_child
    if not child:
        _report(thread)
    elif child.has_reported:
        child.has_reported, member.awaited_child = False, child.next_sibling
        thread.log(Kind.REDUCTION_BEGIN, 0, member.region.id, 0, thread.task.wait_site, State.BARRIER)
        thread.then(_gather_more)
        thread.call(member.combine, member.data, child.data)
    else:
        child.gatherer = thread
        thread.then(_gather)
        thread.block()


@compiled
def _gather_more(thread: Thread) -> None:
    thread.log(Kind.REDUCTION_END, 0, thread.member.region.id, 0, thread.task.wait_site, State.BARRIER)
    _gather(thread)


@compiled
def _report(thread: Thread) -> None:
    member = thread.member
    member.has_reported = True
    if member.gatherer:
        member.gatherer.wake()
        member.gatherer = None
    thread.then(_after_gather)
    if member.number or not member.is_blocking:  # otherwise the workers wait while it stores the result
        barriers.wait(thread)


@compiled
def _after_gather(thread: Thread) -> int:
    return _NOTHING if thread.member.number else _COMBINE


@interpreted
def _link_tree(thread: Thread) -> None:
    region, tree = thread.member.region, thread.process.settings.shapes[BarrierType.REDUCTION].gather
    members = [region.primary, *(worker.worker_task for worker in region.workers())]
    for number, member in enumerate(members):
        _adopt(member, None)
        for child in reversed(tree.children(number, region.size)):
            _adopt(member, members[child])
    region.has_tree = True


@compiled
def _adopt(member: ImplicitTask, child: ImplicitTask | None) -> None:
    """As its first child. Links that compiled code sets make no cycles for Python to collect."""
    if child:
        child.next_sibling = member.first_child
    member.first_child = child
