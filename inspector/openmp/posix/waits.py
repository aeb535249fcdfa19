"""Condition variables, semaphores, POSIX barriers, and initialisation that happens once."""

from collections import deque
from collections.abc import Generator
from errno import EAGAIN, EINVAL, ETIMEDOUT

from inspector.machine.guest import BLOCK, PENDING, Delay, Request, Routine
from inspector.openmp.core import accesses, mutexes
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import Lock, Process, Thread
from inspector.openmp.posix import objects
from inspector.openmp.posix.mutexes import mutex_at
from inspector.openmp.posix.objects import new_object, object_at, ticks_until
from inspector.openmp.posix.threads import abort_once, cancellable, obey_cancel, pthread_of
from inspector.openmp.table import EntryTable
from inspector.trace.events import Kind, Mutex, State, Sync

ENTRIES = EntryTable()
serve = ENTRIES.serve

_SERIAL_THREAD = -1


class Queue:
    """Threads that wait for a signal. `count` is a semaphore's value, or the size of a barrier."""

    def __init__(self, process: Process, address: int) -> None:
        self.id = mutexes.new_id(process, address)
        self.waiters: deque[Thread] = deque()
        self.count = 0
        self.sync = process.ordering.new_sync() if process.ordering else None

    def wait(self, thread: Thread, deadline: int) -> Generator[Request, int, bool]:
        """Whether the thread was signalled before the deadline, which may be null."""
        site = thread.site()
        thread.log(Kind.WAIT_BEGIN, Sync.PTHREAD_CONDITION, self.id, 0, site, State.BLOCKED)
        self.waiters.append(thread)
        yield from cancellable(thread, Delay(ticks_until(thread, deadline)) if deadline else BLOCK)
        late = bool(deadline or pthread_of(thread).must_end) and thread in self.waiters
        if late:
            self.waiters.remove(thread)
        thread.log(Kind.WAIT_END, Sync.PTHREAD_CONDITION, self.id, 0, site)
        return not late

    def wake(self, most: int) -> None:
        for _ in range(min(most, len(self.waiters))):
            if not (thread := self.waiters.popleft()).queue:  # a cancel may have woken it
                thread.wake()


ENTRIES.constant("pthread_condattr_init pthread_condattr_destroy pthread_condattr_setclock")
ENTRIES.constant("pthread_barrierattr_init pthread_barrierattr_destroy")
serve("pthread_cond_init pthread_cond_destroy pthread_barrier_destroy sem_destroy", "p")(objects.destroy)
serve("pthread_cond_signal", "p")(lambda thread, address: object_at(thread, address, Queue).wake(1))


@serve("pthread_cond_broadcast", "p")
def broadcast(thread: Thread, address: int) -> None:
    condition = object_at(thread, address, Queue)
    condition.wake(len(condition.waiters))


@serve("pthread_cond_wait", "pp")
@serve("pthread_cond_timedwait", "ppp")
@serve("pthread_cond_clockwait", "ppip")
def await_condition(thread: Thread, address: int, mutex_address: int, *clock_and_deadline: int) -> Routine:
    condition, mutex = object_at(thread, address, Queue), mutex_at(thread, mutex_address)
    depth, mutex.depth = mutex.depth, 0
    mutexes.release(thread, mutex, Mutex.PTHREAD)
    signalled = yield from condition.wait(thread, (0, *clock_and_deadline)[-1])
    mutexes.acquire(thread, mutex, Mutex.PTHREAD)
    yield PENDING
    mutex.depth = depth
    return 0 if signalled else obey_cancel(thread) or ETIMEDOUT


@serve("sem_init", "piu")
def init_semaphore(thread: Thread, address: int, shared: int, value: int) -> None:
    new_object(thread, address, Queue).count = value


@serve("sem_wait", "p")
@serve("sem_timedwait", "pp")
@serve("sem_clockwait", "pip")
def await_semaphore(thread: Thread, address: int, *clock_and_deadline: int) -> Routine:
    semaphore = object_at(thread, address, Queue)
    if leaving := obey_cancel(thread):
        return leaving
    if semaphore.count:
        semaphore.count -= 1
    elif not (yield from semaphore.wait(thread, (0, *clock_and_deadline)[-1])):
        thread.process.host.set_errno(thread, ETIMEDOUT)
        return obey_cancel(thread) or -1
    if thread.ordering:
        thread.ordering.acquire(thread, semaphore.sync)
    return 0


