"""Checks accesses against the shadow of the guest's memory, and records them in it."""

from inspector.races.arena import CAPACITY, LOOKAHEAD, PAGE_SIZE, Arena
from inspector.races.kernel.histories import after_access, without_bytes
from inspector.races.kernel.jit import Row, inlined, jit, mix, prefetch
from inspector.races.kernel.pages import (
    BLOCK,
    cell_at,
    end_of_run,
    enter_page,
    fill,
    first_place,
    give_cells,
    note_used,
    page_end,
    place_of,
)
from inspector.races.kernel.sheets import grain_of, make_exact, mark, mark_each, mark_following, open_sheet
from inspector.races.kernel.sites import site_of
from inspector.races.records import Role

_WORTH_REMEMBERING = 16  # accesses in a strided range
_LONG_LIST = 32  # accesses that make up for clearing a whole bitmap later
_AT_ONCE = 1 << 12  # accesses between two chances to collect


@inlined
def _mask(address: int, size: int) -> int:
    """Of bytes that lie in one cell."""
    return ((1 << size) - 1) << (address & 7)


@inlined
def _change(arena: Arena, access: int, cell: int, mask: int, address: int) -> None:
    arena.cells[cell] = after_access(arena, int(arena.cells[cell]), access, mask, address & -8)


@inlined
def _touch_cell(arena: Arena, site: Row, page: Row, address: int, size: int) -> None:
    cell = cell_at(page, address)
    if not arena.cells[cell]:
        note_used(arena, page, address, address + 1)
    _change(arena, site.access, cell, _mask(address, size), address)


@jit
def _touch_cells(arena: Arena, site: Row, page: Row, start: int, end: int) -> None:
    note_used(arena, page, start, end)
    access, cell = site.access, cell_at(page, start)
    if start & 7:
        size = min(end - start, 8 - (start & 7))
        _change(arena, access, cell, _mask(start, size), start)
        start, cell = start + size, cell + 1
    origin, last = start - 8 * cell, cell + (end - start >> 3)
    while cell < last:
        following, history = end_of_run(arena, cell, last), int(arena.cells[cell])
        if following == cell:
            following = min(cell + BLOCK, last)
            for other in range(cell, following):
                _change(arena, access, other, 255, origin + 8 * other)
        else:
            changed = after_access(arena, history, access, 255, origin + 8 * cell)
            if changed != history:
                fill(arena, cell, following, changed)
        cell = following
    if end - start & 7:
        _change(arena, access, cell, _mask(0, end & 7), end)


@jit
def _touch_pages(arena: Arena, site: Row, start: int, end: int, grain: int) -> None:
    while start < end:
        stop, place = min(end, page_end(start)), place_of(arena, start)
        page = arena.page_index[place]
        if not page.number and not enter_page(arena, page, start):
            return
        if not (page.is_exact or site.kind) and open_sheet(arena, place, site, start, grain):
            mark(arena, site, start, stop - start, grain)
        else:
            if not site.kind and arena.accesses[site.access].role == Role.LANE:
                give_cells(arena, place)  # lanes are few, and the reads after them should still find sheets
            elif not page.is_exact:
                make_exact(arena, place)
            _touch_cells(arena, site, page, start, stop)
        start = stop


@inlined
def _touch(arena: Arena, site: Row, address: int, size: int, grain: int) -> None:
    end, page = address + size, arena.page_index[place_of(arena, address)]
    if page.is_exact and (address & 7) + size <= 8:
        _touch_cell(arena, site, page, address, size)
    elif page.is_exact and end <= page_end(address):
        _touch_cells(arena, site, page, address, end)
    elif end > page_end(address) or not mark(arena, site, address, size, grain):
        _touch_pages(arena, site, address, end, grain)


@inlined
def touch(arena: Arena, thread: Row, strand: Row, place: int, kind: int, address: int, size: int) -> None:
    """At most a page's worth. The coarsest grain is left out, or one probe would need two sheets."""
    _touch(arena, site_of(arena, thread, strand, place, kind), address, size, grain_of(address | size | 4))


@inlined
def expect_touch(arena: Arena, address: int) -> None:
    prefetch(arena.cells, cell_at(arena.page_index[first_place(address)], address))


