"""Implicit tasks: giving one to each member of a team, running it, and a worker's wait for the next."""

from inspector.compiled.functions import compiled, interpreted
from inspector.machine.device_codes import DEVICE_THREADS
from inspector.machine.guest import PENDING, Routine
from inspector.openmp.core import barriers
from inspector.openmp.core.state import Body, ImplicitTask, Thread
from inspector.trace.events import Kind, Sync


def new_implicit_task(thread: Thread) -> ImplicitTask:
    member = ImplicitTask()
    if thread.ordering:
        member.fiber = thread.ordering.new_fiber()
    return member


@compiled
def enlist(member: ImplicitTask, thread: Thread, previous: ImplicitTask | None) -> None:
    """In the member's `region`, after `previous`."""
    member.thread = thread
    if previous:
        member.number, previous.following = previous.number + 1, member
    else:
        member.region.primary = member
    member.following = member.region.primary


@compiled
def assign(member: ImplicitTask) -> None:
    """As its region starts. A worker then wakes, and begins."""
    thread = member.thread
    member.id, member.icv_set = thread.process.new_task_id(), member.region.icv_set
    member.group = member.loop = member.gatherer = None
    member.singles = member.constructs = member.ordered_left = member.reduction = 0
    member.has_dephash = member.has_reported = False
    if member.number:
        kernels = thread.process.kernels
        if kernels:  # it goes where the primary thread is
            primary, own = member.region.primary.thread.id % DEVICE_THREADS, thread.id % DEVICE_THREADS
            thread.memory.write(kernels + 8 * own, thread.memory.read(kernels + 8 * primary))
        thread.is_assigned = True
        _wake_worker(thread)


@compiled
def begin(thread: Thread) -> None:
    member = thread.task = thread.member
    thread.log(Kind.IMPLICIT_TASK_BEGIN, 0, member.region.id, member.membership())
    if thread.ordering and member.region.fork:
        thread.ordering.implicit_task_begin(thread, member.fiber, member.region.fork)


@compiled
def end(thread: Thread) -> None:
    """Leaves steps, unless the thread is alone. A worker goes on from those only when it is needed again."""
    member, region = thread.member, thread.member.region
    if thread.ordering and region.fork:
        thread.ordering.implicit_task_end(thread)
    if region.size > 1:
        kind = Sync.BARRIER_TEAMS if region.is_league else Sync.BARRIER_PARALLEL
        barriers.arrive(thread, region.join, kind, 0 if member.number else region.site)
        barriers.wait(thread)


def work(worker: Thread) -> Routine:
    _await_region(worker)
    yield PENDING
    return (yield from worker.last_work(worker))


def reap(worker: Thread, last_work: Body) -> None:
    """An idle worker does that, and ends."""
    worker.last_work, worker.is_reaped = last_work, True
    _wake_worker(worker)


@compiled
def _wake_worker(worker: Thread) -> None:
    if worker.pooled:
        worker.pooled = False
        worker.wake()


@compiled
def _await_region(worker: Thread) -> None:
    if worker.is_reaped:
        return
    worker.then(_await_region)
    if not worker.is_assigned:
        worker.pooled = True
        worker.block()
        return
    worker.is_assigned = False
    begin(worker)
    worker.then(end)
    if worker.member.region.has_body:
        _begin_body(worker)
    else:
        worker.member.region.microtask.run(worker, worker.id_address)


@interpreted
def _begin_body(worker: Thread) -> None:
    worker.begin(worker.member.region.body(worker))
