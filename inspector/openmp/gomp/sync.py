"""GCC's entries for barriers, `single`, `critical`, `atomic` and cancellation."""

from inspector.compiled.functions import compiled, interpreted
from inspector.machine.guest import Routine
from inspector.openmp.core import barriers, mutexes, worksharing
from inspector.openmp.core.state import Lock, Process, Thread
from inspector.openmp.table import EntryTable
from inspector.trace.events import CancelFlag, Mutex, Sync, Work

ENTRIES = EntryTable()
serve = ENTRIES.serve

_BARRIER = Sync.BARRIER_IMPLEMENTATION  # GCC does not say which construct a barrier belongs to
_CANCELLED = {1: CancelFlag.PARALLEL, 2: CancelFlag.LOOP, 4: CancelFlag.SECTIONS, 8: CancelFlag.TASKGROUP}

serve("GOMP_single_start")(worksharing.begin_single)


@serve("__inspector_mark_begin_single")
@compiled
def begin_single_body(thread: Thread) -> None:
    """GCC does not say where the body ends, so a Check marks both ends in the source."""
    if thread.ordering:
        thread.ordering.chunk_begin(thread, Work.SINGLE_EXECUTOR)


@serve("__inspector_mark_end_single")
@compiled
def end_single_body(thread: Thread) -> None:
    if thread.ordering:
        thread.ordering.chunks_end(thread)


@serve("GOMP_barrier GOMP_loop_end GOMP_sections_end")
@compiled
def barrier(thread: Thread) -> None:
    barriers.plain(thread, _BARRIER, thread.site())


@serve("GOMP_barrier_cancel GOMP_loop_end_cancel GOMP_sections_end_cancel")
def cancellable_barrier(thread: Thread) -> Routine:
    return barriers.wait_plain(thread, _BARRIER, thread.site())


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
@compiled
def critical_start(thread: Thread) -> None:
    mutexes.acquire(thread, thread.process.critical or _unnamed_critical(thread.process), Mutex.CRITICAL)


@serve("GOMP_critical_end")
@compiled
def critical_end(thread: Thread) -> None:
    mutexes.release(thread, thread.process.critical or _unnamed_critical(thread.process), Mutex.CRITICAL)


@serve("GOMP_critical_name_start", "p")
@compiled
def named_critical_start(thread: Thread, name: int) -> None:
    mutexes.acquire(thread, mutexes.lock_at(thread, name), Mutex.CRITICAL)


@serve("GOMP_critical_name_end", "p")
@compiled
def named_critical_end(thread: Thread, name: int) -> None:
    mutexes.release(thread, mutexes.lock_at(thread, name), Mutex.CRITICAL)


@serve("GOMP_atomic_start __kmpc_atomic_start")
@compiled
def atomic_start(thread: Thread) -> None:
    if thread.ordering:
        thread.ordering.combine_begin(thread)
    mutexes.acquire(thread, thread.process.atomic or _atomic_lock(thread.process), Mutex.ATOMIC)


@serve("GOMP_atomic_end __kmpc_atomic_end")
@compiled
def atomic_end(thread: Thread) -> None:
    if thread.ordering:
        thread.ordering.combine_end(thread)
    mutexes.release(thread, thread.process.atomic or _atomic_lock(thread.process), Mutex.ATOMIC)


def _broadcast(thread: Thread) -> Routine:
    site = thread.site()
    yield from barriers.wait_plain(thread, _BARRIER, site)
    data = thread.member.region.broadcast
    yield from barriers.wait_plain(thread, _BARRIER, site)
    return data


@interpreted
def _unnamed_critical(process: Process) -> Lock:
    process.critical = mutexes.named_lock(process, "critical")
    return process.critical


@interpreted
def _atomic_lock(process: Process) -> Lock:
    process.atomic = mutexes.named_lock(process, "atomic")
    return process.atomic