@serve("sem_trywait", "p")
def try_semaphore(thread: Thread, address: int) -> Routine | int:
    if object_at(thread, address, Queue).count:
        return await_semaphore(thread, address)
    thread.process.host.set_errno(thread, EAGAIN)
    return back_off(thread, -1)


@serve("sem_post", "p")
def post_semaphore(thread: Thread, address: int) -> None:
    semaphore = object_at(thread, address, Queue)
    if thread.ordering:
        thread.ordering.release(thread, semaphore.sync)
    semaphore.count += not semaphore.waiters
    semaphore.wake(1)


@serve("sem_getvalue", "pp")
def semaphore_value(thread: Thread, address: int, value: int) -> Routine | int:
    thread.memory.write(value, object_at(thread, address, Queue).count, 4)
    return accesses.after(thread, accesses.write(value, 4))


@serve("pthread_barrier_init", "ppu")
def init_barrier(thread: Thread, address: int, attributes: int, count: int) -> int:
    new_object(thread, address, Queue).count = count
    return 0 if count else EINVAL


@serve("pthread_barrier_wait", "p")
def await_barrier(thread: Thread, address: int) -> Routine:
    barrier, site, ordering = object_at(thread, address, Queue), thread.site(), thread.ordering
    sync, is_last = barrier.sync, len(barrier.waiters) + 1 >= barrier.count
    thread.log(Kind.WAIT_BEGIN, Sync.PTHREAD_BARRIER, barrier.id, barrier.count, site, State.BARRIER)
    if ordering:
        ordering.release(thread, sync)
    if is_last:
        barrier.sync = ordering.new_sync() if ordering else None
        barrier.wake(barrier.count)
    else:
        barrier.waiters.append(thread)
        yield BLOCK
    if ordering:
        ordering.acquire(thread, sync)
    thread.log(Kind.WAIT_END, Sync.PTHREAD_BARRIER, barrier.id, barrier.count, site)
    return _SERIAL_THREAD if is_last else 0


class Once(Lock):
    def __init__(self, process: Process, address: int) -> None:
        mutexes.renew(self, process, address)
        self.done = False
        self.sync = process.ordering.new_sync() if process.ordering else None

    def claim(self, thread: Thread) -> Generator[Request, int, bool]:
        """Whether the thread is to initialise. It then calls `finish`."""
        if not self.done:
            mutexes.acquire(thread, self, Mutex.ONCE)
            yield PENDING
            if not self.done:
                return True
            mutexes.release(thread, self, Mutex.ONCE)
        if thread.ordering:
            thread.ordering.acquire(thread, self.sync)
        return False

    def finish(self, thread: Thread) -> None:
        self.done = True
        if thread.ordering:
            thread.ordering.release(thread, self.sync)
        mutexes.release(thread, self, Mutex.ONCE)


@serve("__inspector_claim_once", "pp")
def claim_once(thread: Thread, address: int, caller: int) -> Routine:
    """`pthread_once` is in startup.c, so that an exception can pass through it."""
    once, thread.return_address = object_at(thread, address, Once), caller
    is_first = yield from once.claim(thread)
    if is_first:
        pthread_of(thread).initialising.append((once, caller))
    return is_first


@serve("__inspector_finish_once", "p")
def finish_once(thread: Thread, address: int) -> None:
    _, thread.return_address = pthread_of(thread).initialising.pop()
    object_at(thread, address, Once).finish(thread)


serve("__inspector_give_up_once")(abort_once)


@serve("__cxa_guard_acquire", "p")
def acquire_guard(thread: Thread, guard: int) -> Routine:
    """The guard of a C++ local static. The guest tests its first byte, so the id goes in its second half."""
    return (yield from object_at(thread, guard + 4, Once).claim(thread))


@serve("__cxa_guard_release", "p")
def release_guard(thread: Thread, guard: int) -> None:
    thread.memory.view(guard, 1)[0] = 1
    object_at(thread, guard + 4, Once).finish(thread)


@serve("__cxa_guard_abort", "p")
def abort_guard(thread: Thread, guard: int) -> None:
    mutexes.release(thread, object_at(thread, guard + 4, Once), Mutex.ONCE)
