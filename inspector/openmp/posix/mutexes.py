"""POSIX mutexes, spin locks, reader-writer locks, and the locks of `FILE`s."""

from collections import deque
from errno import EBUSY, EDEADLK, EPERM, ETIMEDOUT
from functools import partial

from inspector.compiled.functions import compiled
from inspector.machine.guest import BLOCK, PENDING, Delay, Routine
from inspector.openmp.core import mutexes
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import Lock, Process, Thread
from inspector.openmp.posix import objects
from inspector.openmp.posix.objects import object_at, ticks_until
from inspector.openmp.table import EntryTable
from inspector.trace.events import Kind, Mutex, State

ENTRIES = EntryTable()
serve = ENTRIES.serve

_NORMAL, _RECURSIVE, _ERROR_CHECKING = range(3)
_TYPE_AT = 16  # where glibc's static initialisers put it


class ReaderWriterLock:
    """Readers go ahead of waiting writers, as glibc's do by default."""

    def __init__(self, process: Process, address: int) -> None:
        self.id = mutexes.new_id(process, address)
        self.order = process.ordering.new_mutex(self.id) if process.ordering else None
        self.writer: Thread | None = None
        self.readers = 0
        self.waiters: deque[tuple[Thread, Mutex]] = deque()

    def take(self, thread: Thread, kind: Mutex) -> bool:
        if self.writer or (kind is Mutex.PTHREAD_WRITE and self.readers):
            return False
        if kind is Mutex.PTHREAD_WRITE:
            self.writer = thread
        else:
            self.readers += 1
        return True


ENTRIES.constant("pthread_mutexattr_destroy pthread_mutexattr_setprotocol")
ENTRIES.constant("pthread_rwlockattr_init pthread_rwlockattr_destroy pthread_rwlockattr_setkind_np")
serve("pthread_mutex_destroy pthread_spin_init pthread_spin_destroy", "p")(mutexes.destroy)
serve("pthread_rwlock_init pthread_rwlock_destroy", "p")(objects.destroy)
serve("pthread_mutexattr_gettype", "pp")(
    lambda thread, attributes, out: thread.memory.copy(out, attributes, 4)
)


@serve("pthread_mutexattr_init", "p")
@serve("pthread_mutexattr_settype", "pi")
def set_type(thread: Thread, attributes: int, mutex_type: int = _NORMAL) -> None:
    thread.memory.write(attributes, mutex_type, 4)


@serve("pthread_mutex_init", "pp")
def init_mutex(thread: Thread, address: int, attributes: int) -> None:
    init_as(thread, address, thread.memory.read(attributes, 4) if attributes else _NORMAL)


def init_as(thread: Thread, address: int, mutex_type: int) -> None:
    thread.memory.write(address + _TYPE_AT, mutex_type, 4)
    mutexes.destroy(thread, address)


@compiled
def mutex_at(thread: Thread, address: int) -> Lock:
    """As `object_at` does, it keeps its id in the first word."""
    mutex = mutexes.record_at(thread, address)
    if not mutex.id or thread.memory.read(address, 4) != mutex.id:
        mutexes.renew(mutex, thread.process, address)
        thread.memory.write(address, mutex.id, 4)
    return mutex


@serve("pthread_mutex_lock", "p")
@compiled
def lock(thread: Thread, address: int, kind: int = Mutex.PTHREAD, deadline: int = 0) -> int:
    mutex = mutex_at(thread, address)
    mutex_type = _type_of(thread, address) if mutex.owner is thread else _NORMAL
    if mutex_type == _ERROR_CHECKING:
        return EDEADLK
    if mutex_type == _RECURSIVE:
        mutexes.acquire_nested(thread, mutex, Mutex.PTHREAD)
    else:
        mutexes.acquire(thread, mutex, kind, deadline)
    return 0


@serve("pthread_mutex_trylock", "p")
def try_lock(thread: Thread, address: int) -> Routine | int:
    mutex = mutex_at(thread, address)
    if mutex.owner is thread and _type_of(thread, address) == _RECURSIVE:
        return lock(thread, address)
    return _attempt(thread, mutex)


@serve("pthread_mutex_timedlock", "pp")
@serve("pthread_mutex_clocklock", "pip")
def timed_lock(thread: Thread, address: int, *clock_and_deadline: int) -> Routine:
    error = lock(
        thread, address, Mutex.PTHREAD_TRY, thread.clock + ticks_until(thread, clock_and_deadline[-1])
    )
    return ETIMEDOUT if (yield PENDING) else error


@serve("pthread_mutex_unlock", "p")
@compiled
def unlock(thread: Thread, address: int) -> int:
    mutex = mutex_at(thread, address)
    if mutex.owner is not thread and _type_of(thread, address) in (_RECURSIVE, _ERROR_CHECKING):
        return EPERM
    mutexes.release_nested(thread, mutex, Mutex.PTHREAD)
    return 0


