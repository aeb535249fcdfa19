"""OpenMP's memory allocators. Every memory space is ordinary memory."""

import itertools
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

from inspector.machine.guest import Call, Routine
from inspector.openmp.core import accesses
from inspector.openmp.core.state import Process, Thread, set_icvs
from inspector.openmp.settings import DEFAULT_ALLOCATOR
from inspector.openmp.table import EntryTable

ENTRIES = EntryTable()
serve = ENTRIES.serve

_ALIGNMENT, _POOL_SIZE, _FALLBACK, _FALLBACK_ALLOCATOR = 2, 4, 5, 6  # traits
_TO_DEFAULT, _TO_NULL, _TO_ABORT, _TO_ALLOCATOR = range(11, 15)
_TRAIT_DEFAULT = 2**64 - 1
_FIRST_HANDLE = 1024  # above the predefined allocators
_NATURAL_ALIGNMENT = 64
_LARGEST = 1 << 36


@dataclass
class Allocator:
    alignment: int = 1
    room: int = _LARGEST  # what is left of its pool
    fallback: int = _TO_NULL
    fallback_allocator: int = DEFAULT_ALLOCATOR


class Block(NamedTuple):
    start: int
    size: int
    allocator: Allocator


class Heap:
    def __init__(self, process: Process) -> None:
        self.predefined = Allocator()
        self.allocators: dict[int, Allocator] = {}
        self.handles = itertools.count(_FIRST_HANDLE)
        self.blocks: dict[int, Block] = {}  # by the address that the guest got


serve("omp_get_default_allocator")(lambda thread: thread.task.icvs.allocator)


@serve("omp_set_default_allocator", "l")
def set_default_allocator(thread: Thread, handle: int) -> None:
    set_icvs(thread, allocator=handle or DEFAULT_ALLOCATOR)


@serve("omp_init_allocator", "lip")
def init_allocator(thread: Thread, space: int, count: int, array: int) -> Routine | int:
    memory, heap = thread.memory, thread.process.part(Heap)
    rows = memory.layout("i4xQ").iter_unpack(memory.view(array, 16 * count))
    traits = {key: value for key, value in rows if value != _TRAIT_DEFAULT}
    handle = next(heap.handles)
    heap.allocators[handle] = Allocator(
        traits.get(_ALIGNMENT) or 1,
        min(traits.get(_POOL_SIZE, _LARGEST), _LARGEST),
        traits.get(_FALLBACK, _TO_DEFAULT),
        traits.get(_FALLBACK_ALLOCATOR, DEFAULT_ALLOCATOR),
    )
    return accesses.after(thread, accesses.read(array, 16 * count), result=handle)


@serve("omp_destroy_allocator", "l")
def destroy_allocator(thread: Thread, handle: int) -> None:
    thread.process.part(Heap).allocators.pop(handle, None)


@serve("omp_aligned_alloc GOMP_alloc", "ppp")
def allocate(thread: Thread, alignment: int, size: int, handle: int) -> int:
    """All of the runtime's memory starts as zeros."""
    heap = thread.process.part(Heap)
    allocator = heap.allocators.get(handle or thread.task.icvs.allocator, heap.predefined)
    alignment = max(alignment, allocator.alignment)
    if not size or alignment > _LARGEST or alignment.bit_count() != 1:
        return 0
    if size > allocator.room:
        if allocator.fallback == _TO_ABORT:
            thread.process.host.crash(
                thread, f"an allocator whose fallback is to abort has no {size} bytes left"
            )
        fallbacks = {_TO_DEFAULT: DEFAULT_ALLOCATOR, _TO_ALLOCATOR: allocator.fallback_allocator}
        return (
            allocate(thread, alignment, size, fallbacks[allocator.fallback])
            if allocator.fallback in fallbacks
            else 0
        )
    allocator.room -= size
    if thread.ordering:  # the block may be scratch memory for all of the thread's work
        thread.ordering.identify(thread)
    start = thread.process.allocate(size + alignment * (alignment > _NATURAL_ALIGNMENT))
    address = start + -start % alignment
    heap.blocks[address] = Block(start, size, allocator)
    return address


@serve("GOMP_free", "p")
def free(thread: Thread, address: int) -> None:
    if block := thread.process.part(Heap).blocks.pop(address, None):
        block.allocator.room += block.size
        thread.memory.free(block.start)
    elif address:
        thread.process.host.crash(thread, f"{address:#x} is freed, but no OpenMP allocator holds it")


@serve("omp_free kmp_free", "p")
def free_as_write(thread: Thread, address: int) -> Routine:
    yield from _record_freeing(thread, address)
    free(thread, address)
    return None


@serve("omp_realloc", "ppp")
def reallocate(thread: Thread, address: int, size: int, handle: int) -> Routine:
    yield from _record_freeing(thread, address)
    heap = thread.process.part(Heap)
    old = heap.blocks.get(address)
    if old and not handle:
        handle = next(
            (key for key, known in heap.allocators.items() if known is old.allocator), DEFAULT_ALLOCATOR
        )
    if old:  # its room in the pool counts towards the new block
        old.allocator.room += old.size
    new = allocate(thread, 1, size, handle)
    if old:
        old.allocator.room -= old.size
        thread.memory.copy(new, address, min(size, old.size) if new else 0)
    if new or not size:
        free(thread, address)
    return new


def _record_freeing(thread: Thread, address: int) -> Generator[Call, int, None]:
    """Beforehand, as another thread may be given the block at once."""
    if block := thread.process.part(Heap).blocks.get(address):
        yield from accesses.record(thread, accesses.write(address, block.size))


serve("omp_alloc", "pp")(lambda thread, size, handle: allocate(thread, 1, size, handle))
serve("omp_calloc", "ppp")(lambda thread, count, size, handle: allocate(thread, 1, count * size, handle))
serve("omp_aligned_calloc", "pppp")(
    lambda thread, alignment, count, size, handle: allocate(thread, alignment, count * size, handle)
)
serve("__kmpc_alloc", "ipp")(lambda thread, gtid, size, handle: allocate(thread, 1, size, handle))
serve("__kmpc_aligned_alloc", "ippp")(lambda thread, gtid, *request: allocate(thread, *request))
serve("__kmpc_free", "ip")(lambda thread, gtid, address: free(thread, address))
serve("__kmpc_init_allocator", "ilip")(lambda thread, gtid, *traits: init_allocator(thread, *traits))
serve("__kmpc_destroy_allocator", "il")(lambda thread, gtid, handle: destroy_allocator(thread, handle))
serve("kmp_malloc", "p")(lambda thread, size: allocate(thread, 1, size, DEFAULT_ALLOCATOR))
serve("kmp_calloc", "pp")(lambda thread, count, size: allocate(thread, 1, count * size, DEFAULT_ALLOCATOR))
serve("kmp_aligned_malloc", "pp")(
    lambda thread, size, alignment: allocate(thread, alignment, size, DEFAULT_ALLOCATOR)
)
serve("kmp_realloc", "pp")(lambda thread, address, size: reallocate(thread, address, size, 0))
