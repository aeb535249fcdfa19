"""A team's barriers, and the counters that libomp keeps in them for a debugger.

As in libomp, a barrier counts arrivals whatever code they come from, so threads that meet at different
plain barriers pass; and the plain, reduction and join barriers never release each other.
The thread that completes a barrier logs everyone's closing events, so waiters go straight back to the guest.
"""

from collections.abc import Sequence
from operator import attrgetter

from inspector.machine.guest import BLOCK, PARK, Parked, Routine
from inspector.openmp.core import tasks
from inspector.openmp.core.breakpoints import Breakpoints
from inspector.openmp.core.state import Barrier, Region, Thread
from inspector.openmp.debugger import Trigger
from inspector.trace.events import (
    BarrierType,
    Counter,
    Kind,
    State,
    arrival,
    pack_event,
    pack_rest,
    pack_time,
    pack_two_events,
    pack_two_rests,
)

_B_ARRIVED_STEP = 4  # libomp keeps flags in the two low bits

# Looking up an enum's member costs as much as packing an event.
_SYNC_BEGIN, _WAIT_BEGIN = Kind.SYNC_BEGIN.value, Kind.WAIT_BEGIN.value
_WAIT_END, _SYNC_END = Kind.WAIT_END.value, Kind.SYNC_END.value
_COUNTER, _FORK_JOIN = Kind.BARRIER_COUNTER.value, BarrierType.FORK_JOIN.value
_WAITING, _WORKING, _IDLE = State.BARRIER.value, State.WORKING.value, State.IDLE.value
_MASTER_ARRIVED, _GATHERED = Counter.B_MASTER_ARRIVED.value, Counter.TEAM_B_ARRIVED.value
_TEAM_ARRIVED = Counter.B_TEAM_ARRIVED.value
_member_of, _tag_of = attrgetter("member"), attrgetter("tag")


def plain(thread: Thread, kind: int, directive: int = 0) -> Routine | Parked | None:
    """A handler's whole result. `directive` is the site that the compiler names for the construct."""
    region = thread.member.region
    if region.cancelled:
        return None
    barrier = region.plain
    if thread.ordering:
        thread.ordering.barrier_arrive(thread)
    arrive(thread, barrier, kind, thread.sites[thread.return_address], directive)
    barrier.arrived = arrived = barrier.arrived + 1
    gathered = arrived == region.size
    if region.queued or (gathered and region.unfinished):
        return _wait(thread, barrier, barrier.epoch, gathered)
    barrier.idle[thread] = _help
    if gathered:  # it wakes itself with the others, so that the team stays in step
        _count_gather(thread, barrier)
        _release(thread, barrier)
    return PARK


def plain_for_all(threads: Sequence[Thread], kind: int, directive: int = 0) -> bool:
    """As `plain` for each thread in turn, if they are a whole team that has nothing else to see to."""
    last = threads[-1]
    process, region = last.process, last.member.region
    barrier, primary = region.plain, region.members[0].thread
    if (
        region.size == 1
        or region.unfinished
        or region.cancelled
        or process.is_watched
        or set(map(_member_of, threads)) != set(region.members)
    ):
        return False
    site, entries = last.site(), barrier.b_team_arrived + 1
    sync = pack_rest(_SYNC_BEGIN, kind, _WAITING, site, region.id, directive)
    counters = arrival(BarrierType.PLAIN, entries, barrier.b_arrived + _B_ARRIVED_STEP)
    wait = pack_rest(_WAIT_BEGIN, kind, _WAITING, site, region.id, counters)
    rows = [pack_two_rests(each.clock, each.id, sync, each.clock, each.id, wait) for each in threads]
    place = threads.index(primary)
    last.emit(b"".join(rows[:place]))
    arrive(primary, barrier, kind, site, directive)
    last.emit(b"".join(rows[place + 1 :]))
    for member in region.members:
        member.entries[0] = entries
    barrier.arrivals[site << 8 | kind] = list(map(_tag_of, threads))
    _count_gather(last, barrier)
    _release(last, barrier)
    return True


def meet(thread: Thread, kind: int, site: int, directive: int = 0) -> Routine:
    """The plain barrier, for a routine that has more to do. Gives whether the region is cancelled."""
    region = thread.member.region
    if not region.cancelled:
        if thread.ordering:
            thread.ordering.barrier_arrive(thread)
        arrive(thread, region.plain, kind, site, directive)
        yield from wait(thread, region.plain)
    return region.cancelled


def join(thread: Thread) -> Routine:
    """A worker comes back from here only when it is needed again."""
    member = thread.member
    region = member.region
    if region.handle is not None and thread.ordering:
        thread.ordering.implicit_task_end(thread)
    if region.size == 1:
        return tasks.help_until(thread, lambda: not region.unfinished, _WORKING)
    barrier = region.team.barriers[_FORK_JOIN]
    arrive(thread, barrier, region.join_kind, 0 if member.number else region.site, 0)
    return wait(thread, barrier)


