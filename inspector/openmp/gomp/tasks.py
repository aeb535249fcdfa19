"""GCC's entries for tasks, and for `target` regions, which run on the host."""

from collections.abc import Generator
from functools import partial

from inspector.compiled.functions import compiled, interpreted
from inspector.machine.guest import PENDING, Call, Routine
from inspector.openmp.core import regions, task_memory, taskgroups, taskloops, tasks
from inspector.openmp.core.iterations import IterationSpace
from inspector.openmp.core.polling import back_off
from inspector.openmp.core.state import ExplicitTask, Thread
from inspector.openmp.gomp import reductions
from inspector.openmp.settings import UNLIMITED
from inspector.openmp.table import EntryTable
from inspector.trace.events import Dependence, TaskFlag

ENTRIES = EntryTable()
serve = ENTRIES.serve

_UNTIED, _FINAL, _DEPEND = 0x1, 0x2, 0x8
_UP, _GRAINSIZE, _IF, _NO_GROUP, _REDUCTION, _DETACH, _STRICT = (1 << bit for bit in range(8, 15))
_DEPENDENCE_OBJECT_TYPES = {1: Dependence.IN, 4: Dependence.MUTEXINOUTSET, 5: Dependence.INOUTSET}
_TARGET_NOWAIT = 0x1
_MAP_FIRSTPRIVATE = 12
_VALUE_FOLLOWS, _THREAD_LIMIT = 0x80, 0x200

serve("GOMP_taskwait")(tasks.taskwait)
serve("GOMP_taskyield")(back_off)  # neither real runtime switches tasks here
serve("GOMP_taskgroup_start")(taskgroups.begin)
serve("GOMP_taskgroup_end")(taskgroups.end)
ENTRIES.constant("GOMP_target_data GOMP_target_data_ext GOMP_target_end_data GOMP_target_update")
ENTRIES.constant("GOMP_offload_register_ver GOMP_offload_unregister_ver")


@serve("GOMP_taskwait_depend", "p")
def taskwait_depend(thread: Thread, depend: int) -> Routine:
    return tasks.await_dependences(thread, _read_depends(thread, depend))


@serve("GOMP_taskwait_depend_nowait", "p")
def empty_task(thread: Thread, depend: int) -> None:
    tasks.submit_empty(thread, _read_depends(thread, depend))


@serve("GOMP_task", "ppplluupip")
@compiled
def create(
    thread: Thread, function: int, data: int, copy: int, size: int, alignment: int, deferred: int, flags: int,
    depend: int, priority: int, event: int,
) -> None:  # fmt: skip
    task = _new_task(thread, function, size, alignment, flags)
    if copy or flags & (_DEPEND | _DETACH):
        _begin_with_clauses(thread, task, data, copy, size, deferred, flags, depend, event)
        return
    thread.memory.copy(task.arguments[0], data, size)
    if deferred & 0xFF:
        tasks.submit(thread, task)
    else:
        tasks.run_undeferred(thread, task)


@interpreted
def _begin_with_clauses(
    thread: Thread,
    task: ExplicitTask,
    data: int,
    copy: int,
    size: int,
    deferred: int,
    flags: int,
    depend: int,
    event: int,
) -> None:
    def routine() -> Routine:
        yield from _copy_arguments(thread, task.arguments[0], data, copy, size)
        return (yield from start(thread, task, bool(deferred & 0xFF), depend if flags & _DEPEND else 0))

    if flags & _DETACH:
        handle = tasks.detach(thread, task)
        for place in filter(None, (event, data)):  # the task's own copy of the event leads its data
            thread.memory.write(place, handle)
    thread.begin(routine())


def taskloop(
    unsigned: bool, thread: Thread, function: int, data: int, copy: int, size: int, alignment: int, *rest: int
) -> Routine:
    """A task's data starts with its bounds, and then points to the loop's reductions."""
    flags, amount, _, *bounds = rest
    memory = thread.memory
    space = IterationSpace.unsigned(bool(flags & _UP), *bounds) if unsigned else IterationSpace.until(*bounds)

    def make_task(first: int, end: int) -> Generator[Call, int, ExplicitTask]:
        task = _new_task(thread, function, size, alignment, flags)
        yield from _copy_arguments(thread, arguments := task.arguments[0], data, copy, size)
        limit = bounds[1] if end == space.trips else space.value(end)
        memory.store(memory.layout("QQ"), arguments, space.value(first) % 2**64, limit % 2**64)
        return task

    if not flags & _NO_GROUP:
        taskgroups.begin(thread)
        if flags & _REDUCTION:
            reductions.register(thread, memory.word(data + 16))
    grain, count = (amount, 0) if flags & _GRAINSIZE else (0, amount)
    yield from taskloops.run(thread, space, grain, count, bool(flags & _STRICT), bool(flags & _IF), make_task)
    if not flags & _NO_GROUP:
        yield from taskgroups.end(thread)
    return None


serve("GOMP_taskloop", "pppllupilll")(partial(taskloop, False))
serve("GOMP_taskloop_ull", "pppllupippl")(partial(taskloop, True))


