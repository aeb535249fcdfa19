"""Clang's entries for tasks.

The guest's `kmp_task_t` starts with a pointer to the shared variables, the entry, a part number and the
destructor. The task's private variables follow, and we put the shared ones after those.
"""

from collections.abc import Generator, Sequence

from inspector.compiled.functions import compiled
from inspector.machine.guest import Call, Routine
from inspector.openmp.core import task_memory, taskgroups, taskloops, tasks
from inspector.openmp.core.iterations import IterationSpace
from inspector.openmp.core.misuse import Construct, unmatched
from inspector.openmp.core.state import ExplicitTask, Thread
from inspector.openmp.table import EntryTable
from inspector.trace.events import Dependence, TaskFlag

ENTRIES = EntryTable()
serve = ENTRIES.serve

_TIED, _FINAL, _HAS_DESTRUCTOR = 0x1, 0x2, 0x8
_DESTRUCTOR_AT = 24
DEPENDENCE_BYTES = 24
_ALL_MEMORY, _ALL_ADDRESSES = Dependence.OUT_ALL_MEMORY, 2**64 - 1  # a flag or that address may ask for it
_DEPENDENCE_TYPES = {
    0x1: Dependence.IN,
    0x2: Dependence.OUT,
    0x3: Dependence.INOUT,
    0x4: Dependence.MUTEXINOUTSET,
    0x8: Dependence.INOUTSET,
}
_GRAINSIZE, _NUM_TASKS = 1, 2

ENTRIES.constant("__kmpc_omp_reg_task_with_affinity")
serve("__kmpc_omp_taskwait")(tasks.taskwait)
serve("__kmpc_omp_taskyield")(tasks.taskyield)
serve("__kmpc_taskgroup")(taskgroups.begin)
serve("__kmpc_end_taskgroup")(taskgroups.end)


@serve("__kmpc_omp_task_alloc", "piuppp")
@compiled
def allocate(thread: Thread, ident: int, gtid: int, bits: int, size: int, shareds: int, entry: int) -> int:
    shareds_at = size + 7 & -8
    flags = (0 if bits & _TIED else TaskFlag.UNTIED) | (TaskFlag.FINAL if bits & _FINAL else 0)
    task = _new_task(thread, entry, flags, shareds_at, shareds_at + shareds)
    task.has_destructor = bits & _HAS_DESTRUCTOR != 0
    thread.memory.write(task.block, task.block + shareds_at if shareds else 0)
    thread.memory.write(task.block + 8, entry)
    return task.block


@serve("__kmpc_omp_target_task_alloc", "piuppp")
def allocate_target(thread: Thread, *arguments: int) -> int:
    block = allocate(thread, *arguments)
    thread.process.tasks[block].flags |= TaskFlag.TARGET
    return block


@serve("__kmpc_omp_task", "pip")
@compiled
def submit(thread: Thread, ident: int, gtid: int, block: int) -> None:
    task = _task_at(thread, block)
    if task is thread.task:  # an untied task queues itself to go on
        task.resumes = True
    else:
        tasks.submit(thread, task)


@serve("__kmpc_omp_task_with_deps", "pipipip")
def submit_dependent(thread: Thread, ident: int, gtid: int, block: int, *lists: int) -> None:
    tasks.submit_dependent(thread, _task_at(thread, block), _read_depends(thread, lists))


@serve("__kmpc_omp_wait_deps", "piipip")
@serve("__kmpc_omp_taskwait_deps_51", "piipipi")
def await_dependences(thread: Thread, ident: int, gtid: int, *lists_and_nowait: int) -> Routine | None:
    depends = _read_depends(thread, lists_and_nowait[:4])
    if any(lists_and_nowait[4:]):
        tasks.submit_empty(thread, depends)
    elif depends:
        return tasks.await_dependences(thread, depends)
    return None


@serve("__kmpc_omp_task_begin_if0", "pip")
@compiled
def begin_undeferred(thread: Thread, ident: int, gtid: int, block: int) -> None:
    task = _task_at(thread, block)
    tasks.create(thread, task, True)
    tasks.enter(thread, task)


