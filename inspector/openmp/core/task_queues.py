"""Which task a thread runs next, and which thread wakes for a new one.

As in libomp, each thread pushes and pops at one end of its own deque, and thieves take from the other.
"""

from inspector.compiled.functions import compiled
from inspector.openmp.core.state import Barrier, ExplicitTask, ImplicitTask, Task, Thread


@compiled
def enqueue(thread: Thread, task: ExplicitTask) -> None:
    region = task.region
    member = thread.member if thread.member.region is region else region.primary
    task.older, task.newer = member.newest, None
    if member.newest:
        member.newest.newer = task
    else:
        member.oldest = task
    member.newest = task
    member.queued += 1
    region.queued += 1
    if not wake_idle(region.plain) and region.suspended:
        ancestor = task.parent
        while ancestor.depth and not ancestor.is_suspended:
            ancestor = ancestor.parent
        wake_suspended(ancestor)


@compiled
def take(thread: Thread, ancestor: Task | None = None) -> ExplicitTask | None:
    """A thread that waits inside a task may only start that task's descendants."""
    own, region = thread.member, thread.member.region
    if not region.queued:
        return None
    if own.newest and _descends(own.newest, ancestor):
        return _unqueue(own, own.newest)
    victim = region.primary
    for _ in range(thread.process.random.below(region.size)):
        victim = victim.following
    for _ in range(region.size):
        task = victim.oldest
        while task:
            if _descends(task, ancestor):
                return _unqueue(victim, task)
            task = task.newer
        victim = victim.following
    return None


@compiled
def suspend(thread: Thread) -> None:
    """Until its task is woken."""
    thread.task.is_suspended = True
    thread.task.region.suspended += 1
    thread.block()


@compiled
def wake_suspended(waiter: Task) -> None:
    if waiter.is_suspended:
        waiter.is_suspended = False
        waiter.region.suspended -= 1
        waiter.thread.wake()


@compiled
def wake_idle(barrier: Barrier | None) -> bool:
    """Wakes a thread that waits at this barrier, or at one that follows it."""
    while barrier:
        helper = barrier.pop()
        if helper:
            helper.wake()
            return True
        barrier = barrier.following
    return False


@compiled
def _unqueue(member: ImplicitTask, task: ExplicitTask) -> ExplicitTask:
    if task.older:
        task.older.newer = task.newer
    else:
        member.oldest = task.newer
    if task.newer:
        task.newer.older = task.older
    else:
        member.newest = task.older
    member.queued -= 1
    member.region.queued -= 1
    return task


@compiled
def _descends(task: Task, ancestor: Task | None) -> bool:
    if not ancestor:
        return True
    while task.depth > ancestor.depth:
        task = task.parent
    return task is ancestor
