"""Clang's entries for tasks.

The guest's `kmp_task_t` starts with a pointer to the shared variables, the entry, a part number and the
destructor. The task's private variables follow, and we put the shared ones after those.
"""

from collections.abc import Generator, Sequence

from inspector.machine.guest import Call, Routine
from inspector.machine.memory import GuestFault
from inspector.openmp.core import taskgroups, taskloops, tasks
from inspector.openmp.core.loops import Span
from inspector.openmp.core.misuse import unmatched
from inspector.openmp.core.state import Thread
from inspector.openmp.core.tasks import ExplicitTask
from inspector.openmp.table import EntryTable
from inspector.trace.events import Dependence, State, TaskFlag

ENTRIES = EntryTable()
serve = ENTRIES.serve

_HAS_DESTRUCTOR = 0x8
# By the two lowest flags, which say tied and final.
_TASK_FLAGS = [TaskFlag.UNTIED.value, 0, (TaskFlag.UNTIED | TaskFlag.FINAL).value, TaskFlag.FINAL.value]
_DESTRUCTOR_AT = 24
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


class ClangTask(ExplicitTask):
    __slots__ = ("has_destructor", "shareds_at", "size")

    has_destructor: bool
    shareds_at: int  # an offset into the block
    size: int


@serve("__kmpc_omp_task_alloc", "piuppp")
def allocate(thread: Thread, ident: int, gtid: int, bits: int, size: int, shareds: int, entry: int) -> int:
    shareds_at = size + 7 & -8
    task = _new_task(thread, entry, _TASK_FLAGS[bits & 3], shareds_at, shareds_at + shareds)
    task.has_destructor = bits & _HAS_DESTRUCTOR != 0
    process = thread.process
    process.memory.store(process.words.pair, task.block, task.block + shareds_at if shareds else 0, entry)
    return task.block


@serve("__kmpc_omp_target_task_alloc", "piuppp")
def allocate_target(thread: Thread, *arguments: int) -> int:
    block = allocate(thread, *arguments)
    thread.process.tasks[block].flags |= TaskFlag.TARGET.value
    return block


@serve("__kmpc_omp_task", "pip")
def submit(thread: Thread, ident: int, gtid: int, block: int) -> Routine | None:
    task = _written(thread, block)
    if task is thread.task:  # an untied task queues itself to go on
        task.resumes = True
        return None
    return tasks.submit(thread, task)


@serve("__kmpc_omp_task_with_deps", "pipipip")
def submit_dependent(thread: Thread, ident: int, gtid: int, block: int, *lists: int) -> Routine | None:
    return tasks.submit(thread, _written(thread, block), _read_needs(thread, lists))


@serve("__kmpc_omp_wait_deps __kmpc_omp_taskwait_deps_51", "piipip")
def await_dependences(thread: Thread, ident: int, gtid: int, *lists: int) -> Routine | None:
    needs = _read_needs(thread, lists)
    return tasks.await_dependences(thread, needs) if needs else None


@serve("__kmpc_omp_task_begin_if0", "pip")
def begin_undeferred(thread: Thread, ident: int, gtid: int, block: int) -> None:
    task = _written(thread, block)
    tasks.announce(thread, task, undeferred=True)
    tasks.enter(thread, task)


@serve("__kmpc_omp_task_complete_if0", "pip")
def end_undeferred(thread: Thread, ident: int, gtid: int, block: int) -> Routine:
    task = _written(thread, block)
    if task is not thread.task:
        unmatched("undeferred task")
    yield from tasks.wind_up(task)
    tasks.leave(thread, task, task.parent, State.WORKING)
    return None


@serve("__kmpc_task_allow_completion_event", "pip")
def allow_completion_event(thread: Thread, ident: int, gtid: int, block: int) -> int:
    return tasks.detach(thread, _written(thread, block))


@serve("__kmpc_taskgroup")
def taskgroup(thread: Thread) -> None:
    taskgroups.begin(thread)


serve("__kmpc_end_taskgroup")(taskgroups.end)


@serve("__kmpc_taskloop", "pipippliipp")
def taskloop(thread: Thread, *arguments: int) -> Routine:
    return strict_taskloop(thread, *arguments[:-1], 0, arguments[-1])


@serve("__kmpc_taskloop_5", "pipippliipip")
def strict_taskloop(thread: Thread, *arguments: int) -> Routine:
    """The guest's task is only a pattern. It holds the bounds, which each copy gets its own of."""
    _, _, block, deferred, lower, upper, step, no_group, split_by, amount, strict, duplicate = arguments
    process, caller = thread.process, thread.return_address
    pattern = _written(thread, block)
    first, last = (process.memory.load(process.words.int64, bound)[0] for bound in (lower, upper))
    span = Span.through(first, last, step)

    def make_task(first: int, end: int) -> Generator[Call, int, ExplicitTask]:
        task = _new_task(
            thread, process.memory.word(block + 8), pattern.flags, pattern.shareds_at, pattern.size
        )
        task.has_destructor = pattern.has_destructor
        process.copy(task.block, block, pattern.size)
        process.memory.set_word(task.block, task.block + task.shareds_at)
        for bound, iteration in ((lower, first), (upper, end - 1)):
            process.memory.set_word(bound - block + task.block, span.value(iteration) % 2**64)
        if duplicate:
            yield Call(duplicate, (task.block, block, end == span.trips))
            thread.return_address = caller
        return _written(thread, task.block)

    if not no_group:
        taskgroups.begin(thread)
    grain, count = amount * (split_by == _GRAINSIZE), amount * (split_by == _NUM_TASKS)
    yield from taskloops.run(thread, span, grain, count, bool(strict), bool(deferred), make_task)
    if pattern.destructor:
        yield pattern.destructor
    tasks.discard(thread, pattern)
    if not no_group:
        thread.return_address = caller
        yield from taskgroups.end(thread)
    return None


def _new_task(thread: Thread, entry: int, flags: int, shareds_at: int, size: int) -> ClangTask:
    process = thread.process
    block = process.allocate(size)
    task = process.tasks[block] = ClangTask(thread, Call(entry, (thread.id, block)), block, flags)
    task.shareds_at, task.size = shareds_at, size
    return task


def _written(thread: Thread, block: int) -> ClangTask:
    """The task, with the destructor that the guest has written into its block."""
    task = thread.process.tasks.get(block)
    if not isinstance(task, ClangTask):
        raise GuestFault(block)
    if task.has_destructor:
        task.destructor = Call(thread.process.memory.word(block + _DESTRUCTOR_AT), (thread.id, block))
    return task


def _read_needs(thread: Thread, lists: Sequence[int]) -> list[tuple[int, int]]:
    """`lists` are a count and an array of `kmp_depend_info`, twice. The only other flag is all memory."""
    memory = thread.process.memory
    layout = memory.layout("Q8xB7x")
    return [
        (address, _DEPENDENCE_TYPES.get(flags, Dependence.OUT_ALL_MEMORY))
        for count, array in (lists[:2], lists[2:])
        for address, flags in layout.iter_unpack(memory.view(array, count * layout.size))
    ]
