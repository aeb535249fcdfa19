"""Where explicit tasks come from and go to. A spare one keeps its guest memory, unless that is large."""

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import WORD, rows_at, struct_at
from inspector.machine.memory import GuestError
from inspector.openmp.core.state import ExplicitTask, Process, Task, Thread

_USUAL_CAPACITY = 256
_MOST_KEPT = 1 << 16


@compiled
def allocate(thread: Thread, size: int, flags: int, function: int = 0) -> ExplicitTask:
    """With `size` zeroed bytes in its block. `flags` are `TaskFlag`s."""
    process = thread.process
    task = process.spare_tasks or _new_task(process)
    process.spare_tasks = task.newer
    if not 0 <= size <= task.capacity:
        _resize(process, task, size)
    else:
        block = rows_at(WORD, thread.memory.place_of(task.block, size))
        for index in range(size + 7 >> 3):
            block[index] = 0
    if thread.ordering:
        thread.ordering.forget(task.block, size)
    task.size, task.flags, task.function = size or 1, flags, function
    task.id = task.children = task.depth = task.destructor = task.chunk_trips = 0
    task.resumes = task.has_body = task.has_node = task.has_destructor = False
    task.holds = task.references = 1
    thread.newest_task = task
    return task


@compiled
def task_at(thread: Thread, block: int) -> ExplicitTask:
    """Nearly always the one that the thread has just allocated, or the one that it runs."""
    task = thread.newest_task
    if thread.task.depth and not (task and task.block == block):
        task = as_explicit(thread.task)
    return task if task and task.block == block and task.size else _look_up(thread.process, block)


@compiled
def as_explicit(task: Task) -> ExplicitTask:
    """For one that has a `depth`."""
    return struct_at(task.address)


@compiled
def discard(thread: Thread, task: ExplicitTask) -> None:
    """A task becomes spare only after its descendants, which look up the line of their ancestors."""
    process = thread.process
    task.size = 0
    if task.capacity > _MOST_KEPT:
        _resize(process, task, 0)
    while task.references == 1:
        task.newer, process.spare_tasks = process.spare_tasks, task
        if task.depth <= 1:
            return
        task = as_explicit(task.parent)
    task.references -= 1


@interpreted
def _new_task(process: Process) -> ExplicitTask:
    task = ExplicitTask()
    if process.ordering:
        task.fiber = process.ordering.new_fiber()
    _resize(process, task, 0)
    return task


@interpreted
def _resize(process: Process, task: ExplicitTask, size: int) -> None:
    capacity = max(size % 2**64 + 7 & -8, _USUAL_CAPACITY)
    block = process.memory.allocate(capacity)
    if process.tasks.pop(task.block, None):
        process.memory.free(task.block)
    task.block, task.capacity, process.tasks[block] = block, capacity, task


@interpreted
def _look_up(process: Process, block: int) -> ExplicitTask:
    task = process.tasks.get(block)
    if not (task and task.size):
        raise GuestError(block)
    return task
