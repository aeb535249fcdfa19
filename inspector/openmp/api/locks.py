"""The `omp_*` lock routines. A lock is known by its address."""

from functools import partial

from inspector.compiled.functions import compiled
from inspector.machine.guest import Routine
from inspector.openmp.api.lock_misuse import Use, note_destroyed, note_initialised, owned_lock, usable_lock
from inspector.openmp.core import mutexes
from inspector.openmp.core.mutexes import lock_at
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import Lock, Thread
from inspector.openmp.table import EntryTable
from inspector.trace.events import Kind, Mutex

ENTRIES = EntryTable()
serve = ENTRIES.serve


def initialise(kind: int, thread: Thread, address: int) -> None:
    mutexes.destroy(thread, address)
    note_initialised(thread, address, lock := lock_at(thread, address))
    thread.log(Kind.LOCK_INIT, kind, lock.id, 0, thread.site())


def destroy(kind: int, thread: Thread, address: int) -> None:
    note_destroyed(thread, lock := usable_lock(thread, address, Use.DESTROY))
    thread.log(Kind.LOCK_DESTROY, kind, lock.id, 0, thread.site())
    mutexes.destroy(thread, address)


for _name, _kind in (("lock", Mutex.LOCK), ("nest_lock", Mutex.NEST_LOCK)):
    serve(f"omp_init_{_name} omp_init_{_name}_with_hint", "p")(partial(initialise, _kind))
    serve(f"omp_destroy_{_name}", "p")(partial(destroy, _kind))


@serve("omp_set_lock", "p")
@compiled
def set_lock(thread: Thread, address: int) -> None:
    mutexes.acquire(thread, usable_lock(thread, address, Use.SET), Mutex.LOCK)


@serve("omp_unset_lock", "p")
@compiled
def unset_lock(thread: Thread, address: int) -> None:
    mutexes.release(thread, owned_lock(thread, address), Mutex.LOCK)


@serve("omp_test_lock", "p")
def try_lock(thread: Thread, address: int) -> Routine | int:
    return mutexes.attempt(thread, usable_lock(thread, address, Use.SET), Mutex.TEST_LOCK) or back_off(thread)


@serve("omp_set_nest_lock", "p")
@compiled
def set_nest_lock(thread: Thread, address: int) -> None:
    lock = usable_lock(thread, address, Use.SET)
    if _is_owner(thread, lock):
        mutexes.acquire_nested(thread, lock, Mutex.NEST_LOCK)
    else:
        mutexes.acquire(thread, lock, Mutex.NEST_LOCK)


@serve("omp_unset_nest_lock", "p")
@compiled
def unset_nest_lock(thread: Thread, address: int) -> None:
    mutexes.release_nested(thread, owned_lock(thread, address), Mutex.NEST_LOCK)


@serve("omp_test_nest_lock", "p")
def try_nest_lock(thread: Thread, address: int) -> Routine | int:
    lock = usable_lock(thread, address, Use.SET)
    if _is_owner(thread, lock):
        return mutexes.acquire_nested(thread, lock, Mutex.TEST_NEST_LOCK)
    return mutexes.attempt(thread, lock, Mutex.TEST_NEST_LOCK) or back_off(thread)


@compiled
def _is_owner(thread: Thread, lock: Lock) -> bool:
    """A task owns a lock, though libomp lets in any task of the owner's thread."""
    return lock.owner is thread and lock.task == thread.task.id