serve("pthread_spin_trylock", "p")(lambda thread, at: _attempt(thread, mutex_at(thread, at)))


@serve("pthread_spin_lock", "p")
@compiled
def spin_lock(thread: Thread, address: int) -> None:
    mutexes.acquire(thread, mutex_at(thread, address), Mutex.PTHREAD)


@serve("pthread_spin_unlock", "p")
@compiled
def spin_unlock(thread: Thread, address: int) -> None:
    mutexes.release(thread, mutex_at(thread, address), Mutex.PTHREAD)


@serve("flockfile", "p")
def lock_file(thread: Thread, file: int) -> None:
    """The C library's own lock would stop every simulated thread along with the one that waits for it."""
    mutex = mutexes.lock_at(thread, file)
    (mutexes.acquire_nested if mutex.owner is thread else mutexes.acquire)(thread, mutex, Mutex.PTHREAD)


@serve("ftrylockfile", "p")
def try_lock_file(thread: Thread, file: int) -> Routine | int:
    mutex = mutexes.lock_at(thread, file)
    if mutex.owner is not thread:
        return _attempt(thread, mutex)
    mutexes.acquire_nested(thread, mutex, Mutex.PTHREAD)
    return 0


@serve("funlockfile", "p")
def unlock_file(thread: Thread, file: int) -> None:
    mutexes.release_nested(thread, mutexes.lock_at(thread, file), Mutex.PTHREAD)


def lock_shared(kind: Mutex, thread: Thread, address: int, *clock_and_deadline: int) -> Routine:
    shared, site = object_at(thread, address, ReaderWriterLock), thread.site()
    if shared.writer is thread:
        return EDEADLK
    taken = shared.take(thread, kind)
    thread.log(Kind.MUTEX_ACQUIRE, kind, shared.id, 0, site, State.WORKING if taken else State.LOCK)
    if not taken:
        shared.waiters.append((thread, kind))
        yield (Delay(ticks_until(thread, clock_and_deadline[-1])) if clock_and_deadline else BLOCK)
        if clock_and_deadline and (thread, kind) in shared.waiters:
            shared.waiters.remove((thread, kind))
            thread.log(Kind.MUTEX_ACQUIRE, Mutex.PTHREAD_TRY, shared.id, 0, site)
            return ETIMEDOUT
    return _note_taken(thread, shared, kind)


def try_lock_shared(kind: Mutex, thread: Thread, address: int) -> Routine | int:
    shared = object_at(thread, address, ReaderWriterLock)
    thread.log(Kind.MUTEX_ACQUIRE, Mutex.PTHREAD_TRY, shared.id, 0, thread.site())
    return _note_taken(thread, shared, kind) if shared.take(thread, kind) else back_off(thread, EBUSY)


for _name, _kind in (("rd", Mutex.PTHREAD_READ), ("wr", Mutex.PTHREAD_WRITE)):
    for _form, _signature in (("", "p"), ("timed", "pp"), ("clock", "pip")):
        serve(f"pthread_rwlock_{_form}{_name}lock", _signature)(partial(lock_shared, _kind))
    serve(f"pthread_rwlock_try{_name}lock", "p")(partial(try_lock_shared, _kind))


@serve("pthread_rwlock_unlock", "p")
def unlock_shared(thread: Thread, address: int) -> int:
    shared = object_at(thread, address, ReaderWriterLock)
    if not (shared.writer or shared.readers):
        return EPERM
    kind = Mutex.PTHREAD_WRITE if shared.writer else Mutex.PTHREAD_READ
    shared.writer, shared.readers = None, max(shared.readers - 1, 0)
    thread.log(Kind.MUTEX_RELEASED, kind, shared.id, 0, thread.site())
    if thread.ordering:
        thread.ordering.unlock(thread, shared.id, kind)
    while shared.waiters and shared.take(*shared.waiters[0]):
        shared.waiters.popleft()[0].wake()
    return 0


@compiled
def _type_of(thread: Thread, mutex: int) -> int:
    return thread.memory.read(mutex + _TYPE_AT, 4)


def _attempt(thread: Thread, mutex: Lock) -> Routine | int:
    return 0 if mutexes.attempt(thread, mutex, Mutex.PTHREAD_TRY) else back_off(thread, EBUSY)


def _note_taken(thread: Thread, shared: ReaderWriterLock, kind: Mutex) -> int:
    thread.log(Kind.MUTEX_ACQUIRED, kind, shared.id, 0, thread.site())
    if thread.ordering:
        thread.ordering.lock(thread, shared.id, kind)
    return 0