@jit
def touch_listed(arena: Arena, site: Row, index: int, count: int, size: int) -> None:
    """`index` is among the words of the probes."""
    addresses, end, bits = arena.probe_words, index + count, size
    for other in range(index, end):
        bits |= addresses[other]
    grain = grain_of(bits)
    while index < end:
        expect_touch(arena, addresses[index + LOOKAHEAD])
        _touch(arena, site, addresses[index], size, grain)
        index += 1
        if (
            size == 1 << grain
            and count >= _LONG_LIST
            and not arena.page_index[first_place(addresses[index])].is_exact
        ):
            index = mark_each(arena, site, index, end, grain)


@inlined
def _is_repeated(arena: Arena, site: Row, address: int, size: int, count: int, stride: int) -> bool:
    known = arena.known_ranges[mix(address + (site.row << 48)) & CAPACITY.known_ranges - 1]
    use, generation = site.serial << 8 | size, arena.state[0].generation
    if known.use == use and known.generation == generation:  # noqa: SIM102
        if known.address == address and known.count == count and known.stride == stride:
            return True
    known.use, known.generation = use, generation
    known.address, known.count, known.stride = address, count, stride
    return False


@jit
def _touch_strided(arena: Arena, site: Row, address: int, size: int, count: int, stride: int) -> None:
    if count >= _WORTH_REMEMBERING and _is_repeated(arena, site, address, size, count, stride):
        return
    grain, end, access = grain_of(address | size | stride), address + count * stride, site.access
    is_in_one_cell = size <= 8 and not (address | size | stride) & size - 1
    while address < end:
        page, stop = arena.page_index[place_of(arena, address)], min(end, page_end(address))
        if page.is_exact and is_in_one_cell:
            note_used(arena, page, address, stop)
            origin, before, after = cell_at(page, address) - (address >> 3), -1, 0
            while address < stop:
                cell = origin + (address >> 3)
                if arena.cells[cell] << 3 | address & 7 != before:
                    before = arena.cells[cell] << 3 | address & 7
                    after = after_access(arena, before >> 3, access, _mask(address, size), address & -8)
                arena.cells[cell] = after
                address += stride
        else:
            _touch(arena, site, address, size, grain)
            address = (
                mark_following(arena, site, address, stop, stride, grain)
                if size == 1 << grain
                else address + stride
            )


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


@inlined
def _has_cells(arena: Arena, place: int) -> bool:
    """It gets them if anything is known of it."""
    page = arena.page_index[place]
    if page.sheet and not page.is_exact:
        make_exact(arena, place)
    return bool(page.cells)


@jit
def touch_freed(arena: Arena, thread: Row, strand: Row, place: int, kind: int, start: int, end: int) -> None:
    """The block is forgotten next, so its untouched pages need no record."""
    while start < end:
        stop = min(end, page_end(start))
        if _has_cells(arena, place_of(arena, start)):
            _touch_pages(arena, site_of(arena, thread, strand, place, kind), start, stop, 0)
        start = stop


@jit
def forget(arena: Arena, start: int, end: int) -> None:
    arena.state[0].generation += 1
    while start < end:
        stop, place = min(end, page_end(start)), place_of(arena, start)
        while start < stop and _has_cells(arena, place):
            cell, count = cell_at(arena.page_index[place], start), 0 if start & 7 else stop - start >> 3
            if count:
                fill(arena, cell, cell + count, 0)
                start += 8 * count
            else:
                aligned = min(stop, (start | 7) + 1)
                arena.cells[cell] = without_bytes(
                    arena, int(arena.cells[cell]), _mask(start, aligned - start)
                )
                start = aligned
        start = stop


@jit
def adopt_stack(arena: Arena, index: int, low: int, high: int) -> None:
    state, thread = arena.state[0], arena.threads[index]
    state.threads = max(state.threads, index + 1)
    thread.stack_low, thread.stack_high, thread.stack_touched = low, high, high
    forget(arena, low, high)
    for address in range(low & -PAGE_SIZE, high, PAGE_SIZE):
        page = arena.page_index[place_of(arena, address)]
        if page.number:
            page.stack_of = index + 1


@jit
def forget_dead_frames(arena: Arena, thread: Row, stack_pointer: int) -> None:
    if thread.stack_touched < stack_pointer:
        forget(arena, thread.stack_touched & -8, stack_pointer)
        thread.stack_touched = stack_pointer