@serve("__kmpc_omp_task_complete_if0", "pip")
@compiled
def end_undeferred(thread: Thread, ident: int, gtid: int, block: int) -> None:
    if _task_at(thread, block) is not thread.task:
        unmatched(Construct.UNDEFERRED_TASK)
    tasks.finish(thread)


@serve("__kmpc_task_allow_completion_event", "pip")
def allow_completion_event(thread: Thread, ident: int, gtid: int, block: int) -> int:
    return tasks.detach(thread, _task_at(thread, block))


@serve("__kmpc_taskloop", "pipippliipp")
def taskloop(thread: Thread, *arguments: int) -> Routine:
    return strict_taskloop(thread, *arguments[:-1], 0, arguments[-1])


@serve("__kmpc_taskloop_5", "pipippliipip")
def strict_taskloop(thread: Thread, *arguments: int) -> Routine:
    """The guest's task is only a pattern. It holds the bounds, which each copy gets its own of."""
    _, _, block, deferred, lower, upper, step, no_group, split_by, amount, strict, duplicate = arguments
    process, caller = thread.process, thread.return_address
    pattern = _task_at(thread, block)
    space = IterationSpace.through(process.memory.read(lower), process.memory.read(upper), step)

    def make_task(first: int, end: int) -> Generator[Call, int, ExplicitTask]:
        task = _new_task(
            thread, process.memory.word(block + 8), pattern.flags, pattern.shareds_at, pattern.size
        )
        task.has_destructor = pattern.has_destructor
        process.memory.copy(task.block, block, pattern.size)
        process.memory.write(task.block, task.block + task.shareds_at)
        for bound, iteration in ((lower, first), (upper, end - 1)):
            process.memory.write(bound - block + task.block, space.value(iteration) % 2**64)
        if duplicate:
            yield Call(duplicate, (task.block, block, end == space.trips))
            thread.return_address = caller
        return _task_at(thread, task.block)

    if not no_group:
        taskgroups.begin(thread)
    grain, count = amount * (split_by == _GRAINSIZE), amount * (split_by == _NUM_TASKS)
    yield from taskloops.run(thread, space, grain, count, bool(strict), bool(deferred), make_task)
    if pattern.destructor:
        yield Call(pattern.destructor, pattern.arguments[:])
    task_memory.discard(thread, pattern)
    if not no_group:
        thread.return_address = caller
        yield from taskgroups.end(thread)
    return None


@compiled
def _new_task(thread: Thread, entry: int, flags: int, shareds_at: int, size: int) -> ExplicitTask:
    task = task_memory.allocate(thread, size, flags, entry)
    task.arguments[0], task.arguments[1], task.shareds_at = thread.id, task.block, shareds_at
    return task


@compiled
def _task_at(thread: Thread, block: int) -> ExplicitTask:
    """The task, with the destructor that the guest has written into its block."""
    task = task_memory.task_at(thread, block)
    if task.has_destructor:
        task.destructor = thread.memory.read(block + _DESTRUCTOR_AT)
    return task


def read_dependence_objects(thread: Thread, count: int, objects: int) -> tasks.Depends:
    """Each points to an array of `kmp_depend_info`, with its length in the element before the first."""
    return [
        clause
        for array in thread.process.read_words(objects, count)
        for clause in _read_depends(thread, (thread.memory.word(array - DEPENDENCE_BYTES), array, 0, 0))
    ]


def _read_depends(thread: Thread, lists: Sequence[int]) -> list[tuple[int, int]]:
    """`lists` are a count and an array of `kmp_depend_info`, twice. The only other flag is all memory."""
    memory = thread.memory
    layout = memory.layout("Q8xB7x")
    return [
        (address, _ALL_MEMORY if address == _ALL_ADDRESSES else _DEPENDENCE_TYPES.get(flags, _ALL_MEMORY))
        for count, array in (lists[:2], lists[2:])
        for address, flags in layout.iter_unpack(memory.view(array, count * layout.size))
    ]
