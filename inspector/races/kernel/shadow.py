"""Checks accesses against the shadow of the guest's memory, and records them in it."""

from inspector.compiled.functions import compiled
from inspector.compiled.primitives import prefetch
from inspector.races.arena import (
    CAPACITY,
    LOOKAHEAD,
    PAGE_BITS,
    FiberRow,
    ProbeRow,
    SiteRow,
    Tables,
    ThreadRow,
)
from inspector.races.kernel.cells import touch_cell, touch_cells, touch_spaced_cells, touch_whole_cells
from inspector.races.kernel.hashing import mix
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
from inspector.races.records import Role

_WORTH_REMEMBERING = 16  # accesses in a strided range
_FEW_CELLS = 128  # in bytes: too few to look for runs of one history
_LONG_LIST = 32  # accesses that make up for clearing a whole bitmap later
_AT_ONCE = 1 << 12  # accesses between two chances to collect


@compiled(inline="never")
def _touch_pages(arena: Tables, site: SiteRow, start: int, end: int, grain: int) -> None:
    while start < end:
        stop, place = min(end, page_end(start)), place_of(arena, start)
        page = arena.page_index[place]
        if not page.number:
            enter_page(arena, page, start)
        if not (page.is_exact or site.kind) and open_sheet(arena, place, site, start, grain):
            mark(arena, site, start, stop - start, grain)
        else:
            if not site.kind and arena.accesses[site.access].role == Role.SIMD_LANE:
                give_cells(arena, place)  # lanes are few, and the reads after them should still find sheets
            elif not page.is_exact:
                make_exact(arena, place)
            touch_cells(arena, site, page, start, stop)
        start = stop


@compiled(inline="always")
def _touch(arena: Tables, site: SiteRow, address: int, size: int, grain: int) -> None:
    end, page = address + size, arena.page_index[place_of(arena, address)]
    if page.is_exact and (address & 7) + size <= 8:
        touch_cell(arena, site, page, address, size)
    elif page.is_exact and size <= _FEW_CELLS and not (address | size) & 7 and end <= page_end(address):
        touch_whole_cells(arena, site, page, address, address + 1, size, size)
    elif page.is_exact and end <= page_end(address):
        touch_cells(arena, site, page, address, end)
    elif end > page_end(address) or not mark(arena, site, address, size, grain):
        _touch_pages(arena, site, address, end, grain)


@compiled(inline="always")
def touch(
    arena: Tables, thread: ThreadRow, fiber: FiberRow, place: int, kind: int, address: int, size: int
) -> None:
    """At most a page's worth. The coarsest grain is left out, or one probe would need two sheets."""
    _touch(arena, site_of(arena, thread, fiber, place, kind), address, size, grain_of(address | size | 4))


@compiled(inline="always")
def expect_touch(arena: Tables, address: int) -> None:
    prefetch(arena.cells, cell_at(arena.page_index[first_place(address)], address))


@compiled(inline="always")
def _lie_in_single_cells(bits: int, size: int) -> bool:
    """Of accesses whose addresses have only these bits."""
    return size <= 8 and not (bits | size) & size - 1


@compiled(inline="never")
def touch_listed(arena: Tables, site: SiteRow, index: int, count: int, size: int) -> None:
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


@compiled(inline="always")
def _is_repeated(arena: Tables, site: SiteRow, address: int, size: int, count: int, stride: int) -> bool:
    known = arena.known_ranges[mix(address + (site.row << 48)) & CAPACITY.known_ranges - 1]
    use, generation = site.serial << 8 | size, arena.state[0].generation
    is_same = known.address == address and known.count == count and known.stride == stride
    if is_same and known.use == use and known.generation == generation:
        return True
    known.use, known.generation = use, generation
    known.address, known.count, known.stride = address, count, stride
    return False


@compiled(inline="never")
def _touch_strided(arena: Tables, site: SiteRow, address: int, size: int, count: int, stride: int) -> None:
    if count >= _WORTH_REMEMBERING and _is_repeated(arena, site, address, size, count, stride):
        return
    grain, end = grain_of(address | size | stride), address + count * stride
    while address < end:
        page, stop = arena.page_index[place_of(arena, address)], min(end, page_end(address))
        if page.is_exact and _lie_in_single_cells(address | stride, size):
            address = touch_spaced_cells(arena, site, page, address, stop, size, stride)
            continue
        if page.is_exact and grain == 3 and address + size <= page_end(address):
            stop = min(end, page_end(address) - size + 1)
            address = touch_whole_cells(arena, site, page, address, stop, size, stride)
            continue
        _touch(arena, site, address, size, grain)
        if size == 1 << grain:
            address = mark_following(arena, site, address, stop, stride, grain)
        else:
            address += stride


@compiled(inline="always")
def touch_range(
    arena: Tables,
    thread: ThreadRow,
    fiber: FiberRow,
    place: int,
    kind: int,
    address: int,
    size: int,
    extent: ProbeRow,
) -> None:
    count, stride = extent.head, extent.tail
    if stride < 0:
        address, stride = address + (count - 1) * stride, -stride
    if stride > size:
        for first in range(0, count, _AT_ONCE):
            site = site_of(arena, thread, fiber, place, kind)
            _touch_strided(arena, site, address + first * stride, size, min(count - first, _AT_ONCE), stride)
    elif count > 0:
        end = address + (count - 1) * stride + size
        while address < end:
            stop = min(end, page_end(address))
            touch(arena, thread, fiber, place, kind, address, stop - address)
            address = stop


@compiled(inline="never")
def touch_freed(
    arena: Tables, thread: ThreadRow, fiber: FiberRow, place: int, kind: int, start: int, end: int
) -> None:
    """The block is forgotten next, so its untouched pages need no record."""
    while start < end:
        stop = min(end, page_end(start))
        if has_cells(arena, place_of(arena, start)):
            _touch_pages(arena, site_of(arena, thread, fiber, place, kind), start, stop, 0)
        start = stop
