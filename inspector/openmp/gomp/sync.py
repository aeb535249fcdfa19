"""GCC's entries for barriers, `single`, `critical`, `atomic` and cancellation."""

from functools import partial

from inspector.machine.guest import Parked, Routine
from inspector.openmp.core import barriers, mutexes, worksharing
from inspector.openmp.core.mutexes import Lock
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.table import EntryTable
from inspector.trace.events import CancelFlag, Mutex, Sync

ENTRIES = EntryTable()
serve = ENTRIES.serve

_BARRIER = Sync.BARRIER_IMPLEMENTATION.value  # GCC does not say which construct a barrier belongs to
_CRITICAL, _ATOMIC = Mutex.CRITICAL.value, Mutex.ATOMIC.value
_CANCELLED = {1: CancelFlag.PARALLEL, 2: CancelFlag.LOOP, 4: CancelFlag.SECTIONS, 8: CancelFlag.TASKGROUP}

serve("GOMP_single_start")(partial(worksharing.begin_single, has_end=False))


@serve("GOMP_barrier GOMP_loop_end GOMP_sections_end", "", partial(barriers.plain_for_all, kind=_BARRIER))
def barrier(thread: Thread) -> Routine | Parked | None:
    return barriers.plain(thread, _BARRIER)


@serve("GOMP_barrier_cancel GOMP_loop_end_cancel GOMP_sections_end_cancel")
def cancellable_barrier(thread: Thread) -> Routine:
    return barriers.meet(thread, _BARRIER, thread.site())


@serve("GOMP_cancel", "iu")
def cancel(thread: Thread, construct: int, condition: int) -> int:
    if condition & 0xFF:
        return worksharing.cancel(thread, _CANCELLED[construct])
    return cancellation_point(thread, construct)


@serve("GOMP_cancellation_point", "i")
def cancellation_point(thread: Thread, construct: int) -> int:
    return worksharing.cancellation_point(thread, _CANCELLED[construct])


@serve("GOMP_single_copy_start")
def single_copy_start(thread: Thread) -> Routine | int:
    """Null for the thread that is to run the construct. The others wait for its data."""
    return 0 if worksharing.claim_single(thread) else _broadcast(thread)


@serve("GOMP_single_copy_end", "p")
def single_copy_end(thread: Thread, data: int) -> Routine:
    thread.member.region.broadcast = data
    return _broadcast(thread)


@serve("GOMP_critical_start")
def critical_start(thread: Thread) -> Routine | None:
    return mutexes.acquire(thread, thread.process.part(_unnamed_critical), _CRITICAL)


@serve("GOMP_critical_end")
def critical_end(thread: Thread) -> None:
    mutexes.release(thread, thread.process.part(_unnamed_critical), _CRITICAL)


@serve("GOMP_critical_name_start", "p")
def named_critical_start(thread: Thread, name: int) -> Routine | None:
    return mutexes.acquire(thread, mutexes.lock_at(thread, name), _CRITICAL)


@serve("GOMP_critical_name_end", "p")
def named_critical_end(thread: Thread, name: int) -> None:
    mutexes.release(thread, mutexes.lock_at(thread, name), _CRITICAL)


@serve("GOMP_atomic_start")
def atomic_start(thread: Thread) -> Routine | None:
    if thread.ordering:
        thread.ordering.combine_begin(thread)
    return mutexes.acquire(thread, thread.process.part(_atomic_lock), _ATOMIC)


@serve("GOMP_atomic_end")
def atomic_end(thread: Thread) -> None:
    if thread.ordering:
        thread.ordering.combine_end(thread)
    mutexes.release(thread, thread.process.part(_atomic_lock), _ATOMIC)


def _broadcast(thread: Thread) -> Routine:
    site = thread.site()
    yield from barriers.meet(thread, _BARRIER, site)
    data = thread.member.region.broadcast
    yield from barriers.meet(thread, _BARRIER, site)
    return data


def _unnamed_critical(process: Process) -> Lock:
    return mutexes.named_lock(process, "critical")


def _atomic_lock(process: Process) -> Lock:
    return mutexes.named_lock(process, "atomic")
