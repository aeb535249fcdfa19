"""A team's barriers, and the counters that libomp keeps in them for a debugger.

As in libomp, a barrier counts arrivals whatever code they come from, so threads that meet at different
plain barriers pass; and the plain, reduction and join barriers never release each other.
The thread that completes a barrier logs everyone's closing events.
"""

from inspector.compiled.functions import compiled, interpreted
from inspector.machine.guest import PENDING, Routine
from inspector.openmp.core import tasks
from inspector.openmp.core.breakpoints import Breakpoints
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import Barrier, Thread
from inspector.openmp.core.task_queues import take
from inspector.openmp.debugger import Trigger
from inspector.trace.events import BarrierType, Counter, Kind, State, counter_detail

_B_ARRIVED_STEP = 4  # libomp keeps flags in the two low bits


@compiled
def plain(thread: Thread, kind: int, site: int, directive: int = 0) -> None:
    """Leaves steps. `directive` is the site that the compiler names for the construct."""
    region = thread.member.region
    if not region.cancelled:
        if thread.ordering:
            thread.ordering.barrier_arrive(thread)
        arrive(thread, region.plain, kind, site, directive)
        thread.has_moved_on = True
        wait(thread)


def wait_plain(thread: Thread, kind: int, site: int, directive: int = 0) -> Routine:
    """The plain barrier, for a routine that has more to do. Gives whether the region is cancelled."""
    plain(thread, kind, site, directive)
    yield PENDING
    return thread.member.region.cancelled


@compiled
def arrive(thread: Thread, barrier: Barrier, kind: int, site: int, directive: int = 0) -> None:
    """Logs the arrival and steps the thread's entry counter. `wait` comes next."""
    member, task, region = thread.member, thread.task, thread.member.region
    if task.has_arrived:
        unmatched(Construct.REDUCTION)
    counters = 0
    if region.size > 1:
        entries = _count_entry(thread, barrier, barrier.type != BarrierType.FORK_JOIN)
        counters = entries << 2 | barrier.type  # see `events.arrival`
        if member.number:
            counters |= barrier.b_arrived + _B_ARRIVED_STEP << 32
    thread.log(Kind.SYNC_BEGIN, kind, region.id, directive, site, State.BARRIER)
    thread.log(Kind.WAIT_BEGIN, kind, region.id, counters, site, State.BARRIER)
    if not member.number and counters and barrier.type != BarrierType.FORK_JOIN:
        _log_counter(thread, barrier, Counter.B_MASTER_ARRIVED, barrier.b_master_arrived)
    task.barrier, task.wait_kind, task.wait_site = barrier, kind, site
    task.has_arrived, task.next_arrival = True, None
    if barrier.last_arrival:
        barrier.last_arrival.next_arrival = task
    else:
        barrier.first_arrival = task
        if thread.process.has_breakpoints:
            _reach_breakpoints(thread, barrier)
    barrier.last_arrival = task


@compiled
def wait(thread: Thread) -> None:
    """Leaves steps, which run tasks until the barrier that the thread arrived at is released."""
    barrier, size = thread.task.barrier, thread.member.region.size
    if not thread.task.has_arrived:
        unmatched(Construct.REDUCTION)
    barrier.arrived += 1
    if barrier.arrived == size and size > 1:
        barrier.b_arrived += _B_ARRIVED_STEP
        _log_counter(thread, barrier, Counter.TEAM_B_ARRIVED, barrier.b_arrived)
    _run_tasks(thread)


def cancel(thread: Thread) -> None:
    """Lets the threads at the plain barrier of a cancelled region go, and takes back their arrivals."""
    barrier = thread.member.region.plain
    task = barrier.first_arrival
    while task:
        waiter, task = task.thread, task.next_arrival
        entry = Counter.B_WORKER_ARRIVED if waiter.member.number else Counter.B_MASTER_ARRIVED
        for counter, value in (
            (entry, _count_entry(waiter, barrier, -1)),
            (Counter.B_ARRIVED, barrier.b_arrived),
        ):
            detail = counter_detail(BarrierType.PLAIN, counter)
            thread.log_for(waiter, Kind.BARRIER_COUNTER, detail, barrier.team, value, 0, State.BARRIER)
        if thread.ordering:
            thread.ordering.barrier_leave(waiter)
    _release_waiters(thread, barrier)


@compiled
def _count_entry(thread: Thread, barrier: Barrier, step: int) -> int:
    if thread.member.number:
        thread.b_worker_arrived[barrier.type] += step
        return thread.b_worker_arrived[barrier.type]
    barrier.b_master_arrived += step
    return barrier.b_master_arrived


@compiled
def _run_tasks(thread: Thread) -> None:
    barrier, region = thread.task.barrier, thread.member.region
    if not thread.task.has_arrived:
        return
    task = take(thread)
    if task:
        thread.then(_run_tasks)
        tasks.run(thread, task, State.BARRIER)
    elif barrier.arrived == region.size and not region.unfinished:
        _release(thread, barrier)
    else:
        thread.then(_run_tasks)
        barrier.append(thread)
        thread.block()


@compiled
def _release(thread: Thread, barrier: Barrier) -> None:
    region = thread.member.region
    if barrier.type != BarrierType.FORK_JOIN:
        if region.size > 1:
            barrier.b_team_arrived += 1
            _log_counter(thread, barrier, Counter.B_TEAM_ARRIVED, barrier.b_team_arrived)
        if thread.ordering:
            member = region.primary
            for _ in range(region.size):
                thread.ordering.barrier_leave(member.thread)
                member = member.following
            thread.ordering.barrier_passed(thread)
        region.work_cancelled = False
    _release_waiters(thread, barrier)


@compiled
def _release_waiters(thread: Thread, barrier: Barrier) -> None:
    """At the join, blocked workers stay so until their next region."""
    region, is_join = thread.member.region.id, barrier.type == BarrierType.FORK_JOIN
    task = barrier.first_arrival
    while task:
        waiter, member = task.thread, task.thread.member
        goes_idle = is_join and member.number > 0
        state = State.IDLE if goes_idle else State.WORKING
        thread.log_for(waiter, Kind.WAIT_END, task.wait_kind, region, 0, task.wait_site, State.BARRIER)
        thread.log_for(waiter, Kind.SYNC_END, task.wait_kind, region, 0, task.wait_site, state)
        if goes_idle:
            thread.log_for(waiter, Kind.IMPLICIT_TASK_END, 0, region, member.membership(), 0, state)
            waiter.pooled = waiter.queue is barrier
        task.has_arrived, task = False, task.next_arrival
    while barrier.first:
        blocked = barrier.pop()
        if blocked and (not is_join or blocked is thread.member.region.primary.thread):
            blocked.wake()
    barrier.has_released = True
    barrier.arrived, barrier.first_arrival, barrier.last_arrival = 0, None, None


@compiled
def _log_counter(thread: Thread, barrier: Barrier, counter: int, value: int) -> None:
    thread.log(Kind.BARRIER_COUNTER, barrier.type << 3 | counter, barrier.team, value, 0, State.BARRIER)


@interpreted
def _reach_breakpoints(thread: Thread, barrier: Barrier) -> None:
    where = thread.member.region.place if barrier.type == BarrierType.FORK_JOIN else thread.return_address
    thread.process.part(Breakpoints).reach(Trigger.BARRIER, where)
