"""The device routines, on a machine whose only device is the host."""

from collections.abc import Sequence
from itertools import product

from inspector.openmp.api import allocators
from inspector.openmp.api.queries import set_icvs
from inspector.openmp.core.state import Thread
from inspector.openmp.settings import DEFAULT_ALLOCATOR, UNLIMITED
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_EINVAL = 22

ENTRIES.constant("omp_get_num_devices omp_get_device_num omp_get_initial_device")
ENTRIES.constant("omp_is_initial_device omp_target_is_present omp_target_is_accessible", 1)
ENTRIES.constant("omp_target_associate_ptr omp_target_disassociate_ptr", _EINVAL)
serve("omp_get_default_device")(lambda thread: thread.task.icvs.default_device)
serve("omp_set_default_device", "i")(lambda thread, device: set_icvs(thread, default_device=device))
serve("omp_get_mapped_ptr", "p")(lambda thread, address: address)
serve("omp_target_alloc", "p")(lambda thread, size: allocators.allocate(thread, 1, size, DEFAULT_ALLOCATOR))
serve("omp_target_free", "p")(allocators.free)


@serve("omp_target_memcpy", "ppppp")
def copy(thread: Thread, target: int, source: int, size: int, target_offset: int, source_offset: int) -> None:
    thread.memory.copy(target + target_offset, source + source_offset, size)


@serve("omp_target_memcpy_rect", "pppippppp")
def copy_block(thread: Thread, target: int, source: int, element: int, rank: int, *arrays: int) -> int:
    if not (target or source):
        return UNLIMITED  # asks for the highest rank that is served
    volume, target_corner, source_corner, target_shape, source_shape = (
        thread.process.read_words(array, rank) for array in arrays
    )
    for row in product(*map(range, volume[:-1]), [0]):
        offsets = (
            element * _index(row, target_corner, target_shape),
            element * _index(row, source_corner, source_shape),
        )
        copy(thread, target, source, element * volume[-1], *offsets)
    return 0


def _index(position: Sequence[int], corner: Sequence[int], shape: Sequence[int]) -> int:
    index = 0
    for step, start, length in zip(position, corner, shape, strict=True):
        index = index * length + start + step
    return index
