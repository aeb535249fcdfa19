"""Mutual exclusion: OpenMP's locks and critical sections, and what pthread mutexes share with them."""

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import struct_at
from inspector.ir.names import demangle
from inspector.openmp.core.state import Lock, Process, Thread
from inspector.trace.events import Kind, Mutex, State

_CRITICAL_PREFIX = ".gomp_critical_user_"


@interpreted
def renew(lock: Lock, process: Process, address: int = 0) -> None:
    lock.id = new_id(process, address)
    if process.ordering:
        lock.order = process.ordering.new_mutex(lock.id)
        lock.clock = process.ordering.mutex_clock(lock.id)
    lock.owner, lock.depth = None, 0
    while lock.pop():  # those that waited for a destroyed lock do so for ever
        pass


def new_id(process: Process, address: int) -> int:
    """Numbers a mutex, and names it after the global that holds it."""
    number = next(process.mutex_ids)
    if process.tool:
        process.tool.mutex_addresses[number] = address
    if address and (symbol := process.host.symbol_at(address)):
        name, offset = demangle(symbol[0]), symbol[1]
        if name.startswith(_CRITICAL_PREFIX):
            name = _critical_name(name.removeprefix(_CRITICAL_PREFIX).removesuffix(".var"))
        process.host.name_mutex(number, f"{name}+{offset}" if offset else name)
    return number


def named_lock(process: Process, name: str) -> Lock:
    lock = Lock()
    renew(lock, process)
    process.host.name_mutex(lock.id, name)
    return lock


@compiled
def record_at(thread: Thread, address: int) -> Lock:
    """One for each address, for the rest of the run, whatever locks the program keeps there in turn."""
    known = thread.process.known_locks
    return struct_at(known.find(address) or known.keep(address, _look_up(thread.process, address).address))


@compiled
def lock_at(thread: Thread, address: int) -> Lock:
    """Critical sections are never initialised, so a lock comes into being at its first use."""
    lock = record_at(thread, address)
    if not lock.id:
        renew(lock, thread.process, address)
    return lock


def destroy(thread: Thread, address: int) -> None:
    record_at(thread, address).id = 0


@compiled
def acquire(thread: Thread, lock: Lock, kind: int, deadline: int = 0) -> None:
    """Leaves a step if the thread must wait. That gives 1 if the `deadline`, in ticks, has passed."""
    thread.log(
        Kind.MUTEX_ACQUIRE, kind, lock.id, 0, thread.site(), State.LOCK if lock.owner else State.WORKING
    )
    if lock.owner:
        thread.wanted, thread.wanted_kind, thread.deadline = lock, kind, deadline
        lock.append(thread)
        _wait(thread)
    else:
        _take(thread, lock, kind)


def attempt(thread: Thread, lock: Lock, kind: int) -> bool:
    if lock.owner is None:
        acquire(thread, lock, kind)
        return True
    thread.log(Kind.MUTEX_ACQUIRE, kind, lock.id, 0, thread.site())
    return False


@compiled
def release(thread: Thread, lock: Lock, kind: int) -> None:
    if not lock.owner:
        return
    thread.log(Kind.MUTEX_RELEASED, kind, lock.id, 0, thread.site())
    if thread.ordering and kind != Mutex.ATOMIC:
        thread.ordering.unlock(thread, lock.id, kind, lock.clock)
    is_open = lock.first is not None and thread.process.is_seeded and not thread.process.random.below(2)
    hand_over(lock)
    if is_open:  # as with a real mutex, the waiter only wakes, and another thread may come first
        lock.owner = None


@compiled
def acquire_nested(thread: Thread, lock: Lock, kind: int) -> int:
    """The owner of a nestable lock. Gives the new nesting count."""
    lock.depth += 1
    thread.log(Kind.MUTEX_ACQUIRE, kind, lock.id, 0, thread.site())
    thread.log(Kind.NEST_LOCK, kind, lock.id, 1, thread.site())
    return lock.depth + 1


@compiled
def release_nested(thread: Thread, lock: Lock, kind: int) -> None:
    if lock.depth:
        lock.depth -= 1
        thread.log(Kind.NEST_LOCK, kind, lock.id, -1, thread.site())
    else:
        release(thread, lock, kind)


@compiled
def acquire_internal(thread: Thread, lock: Lock) -> None:
    """For a lock of the runtime's own, of which neither OMPT nor the race detector hears. It may block."""
    if lock.owner:
        lock.append(thread)
        thread.block()
    else:
        lock.owner = thread


@compiled
def hand_over(lock: Lock) -> None:
    lock.owner = successor = lock.pop()
    if successor:
        successor.wake()


@compiled
def _wait(thread: Thread) -> None:
    thread.then(_on_waking)
    if thread.deadline:
        thread.sleep(thread.deadline - thread.clock)
    else:
        thread.block()


@compiled
def _on_waking(thread: Thread) -> bool:
    lock = thread.wanted
    if thread.queue:
        lock.remove(thread)
        thread.log(Kind.MUTEX_ACQUIRE, thread.wanted_kind, lock.id, 0, thread.site())  # a failed attempt
        return True
    if lock.owner and lock.owner is not thread:
        lock.prepend(thread)
        _wait(thread)
    else:
        _take(thread, lock, thread.wanted_kind)
    return False


@compiled
def _take(thread: Thread, lock: Lock, kind: int) -> None:
    lock.owner, lock.task = thread, thread.task.id
    thread.log(Kind.MUTEX_ACQUIRED, kind, lock.id, 0, thread.site())
    if thread.ordering and kind != Mutex.ATOMIC:
        thread.ordering.lock(thread, lock.id, kind, lock.clock)


@interpreted
def _look_up(process: Process, address: int) -> Lock:
    if address not in process.locks:
        process.memory.view(address, 1)  # a wild pointer crashes, as it would on libomp
        process.locks[address] = Lock()
    return process.locks[address]


def _critical_name(name: str) -> str:
    return f"critical({name})" if name else "critical"
