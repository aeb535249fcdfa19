"""Checks accesses against the shadow of the guest's memory, and records them in it."""

from inspector.races.arena import CAPACITY, LOOKAHEAD, PAGE_BITS, Arena
from inspector.races.kernel.cells import touch_cell, touch_cells, touch_spaced_cells
from inspector.races.kernel.jit import Row, inlined, jit, mix, prefetch
from inspector.races.kernel.pages import (
    cell_at,
    enter_page,
    first_place,
    give_cells,
    page_end,
    place_of,
)
from inspector.races.kernel.replay import make_exact
from inspector.races.kernel.reuse import has_cells
from inspector.races.kernel.sheets import grain_of, mark, mark_each, mark_following, open_sheet
from inspector.races.kernel.sites import site_of
from inspector.races.records import Limit, Role

_WORTH_REMEMBERING = 16  # accesses in a strided range
_LONG_LIST = 32  # accesses that make up for clearing a whole bitmap later
_AT_ONCE = 1 << 12  # accesses between two chances to collect


@jit
def _touch_pages(arena: Arena, site: Row, start: int, end: int, grain: int) -> None:
    while start < end:
        stop, place = min(end, page_end(start)), place_of(arena, start)
        page = arena.page_index[place]
        if not page.number and not enter_page(arena, page, start):
            arena.state[0].passed_limits |= Limit.MEMORY.value
            return
        if not (page.is_exact or site.kind) and open_sheet(arena, place, site, start, grain):
            mark(arena, site, start, stop - start, grain)
        else:
            if not site.kind and arena.accesses[site.access].role == Role.LANE:
                give_cells(arena, place)  # lanes are few, and the reads after them should still find sheets
            elif not page.is_exact:
                make_exact(arena, place)
            touch_cells(arena, site, page, start, stop)
        start = stop


@inlined
def _touch(arena: Arena, site: Row, address: int, size: int, grain: int) -> None:
    end, page = address + size, arena.page_index[place_of(arena, address)]
    if page.is_exact and (address & 7) + size <= 8:
        touch_cell(arena, site, page, address, size)
    elif page.is_exact and end <= page_end(address):
        touch_cells(arena, site, page, address, end)
    elif end > page_end(address) or not mark(arena, site, address, size, grain):
        _touch_pages(arena, site, address, end, grain)


@inlined
def touch(arena: Arena, thread: Row, strand: Row, place: int, kind: int, address: int, size: int) -> None:
    """At most a page's worth. The coarsest grain is left out, or one probe would need two sheets."""
    _touch(arena, site_of(arena, thread, strand, place, kind), address, size, grain_of(address | size | 4))


@inlined
def expect_touch(arena: Arena, address: int) -> None:
    prefetch(arena.cells, cell_at(arena.page_index[first_place(address)], address))


@inlined
def _lie_in_single_cells(bits: int, size: int) -> bool:
    """Of accesses whose addresses have only these bits."""
    return size <= 8 and not (bits | size) & size - 1


@jit
def touch_listed(arena: Arena, site: Row, index: int, count: int, size: int) -> None:
    """`index` is among the words of the probes."""
    addresses, end = arena.probe_words, index + count
    first, differences = addresses[index], 0
    for other in range(index, end):
        differences |= addresses[other] ^ first
    page, grain = arena.page_index[place_of(arena, first)], grain_of(first | differences | size)
    if page.is_exact and not differences >> PAGE_BITS and _lie_in_single_cells(first | differences, size):
        for other in range(index, end):
            touch_cell(arena, site, page, addresses[other], size)
        return
    suits_sheets = size == 1 << grain and count >= _LONG_LIST and not (site.kind or page.is_exact)
    while index < end:
        expect_touch(arena, addresses[index + LOOKAHEAD])
        _touch(arena, site, addresses[index], size, grain)
        index = mark_each(arena, site, index + 1, end, grain) if suits_sheets else index + 1


@inlined
def _is_repeated(arena: Arena, site: Row, address: int, size: int, count: int, stride: int) -> bool:
    known = arena.known_ranges[mix(address + (site.row << 48)) & CAPACITY.known_ranges - 1]
    use, generation = site.serial << 8 | size, arena.state[0].generation
    is_same = known.address == address and known.count == count and known.stride == stride
    if is_same and known.use == use and known.generation == generation:
        return True
    known.use, known.generation = use, generation
    known.address, known.count, known.stride = address, count, stride
    return False


@jit
def _touch_strided(arena: Arena, site: Row, address: int, size: int, count: int, stride: int) -> None:
    if count >= _WORTH_REMEMBERING and _is_repeated(arena, site, address, size, count, stride):
        return
    grain, end = grain_of(address | size | stride), address + count * stride
    while address < end:
        page, stop = arena.page_index[place_of(arena, address)], min(end, page_end(address))
        if page.is_exact and _lie_in_single_cells(address | stride, size):
            address = touch_spaced_cells(arena, site, page, address, stop, size, stride)
            continue
        _touch(arena, site, address, size, grain)
        if size == 1 << grain:
            address = mark_following(arena, site, address, stop, stride, grain)
        else:
            address += stride


@inlined
def touch_range(
    arena: Arena, thread: Row, strand: Row, place: int, kind: int, address: int, size: int, extent: Row
) -> None:
    count, stride = extent.head, extent.tail
    if stride < 0:
        address, stride = address + (count - 1) * stride, -stride
    if stride > size:
        for first in range(0, count, _AT_ONCE):
            site = site_of(arena, thread, strand, place, kind)
            _touch_strided(arena, site, address + first * stride, size, min(count - first, _AT_ONCE), stride)
    elif count > 0:
        end = address + (count - 1) * stride + size
        while address < end:
            stop = min(end, page_end(address))
            touch(arena, thread, strand, place, kind, address, stop - address)
            address = stop


@jit
def touch_freed(arena: Arena, thread: Row, strand: Row, place: int, kind: int, start: int, end: int) -> None:
    """The block is forgotten next, so its untouched pages need no record."""
    while start < end:
        stop = min(end, page_end(start))
        if has_cells(arena, place_of(arena, start)):
            _touch_pages(arena, site_of(arena, thread, strand, place, kind), start, stop, 0)
        start = stop
