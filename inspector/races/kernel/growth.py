"""Maps more of a table when it needs more rows."""

import mmap

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import call_c
from inspector.races.arena import EXTENT, LEAST_EXTENT, MAP_FLAGS, Tables

_READ_AND_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
_WORTH_HUGE_PAGES = 16 << 20
_HUGE_PAGES = 14  # MADV_HUGEPAGE, which only Linux names


@compiled(inline="never")
def _grow(arena: Tables, index: int, rows: int) -> None:
    extent = arena.extents[index]
    wanted = (rows - extent.first) * extent.row_bytes
    size = min(wanted + (wanted >> 3) + LEAST_EXTENT & -LEAST_EXTENT, extent.most_bytes)
    start = extent.address + extent.bytes
    if (
        size < wanted
        or call_c("mmap", start, size - extent.bytes, _READ_AND_WRITE, MAP_FLAGS, -1, 0) != start
    ):
        raise MemoryError
    if size > _WORTH_HUGE_PAGES:
        call_c("madvise", start, size - extent.bytes, _HUGE_PAGES)
    extent.bytes, extent.end = size, extent.first + size // extent.row_bytes


@compiled(inline="always")
def make_room(arena: Tables, extent: int, rows: int) -> None:
    """For the rows before that one. `extent` is one of `EXTENT`."""
    if rows > arena.extents[extent].end:
        _grow(arena, extent, rows)


@compiled(inline="always")
def new_access(arena: Tables) -> int:
    state = arena.state[0]
    state.accesses += 1
    make_room(arena, EXTENT.accesses + state.space, state.accesses)
    return int(state.accesses - 1)