def arrive(thread: Thread, barrier: Barrier, kind: int, site: int, directive: int) -> None:
    """Logs the arrival and steps the thread's entry counter. `wait` comes next."""
    member = thread.member
    region = member.region
    barrier_type = barrier.type
    if region.size == 1:
        counters = 0
    else:
        entries = member.entries
        if barrier_type != _FORK_JOIN:
            entries[barrier_type] += 1
        counters = entries[barrier_type] << 2 | barrier_type  # see `events.arrival`
        if member.number:
            counters |= barrier.b_arrived + _B_ARRIVED_STEP << 32
    now, number, subject = thread.clock, thread.id, region.id
    thread.emit(
        pack_two_events(
            now, number, _SYNC_BEGIN, kind, _WAITING, site, subject, directive,
            now, number, _WAIT_BEGIN, kind, _WAITING, site, subject, counters,
        )
    )  # fmt: skip
    if not member.number and counters and barrier_type != _FORK_JOIN:
        _log_counter(thread, barrier, _MASTER_ARRIVED, counters >> 2)
    arrivals = barrier.arrivals
    if not arrivals and thread.process.settings.breakpoints:
        where = thread.return_address if barrier_type != _FORK_JOIN else region.address
        thread.process.part(Breakpoints).reach(Trigger.BARRIER, where)
    arrivals[site << 8 | kind].append(thread.tag)


def wait(thread: Thread, barrier: Barrier) -> Routine:
    """Runs tasks until the barrier is released."""
    barrier.arrived += 1
    return _wait(thread, barrier, barrier.epoch, gathered=barrier.arrived == thread.member.region.size)


def abandon(thread: Thread) -> None:
    """Lets the threads at the plain barrier of a cancelled region go, and takes back their arrivals."""
    region = thread.member.region
    barrier = region.plain
    waiting = {tag for tags in barrier.arrivals.values() for tag in tags}
    for member in region.members:
        if member.thread.tag in waiting:
            member.entries[barrier.type] -= 1
            entry = Counter.B_WORKER_ARRIVED if member.number else Counter.B_MASTER_ARRIVED
            undone = {entry: member.entries[barrier.type], Counter.B_ARRIVED: barrier.b_arrived}
            for counter, value in undone.items():
                row = (_COUNTER, barrier.type << 3 | counter, _WAITING, 0, region.team.id, value)
                thread.emit(pack_event(thread.clock, member.thread.id, *row))
            if thread.ordering:
                thread.ordering.barrier_leave(member.thread)
    _let_go(thread, region, barrier)


def _count_gather(thread: Thread, barrier: Barrier) -> None:
    if thread.member.region.size > 1:
        barrier.b_arrived += _B_ARRIVED_STEP
        _log_counter(thread, barrier, _GATHERED, barrier.b_arrived)


def _release(thread: Thread, barrier: Barrier) -> None:
    region = thread.member.region
    if barrier.type == _FORK_JOIN:
        _retire_workers(thread, region, barrier)
        return
    if region.size > 1:
        barrier.b_team_arrived += 1
        _log_counter(thread, barrier, _TEAM_ARRIVED, barrier.b_team_arrived)
    if thread.ordering:
        for member in region.members:
            thread.ordering.barrier_leave(member.thread)
    region.work_cancelled = False
    _let_go(thread, region, barrier)


def _help(thread: Thread, barrier: Barrier) -> Routine:
    return _wait(thread, barrier, barrier.epoch, gathered=False)


def _wait(thread: Thread, barrier: Barrier, epoch: int, gathered: bool) -> Routine:
    region = thread.member.region
    if gathered:
        _count_gather(thread, barrier)
    while barrier.epoch == epoch:
        if region.queued and (task := tasks.take(thread)):
            yield from tasks.run(thread, task, _WAITING)
        elif barrier.arrived == region.size and not region.unfinished:
            _release(thread, barrier)
        else:
            barrier.idle[thread] = None
            yield BLOCK
    return None


def _let_go(thread: Thread, region: Region, barrier: Barrier) -> None:
    for key, tags in barrier.arrivals.items():
        _log_closing(thread, tags, key, region.id, _WORKING)
    thread.process.host.wake_all(barrier.idle)
    _reset(barrier)


def _retire_workers(thread: Thread, region: Region, barrier: Barrier) -> None:
    """Blocked workers stay so until their next region."""
    first, *workers = region.members
    primary = first.thread
    for key, tags in barrier.arrivals.items():
        if primary.tag in tags:
            tags.remove(primary.tag)
            _log_closing(thread, [primary.tag], key, region.id, _WORKING)
        if tags:
            _log_closing(thread, tags, key, region.id, _IDLE)
    now, kind = thread.clock, Kind.IMPLICIT_TASK_END
    for member in workers:
        worker = member.thread
        thread.emit(pack_event(now, worker.id, kind, 0, _IDLE, 0, region.id, member.membership))
        worker.pooled = worker in barrier.idle
    if primary in barrier.idle:
        thread.process.host.wake(primary)
    _reset(barrier)


def _reset(barrier: Barrier) -> None:
    barrier.epoch += 1
    barrier.arrived = 0
    barrier.arrivals.clear()
    barrier.idle.clear()


def _log_closing(thread: Thread, tags: list[bytes], key: int, region: int, state: int) -> None:
    now, site, kind = pack_time(thread.clock), key >> 8, key & 0xFF
    for event, next_state in ((_WAIT_END, _WAITING), (_SYNC_END, state)):
        rest = pack_rest(event, kind, next_state, site, region, 0)
        thread.emit(now + (rest + now).join(tags) + rest)


def _log_counter(thread: Thread, barrier: Barrier, counter: int, value: int) -> None:
    team = thread.member.region.team
    thread.log(_COUNTER, barrier.type << 3 | counter, team.id, value, 0, _WAITING)
