"""The device routines, on a machine whose only device is the host."""

from collections.abc import Callable, Sequence
from errno import EINVAL
from functools import partial
from itertools import product

from inspector.machine.guest import PENDING, Routine
from inspector.openmp.api import allocators
from inspector.openmp.core import accesses, task_memory, tasks
from inspector.openmp.core.state import Thread, set_icvs
from inspector.openmp.gomp import tasks as gomp_tasks
from inspector.openmp.kmpc import tasks as kmpc_tasks
from inspector.openmp.settings import DEFAULT_ALLOCATOR, UNLIMITED
from inspector.openmp.table import EntryTable
from inspector.trace.events import TaskFlag

ENTRIES = EntryTable()
serve = ENTRIES.serve

ENTRIES.constant("omp_get_num_devices omp_get_device_num omp_get_initial_device")
ENTRIES.constant("omp_is_initial_device omp_target_is_present omp_target_is_accessible", 1)
ENTRIES.constant("omp_target_associate_ptr omp_target_disassociate_ptr", EINVAL)
serve("omp_get_default_device")(lambda thread: thread.task.icvs.default_device)
serve("omp_set_default_device", "i")(lambda thread, device: set_icvs(thread, default_device=device))
serve("omp_get_mapped_ptr", "p")(lambda thread, address: address)
serve("omp_target_alloc", "p")(lambda thread, size: allocators.allocate(thread, 1, size, DEFAULT_ALLOCATOR))
serve("omp_target_free", "p")(allocators.free_as_write)


@serve("omp_target_memcpy", "ppppp")
def copy(
    thread: Thread, target: int, source: int, size: int, target_offset: int, source_offset: int
) -> Routine:
    return _copy_rows([(target + target_offset, source + source_offset)], size, thread)


@serve("omp_target_memcpy_async", "pppppiiip")
def copy_later(thread: Thread, target: int, source: int, size: int, *rest: int) -> Routine:
    target_offset, source_offset, _, _, *dependences = rest
    rows = [(target + target_offset, source + source_offset)]
    return _as_task(thread, partial(_copy_rows, rows, size), *dependences)


@serve("omp_target_memcpy_rect", "pppippppp")
@serve("omp_target_memcpy_rect_async", "pppipppppiiip")
def copy_block(thread: Thread, target: int, source: int, element: int, rank: int, *rest: int) -> Routine:
    if not (target or source):
        return UNLIMITED  # asks for the highest rank that is served
    if not (target and source) or rank < 1:
        return EINVAL
    arrays, dependences = rest[:5], rest[7:]
    volume, target_corner, source_corner, target_shape, source_shape = (
        thread.process.read_words(array, rank) for array in arrays
    )
    yield from accesses.record(thread, *(accesses.read(array, 8 * rank) for array in arrays))
    rows = [
        (
            target + element * _index(row, target_corner, target_shape),
            source + element * _index(row, source_corner, source_shape),
        )
        for row in product(*map(range, volume[:-1]), [0])
    ]
    work = partial(_copy_rows, rows, element * volume[-1])
    return (yield from _as_task(thread, work, *dependences) if dependences else work(thread))


@serve("omp_target_memset", "pip")
@serve("omp_target_memset_async", "pipiip")
def fill(thread: Thread, target: int, value: int, size: int, *device_and_dependences: int) -> Routine:
    def work(runner: Thread) -> Routine:
        runner.memory.array(target, "u1", size).fill(value & 0xFF)
        yield from accesses.record(runner, accesses.write(target, size))
        return None

    dependences = device_and_dependences[1:]
    yield from _as_task(thread, work, *dependences) if dependences else work(thread)
    return target


def _copy_rows(rows: Sequence[tuple[int, int]], size: int, thread: Thread) -> Routine:
    for target, source in rows:
        thread.memory.copy(target, source, size)
        yield from accesses.record(thread, accesses.read(source, size), accesses.write(target, size))
    return None


def _as_task(thread: Thread, work: Callable[[Thread], Routine], count: int, objects: int) -> Routine:
    """A deferred target task, whose dependences are in an array of `omp_depend_t`."""
    caller = thread.return_address

    def body(runner: Thread) -> Routine:
        runner.return_address = caller
        return work(runner)

    task = task_memory.allocate(thread, 0, TaskFlag.TARGET)
    task.body, task.has_body = body, True
    tasks.submit_dependent(thread, task, _read_depends(thread, count, objects) if count > 0 else ())
    yield PENDING
    return None


def _read_depends(thread: Thread, count: int, objects: int) -> tasks.Depends:
    """Only Clang's objects point into memory that the runtime's allocator gave out."""
    blocks = thread.process.part(allocators.Heap).blocks
    is_clangs = thread.memory.word(objects) - kmpc_tasks.DEPENDENCE_BYTES in blocks
    read = kmpc_tasks.read_dependence_objects if is_clangs else gomp_tasks.read_dependence_objects
    return read(thread, count, objects)


def _index(position: Sequence[int], corner: Sequence[int], shape: Sequence[int]) -> int:
    index = 0
    for step, start, length in zip(position, corner, shape, strict=True):
        index = index * length + start + step
    return index
