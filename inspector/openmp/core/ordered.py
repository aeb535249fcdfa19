"""The `ordered` regions of a loop, which run in the order of their iterations."""

from inspector.machine.guest import BLOCK, Routine
from inspector.openmp.core.loop_state import Turns
from inspector.openmp.core.mutexes import named_lock
from inspector.openmp.core.state import Process, Thread
from inspector.trace.events import Kind, Mutex, State


def new_turns(process: Process) -> Turns:
    lock = named_lock(process, "ordered")
    return Turns(lock.id, lock.order)


def enter(thread: Thread) -> Routine:
    member, site = thread.member, thread.site()
    if turns := _turns(thread):
        waits = turns.passed < member.chunk_first
        state = State.LOCK if waits else State.WORKING
        thread.log(Kind.MUTEX_ACQUIRE, Mutex.ORDERED, turns.mutex, 0, site, state)
        if waits:
            turns.waiters[member.chunk_first] = thread
            yield BLOCK
        thread.log(Kind.MUTEX_ACQUIRED, Mutex.ORDERED, turns.mutex, 0, site)
        if thread.ordering:
            thread.ordering.lock(thread, turns.mutex, Mutex.ORDERED)
    return None


def leave(thread: Thread) -> None:
    if turns := _turns(thread):
        thread.log(Kind.MUTEX_RELEASED, Mutex.ORDERED, turns.mutex, 0, thread.site())
        if thread.ordering:
            thread.ordering.unlock(thread, turns.mutex, Mutex.ORDERED)
        thread.member.ordered_left -= 1
        if not thread.member.ordered_left:
            skip_rest(thread, turns)


def skip_rest(thread: Thread, turns: Turns) -> None:
    """No further iteration of the thread's chunk has an `ordered` region to run."""
    member = thread.member
    member.ordered_left = 0
    turns.skipped[member.chunk_first] = member.chunk_end
    while turns.passed in turns.skipped:
        turns.passed = turns.skipped.pop(turns.passed)
    if waiter := turns.waiters.pop(turns.passed, None):
        waiter.wake()


def _turns(thread: Thread) -> Turns | None:
    """None for an orphaned `ordered` region that is called outside any ordered loop."""
    member = thread.member
    return member.loop.turns if member.loop and member.ordered_left else None
