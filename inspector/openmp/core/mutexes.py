"""Mutual exclusion: OpenMP's locks and critical sections, and what pthread mutexes share with them."""

from collections import deque

from inspector.ir.names import demangle
from inspector.machine.guest import BLOCK, Delay, Routine
from inspector.openmp.core.state import Process, Thread
from inspector.trace.events import Kind, Mutex, State

_ACQUIRE, _ACQUIRED = Kind.MUTEX_ACQUIRE.value, Kind.MUTEX_ACQUIRED.value
_RELEASED, _WORKING, _WAITING = Kind.MUTEX_RELEASED.value, State.WORKING.value, State.LOCK.value
_ATOMIC = Mutex.ATOMIC.value
_OPEN_RELEASES = 0.5  # their share, under any seed but 0
_CRITICAL_PREFIX = ".gomp_critical_user_"


class Lock:
    """Under seed 0 it passes to its waiters in order of arrival, like libomp's queuing lock."""

    __slots__ = ("depth", "id", "owner", "task", "waiters")

    def __init__(self, process: Process, address: int = 0) -> None:
        self.id = new_id(process, address)
        self.owner: Thread | None = None
        self.task = 0  # the id of the owner's task
        self.depth = 0  # how often the owner of a nestable lock has taken it again
        self.waiters: deque[Thread] = deque()


def new_id(process: Process, address: int) -> int:
    """Numbers a mutex, and names it after the global that holds it."""
    number = next(process.mutex_ids)
    if address and (symbol := process.host.symbol_at(address)):
        name, offset = demangle(symbol[0]), symbol[1]
        if name.startswith(_CRITICAL_PREFIX):
            name = _critical_name(name.removeprefix(_CRITICAL_PREFIX).removesuffix(".var"))
        process.host.name_mutex(number, f"{name}+{offset}" if offset else name)
    return number


def named_lock(process: Process, name: str) -> Lock:
    lock = Lock(process)
    process.host.name_mutex(lock.id, name)
    return lock


def lock_at(thread: Thread, address: int) -> Lock:
    """Critical sections are never initialised, so a lock comes into being at its first use."""
    process = thread.process
    try:
        return process.locks[address]
    except KeyError:
        process.memory.view(address, 1)  # a wild pointer crashes, as it would on libomp
        lock = process.locks[address] = Lock(process, address)
        return lock


def acquire(thread: Thread, lock: Lock, kind: int, timeout: int | None = None) -> Routine | None:
    """Gives a routine if the thread must wait. That gives 1 if the `timeout`, in ticks, ran out."""
    site = thread.sites[thread.return_address]
    if lock.owner is not None:
        thread.log(_ACQUIRE, kind, lock.id, 0, site, _WAITING)
        return _queue(thread, lock, kind, site, timeout)
    lock.owner, lock.task = thread, thread.task.id
    thread.log_two(_ACQUIRE, _ACQUIRED, kind, lock.id, site, _WORKING)
    if thread.ordering and kind != _ATOMIC:
        thread.ordering.lock(thread, lock.id, kind)
    return None


def attempt(thread: Thread, lock: Lock, kind: int) -> bool:
    if lock.owner is None:
        acquire(thread, lock, kind)
        return True
    thread.log(_ACQUIRE, kind, lock.id, 0, thread.site())
    return False


def release(thread: Thread, lock: Lock, kind: int) -> None:
    if lock.owner is None:
        return
    thread.log(_RELEASED, kind, lock.id, 0, thread.sites[thread.return_address])
    if thread.ordering and kind != _ATOMIC:
        thread.ordering.unlock(thread, lock.id, kind)
    process = thread.process
    if lock.waiters and process.seed and process.random.random() < _OPEN_RELEASES:
        lock.owner = None  # as with a real mutex, the waiter only wakes, and another thread may come first
        process.host.wake(lock.waiters.popleft())
    else:
        pass_on(thread, lock)


def take_again(thread: Thread, lock: Lock, kind: int) -> int:
    """The owner of a nestable lock. Gives the new nesting count."""
    lock.depth += 1
    thread.log(_ACQUIRE, kind, lock.id, 0, thread.site())
    thread.log(Kind.NEST_LOCK, kind, lock.id, 1, thread.site())
    return lock.depth + 1


def release_nested(thread: Thread, lock: Lock, kind: int) -> None:
    if lock.depth:
        lock.depth -= 1
        thread.log(Kind.NEST_LOCK, kind, lock.id, -1, thread.site())
    else:
        release(thread, lock, kind)


def take_silently(thread: Thread, lock: Lock) -> Routine:
    """For a lock of the runtime's own, of which neither OMPT nor the race detector hears."""
    if lock.owner is None:
        lock.owner = thread
    else:
        lock.waiters.append(thread)
        yield BLOCK
    return None


def pass_on(thread: Thread, lock: Lock) -> None:
    if lock.waiters:
        lock.owner = heir = lock.waiters.popleft()
        thread.process.host.wake(heir)
    else:
        lock.owner = None


def _queue(thread: Thread, lock: Lock, kind: int, site: int, timeout: int | None) -> Routine:
    deadline = None if timeout is None else thread.clock + timeout
    lock.waiters.append(thread)
    while True:
        yield BLOCK if deadline is None else Delay(deadline - thread.clock)
        if deadline is not None and thread in lock.waiters:
            lock.waiters.remove(thread)
            thread.log(_ACQUIRE, kind, lock.id, 0, site)  # from here on, an attempt that failed
            return 1
        if lock.owner in (None, thread):
            break
        lock.waiters.appendleft(thread)
    lock.owner = thread
    lock.task = thread.task.id
    thread.log(_ACQUIRED, kind, lock.id, 0, site)
    if thread.ordering and kind != _ATOMIC:
        thread.ordering.lock(thread, lock.id, kind)
    return None


def _critical_name(name: str) -> str:
    return f"critical({name})" if name else "critical"