@serve("GOMP_target", "ipppp")
def old_target(thread: Thread, device: int, function: int, table: int, count: int, addresses: int) -> Routine:
    return regions.on_host_device(Call(function, (addresses,)), thread.return_address, 0, thread)


@serve("GOMP_target_ext", "ipppppupp")
def target(thread: Thread, device: int, function: int, count: int, *rest: int) -> Routine:
    """The region gets its own list of the variables' addresses, and copies of the firstprivate ones."""
    addresses, sizes, kinds, flags, depend, clauses = rest
    process, memory = thread.process, thread.memory
    lengths = process.read_words(sizes, count)
    private = {
        index: 1 << (kind >> 8)
        for index, kind in enumerate(memory.array(kinds, "u2", count).tolist())
        if kind & 0xFF == _MAP_FIRSTPRIVATE and memory.word(addresses + 8 * index)
    }
    size = 8 * count + sum(lengths[index] + private[index] for index in private)
    task = task_memory.allocate(thread, size, TaskFlag.TARGET)
    block = task.block
    memory.copy(block, addresses, 8 * count)
    place = block + 8 * count
    for index, alignment in private.items():
        place += -place % alignment
        memory.copy(place, memory.word(block + 8 * index), lengths[index])
        memory.write(block + 8 * index, place)
        place += lengths[index]
    limit = thread_limit(thread, clauses)
    task.body = partial(regions.on_host_device, Call(function, (block,)), thread.return_address, limit)
    task.has_body = True
    return start(thread, task, bool(flags & _TARGET_NOWAIT), depend)


@serve("GOMP_target_update_ext GOMP_target_enter_exit_data", "ippppup")
def move_data(thread: Thread, *arguments: int) -> Routine | None:
    """The host's data never moves, but the directive still takes its place among dependent tasks."""
    flags, depend = arguments[-2:]
    if depend and flags & _TARGET_NOWAIT:
        empty_task(thread, depend)
    elif depend:
        return taskwait_depend(thread, depend)
    return None


@compiled
def _new_task(thread: Thread, function: int, size: int, alignment: int, flags: int) -> ExplicitTask:
    """Its first argument is the address of its own data."""
    kind = (TaskFlag.UNTIED if flags & _UNTIED else 0) | (TaskFlag.FINAL if flags & _FINAL else 0)
    task = task_memory.allocate(thread, size + alignment, kind, function)
    task.arguments[0] = task.block + -task.block % max(alignment, 1)
    return task


def _copy_arguments(
    thread: Thread, arguments: int, data: int, copy: int, size: int
) -> Generator[Call, int, None]:
    if copy:
        caller = thread.return_address
        yield Call(copy, (arguments, data))
        thread.return_address = caller
    else:
        thread.memory.copy(arguments, data, size)


def start(thread: Thread, task: ExplicitTask, deferred: bool, depend: int) -> Routine:
    depends = _read_depends(thread, depend) if depend else ()
    if deferred:
        tasks.submit_dependent(thread, task, depends)
    else:
        if depends:
            yield from tasks.await_dependences(thread, depends)
        tasks.run_undeferred(thread, task)
    yield PENDING
    return None


def thread_limit(thread: Thread, clauses: int) -> int:
    """From a list of words that ends in 0. A clause's value is in its word's upper bits, or the next word."""
    while clauses and (clause := thread.memory.word(clauses)):
        clauses += 8
        value = clause >> 16
        if clause & _VALUE_FOLLOWS:
            value, clauses = thread.memory.word(clauses), clauses + 8
        if clause & 0xFFFF & ~_VALUE_FOLLOWS == _THREAD_LIMIT:
            return min(value, UNLIMITED)
    return 0


def read_dependence_objects(thread: Thread, count: int, objects: int) -> tasks.Depends:
    """Each is an address and a type."""
    pairs = thread.memory.layout("QQ").iter_unpack(thread.memory.view(objects, 16 * count))
    return [(address, _DEPENDENCE_OBJECT_TYPES.get(kind, Dependence.INOUT)) for address, kind in pairs]


def _read_depends(thread: Thread, depend: int) -> list[tuple[int, int]]:
    """Counts lead the addresses, which are sorted by type. A first word of 0 marks the newer, longer form."""
    read = thread.process.read_words
    total, writes = read(depend, 2)
    if not (total or writes):  # an iterator gave no addresses, and the list ends here
        return []
    if total:
        mutexes, reads, addresses = 0, total - writes, read(depend + 16, total)
    else:
        total, writes, mutexes, reads = read(depend + 8, 4)
        addresses = read(depend + 40, total)
    types = [Dependence.INOUT] * writes + [Dependence.MUTEXINOUTSET] * mutexes + [Dependence.IN] * reads
    depends: list[tuple[int, int]] = list(zip(addresses, types, strict=False))
    for handle in addresses[len(types) :]:
        depends += read_dependence_objects(thread, 1, handle)
    return [(address, kind if address else Dependence.INOUT_ALL_MEMORY) for address, kind in depends]
