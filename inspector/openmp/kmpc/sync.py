"""Clang's entries for barriers, `single`, `masked`, `critical`, reductions and cancellation."""

from functools import partial

from inspector.compiled.functions import compiled
from inspector.machine.guest import Call, Routine
from inspector.openmp.core import barriers, mutexes, reductions, worksharing
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import Thread
from inspector.openmp.kmpc.ident import ident_at
from inspector.openmp.table import EntryTable
from inspector.trace.events import CancelFlag, Kind, Mutex, Sync, Work

ENTRIES = EntryTable()
serve = ENTRIES.serve

_CANCELLED = {1: CancelFlag.PARALLEL, 2: CancelFlag.LOOP, 3: CancelFlag.SECTIONS, 4: CancelFlag.TASKGROUP}


@serve("__kmpc_barrier", "p")
@compiled
def barrier(thread: Thread, ident: int) -> None:
    construct = ident_at(thread, ident)
    barriers.plain(thread, construct.barrier, thread.site(), construct.directive)


@serve("__kmpc_cancel_barrier", "p")
def cancel_barrier(thread: Thread, ident: int) -> Routine:
    construct = ident_at(thread, ident)
    return barriers.wait_plain(thread, construct.barrier, thread.site(), construct.directive)


@serve("__kmpc_cancel", "pii")
def cancel(thread: Thread, ident: int, gtid: int, construct: int) -> int:
    return construct in _CANCELLED and worksharing.cancel(thread, _CANCELLED[construct])


@serve("__kmpc_cancellationpoint", "pii")
def cancellation_point(thread: Thread, ident: int, gtid: int, construct: int) -> int:
    return construct in _CANCELLED and worksharing.cancellation_point(thread, _CANCELLED[construct])


@serve("__kmpc_single")
@compiled
def single(thread: Thread) -> None:
    thread.then(_begin_single_body)
    worksharing.begin_single(thread)


@compiled
def _begin_single_body(thread: Thread) -> int:
    """Only Clang's code tells the runtime where the body ends, so only here can it count as shared work."""
    if thread.ordering and thread.result:
        thread.ordering.chunk_begin(thread, Work.SINGLE_EXECUTOR)
    return thread.result


@serve("__kmpc_end_single")
@compiled
def end_single(thread: Thread) -> None:
    if thread.ordering:
        thread.ordering.chunks_end(thread)
    thread.log(Kind.WORK_END, Work.SINGLE_EXECUTOR, thread.member.region.id, 1, thread.site())


@serve("__kmpc_copyprivate", "pipppi")
def copyprivate(thread: Thread, ident: int, gtid: int, size: int, data: int, copy: int, ran: int) -> Routine:
    region, site = thread.member.region, thread.site()
    directive = ident_at(thread, ident).directive
    if ran:
        region.broadcast = data
    cancelled = yield from barriers.wait_plain(thread, Sync.BARRIER_IMPLEMENTATION, site, directive)
    if not (ran or cancelled):
        yield Call(copy, (data, region.broadcast))
    return (yield from barriers.wait_plain(thread, Sync.BARRIER_IMPLEMENTATION, site, directive))


serve("__kmpc_master")(worksharing.begin_masked)


@serve("__kmpc_masked", "pii")
@compiled
def masked(thread: Thread, ident: int, gtid: int, number: int) -> int:
    return worksharing.begin_masked(thread, number)


@serve("__kmpc_end_master __kmpc_end_masked")
@compiled
def end_masked(thread: Thread) -> None:
    thread.log(Kind.MASKED_END, 0, thread.member.region.id, 0, thread.site())


@serve("__kmpc_scope")
def scope(thread: Thread) -> None:
    thread.log(Kind.WORK_BEGIN, Work.SCOPE, thread.member.region.id, 1, thread.site())


@serve("__kmpc_end_scope")
def end_scope(thread: Thread) -> None:
    thread.log(Kind.WORK_END, Work.SCOPE, thread.member.region.id, 1, thread.site())


@serve("__kmpc_critical __kmpc_critical_with_hint", "pip")
@compiled
def critical(thread: Thread, ident: int, gtid: int, name: int) -> None:
    mutexes.acquire(thread, mutexes.lock_at(thread, name), Mutex.CRITICAL)


@serve("__kmpc_end_critical", "pip")
@compiled
def end_critical(thread: Thread, ident: int, gtid: int, name: int) -> None:
    mutexes.release(thread, mutexes.lock_at(thread, name), Mutex.CRITICAL)


@serve("__kmpc_flush")
def flush(thread: Thread) -> Routine | int:
    if thread.ordering:
        thread.ordering.flush(thread)
    return unordered_flush(thread)


@serve("__inspector_flush")
def unordered_flush(thread: Thread) -> Routine | int:
    """A Check's probes call this in place of a flush that orders less, and report its order themselves."""
    thread.log(Kind.FLUSH, 0, 0, 0, thread.site())
    return back_off(thread)


@compiled
def reduce(
    blocking: bool, thread: Thread, ident: int, gtid: int, count: int, size: int, data: int, combine: int,
    lock: int,
) -> int:  # fmt: skip
    construct = ident_at(thread, ident)
    return reductions.begin(thread, data, combine, lock, construct.has_atomics, blocking, construct.directive)


@compiled
def end_reduce(blocking: bool, thread: Thread, ident: int, gtid: int, lock: int) -> None:
    reductions.end(thread, lock, blocking, ident_at(thread, ident).directive)


for _suffix, _blocking in (("", True), ("_nowait", False)):
    serve(f"__kmpc_reduce{_suffix}", "piipppp")(partial(reduce, _blocking))
    serve(f"__kmpc_end_reduce{_suffix}", "pip")(partial(end_reduce, _blocking))
