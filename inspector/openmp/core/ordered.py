"""The `ordered` regions of a loop, which run in the order of their iterations."""

from inspector.machine.guest import BLOCK, Routine
from inspector.openmp.core.loop_state import OrderedQueue
from inspector.openmp.core.mutexes import named_lock
from inspector.openmp.core.state import Process, Thread
from inspector.trace.events import Kind, Mutex, State


def new_queue(process: Process) -> OrderedQueue:
    lock = named_lock(process, "ordered")
    return OrderedQueue(lock.id, lock.order)


def enter(thread: Thread) -> Routine:
    member, site = thread.member, thread.site()
    if queue := _queue_of(thread):
        waits = queue.passed < member.chunk_first
        state = State.LOCK if waits else State.WORKING
        thread.log(Kind.MUTEX_ACQUIRE, Mutex.ORDERED, queue.mutex, 0, site, state)
        if waits:
            queue.waiters[member.chunk_first] = thread
            yield BLOCK
        thread.log(Kind.MUTEX_ACQUIRED, Mutex.ORDERED, queue.mutex, 0, site)
        if thread.ordering:
            thread.ordering.lock(thread, queue.mutex, Mutex.ORDERED)
    elif tool := thread.process.tool:
        tool.tell(thread, Kind.MUTEX_ACQUIRE, Mutex.ORDERED)
        tool.tell(thread, Kind.MUTEX_ACQUIRED, Mutex.ORDERED)
    return None


def leave(thread: Thread) -> None:
    if queue := _queue_of(thread):
        thread.log(Kind.MUTEX_RELEASED, Mutex.ORDERED, queue.mutex, 0, thread.site())
        if thread.ordering:
            thread.ordering.unlock(thread, queue.mutex, Mutex.ORDERED)
        thread.member.ordered_left -= 1
        if not thread.member.ordered_left:
            skip_rest(thread, queue)
    elif tool := thread.process.tool:
        tool.tell(thread, Kind.MUTEX_RELEASED, Mutex.ORDERED)


def skip_rest(thread: Thread, queue: OrderedQueue) -> None:
    """No further iteration of the thread's chunk has an `ordered` region to run."""
    member = thread.member
    member.ordered_left = 0
    queue.skipped[member.chunk_first] = member.chunk_end
    while queue.passed in queue.skipped:
        queue.passed = queue.skipped.pop(queue.passed)
    if waiter := queue.waiters.pop(queue.passed, None):
        waiter.wake()


def _queue_of(thread: Thread) -> OrderedQueue | None:
    """None for an orphaned `ordered` region that is called outside any ordered loop."""
    member = thread.member
    return member.loop.queue if member.loop and member.ordered_left else None
