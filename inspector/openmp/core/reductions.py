"""Reductions, by the method that libomp would choose. The method decides how floating point rounds."""

from enum import Enum, auto
from functools import cache

from inspector.machine.guest import BLOCK, PENDING, Call, Routine
from inspector.openmp.core import barriers, mutexes
from inspector.openmp.core.misuse import unmatched
from inspector.openmp.core.state import Member, Thread
from inspector.openmp.patterns import Tree
from inspector.trace.events import BarrierType, Kind, State, Sync

_MOST_FOR_ATOMICS = 4  # threads

# What the compiler's code does next.
_NOTHING, _COMBINE, _COMBINE_ATOMICALLY = range(3)

_BEGIN, _END, _WAITING = Kind.REDUCTION_BEGIN, Kind.REDUCTION_END, State.BARRIER
_REDUCTION, _IMPLEMENTATION = BarrierType.REDUCTION, Sync.BARRIER_IMPLEMENTATION
_children = cache(Tree.children)


class Method(Enum):
    ALONE = auto()
    CRITICAL = auto()
    ATOMIC = auto()
    TREE = auto()


class Gather:
    """One tree reduction. Each thread combines its children's data into its own, then reports."""

    def __init__(self) -> None:
        self.reported: dict[int, int] = {}  # data by thread number
        self.parents: dict[int, Thread] = {}  # by the number of the child that they wait for


def begin(
    thread: Thread, data: int, combine: int, lock: int, has_atomics: bool, blocking: bool, directive: int
) -> Routine | int:
    thread.member.reduction = method = _method(thread, bool(data and combine), has_atomics)
    if method is Method.TREE:
        return _gather(thread, data, combine, blocking, directive)
    return _COMBINE_ATOMICALLY if method is Method.ATOMIC else _take_turn(thread, lock)


def end(thread: Thread, lock: int, blocking: bool, directive: int) -> None:
    member = thread.member
    if member.reduction is None:
        unmatched("reduction")
    if member.reduction is Method.TREE:
        if blocking:
            barriers.wait(thread)
        return
    if member.reduction is not Method.ATOMIC:
        if thread.ordering:
            thread.ordering.combine_end(thread)
        if member.reduction is Method.CRITICAL:
            mutexes.pass_on(mutexes.lock_at(thread, lock))
        thread.log(_END, 0, member.region.id, 0, thread.site())
    if blocking and not _is_team_of_league(member):
        barriers.plain(thread, _IMPLEMENTATION, thread.site(), directive)


def _method(thread: Thread, has_tree: bool, has_atomics: bool) -> Method:
    region = thread.member.region
    if _is_team_of_league(thread.member) or thread.ordering or thread.process.settings.cancellation:
        return Method.CRITICAL  # it needs no barrier, and the detector sees every thread's combining step
    if region.size == 1:
        return Method.ALONE
    if has_tree and region.size > _MOST_FOR_ATOMICS:
        return Method.TREE
    return Method.ATOMIC if has_atomics else Method.CRITICAL


def _is_team_of_league(member: Member) -> bool:
    return member.region.league is not None and member.region.league.region == member.region.id


def _take_turn(thread: Thread, lock: int) -> Routine:
    thread.log(_BEGIN, 0, thread.member.region.id, 0, thread.site())
    if thread.member.reduction is Method.CRITICAL:
        yield from mutexes.take_silently(thread, mutexes.lock_at(thread, lock))
    if thread.ordering:
        member = thread.member
        thread.ordering.combine_begin(thread, 0 if _is_team_of_league(member) else member.region.id)
    return _COMBINE


def _gather(thread: Thread, data: int, combine: int, blocking: bool, directive: int) -> Routine:
    member, site = thread.member, thread.site()
    region = member.region
    barrier = region.team.barriers[_REDUCTION]
    tree = thread.process.settings.shapes[_REDUCTION].gather
    gather = member.share(Gather)
    barriers.arrive(thread, barrier, _IMPLEMENTATION, site, directive)
    for child in _children(tree, member.number, region.size):
        if child not in gather.reported:
            gather.parents[child] = thread
            yield BLOCK
        thread.log(_BEGIN, 0, region.id, 0, site, _WAITING)
        yield Call(combine, (data, gather.reported[child]))
        thread.log(_END, 0, region.id, 0, site, _WAITING)
    if member.number:
        gather.reported[member.number] = data
        if member.number in gather.parents:
            gather.parents[member.number].wake()
    if member.number or not blocking:  # otherwise the workers wait while the primary thread stores the result
        barriers.wait(thread)
        yield PENDING
    return _NOTHING if member.number else _COMBINE
