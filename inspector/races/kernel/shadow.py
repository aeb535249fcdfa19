"""Checks accesses against the shadow of the guest's memory, and records them in it."""

from inspector.races.arena import CAPACITY, LOOKAHEAD, PAGE_SIZE, Arena
from inspector.races.kernel.histories import after_access, is_quiet, without_bytes
from inspector.races.kernel.jit import Row, inlined, jit, mix, prefetch
from inspector.races.kernel.pages import (
    cell_at,
    end_of_run,
    enter_page,
    fill,
    first_place,
    page_end,
    place_of,
)
from inspector.races.kernel.sheets import grain_of, mark, mark_each, mark_following, open_sheet, turn_into_cells
from inspector.races.kernel.sites import site_of

_SHORT = 32  # bytes that are quicker to go through cell by cell
_RUN = 16  # cells
_WORTH_REMEMBERING = 16  # accesses in a strided range
_LONG_LIST = 32  # accesses that make up for clearing a whole bitmap later
_AT_ONCE = 1 << 12  # accesses between two chances to collect


@inlined
def _mask(start: int, end: int) -> int:
    """The bytes from `start` up to `end`, which lie in one cell."""
    return ((1 << (end - start)) - 1) << (start & 7)


@jit
def _change_cell(arena: Arena, site: Row, cell: int, mask: int, address: int) -> None:
    fill(
        arena,
        cell,
        cell + 1,
        after_access(arena, int(arena.cells[cell]), site.access, mask, address),
        address,
    )


@inlined
def _touch_few_cells(arena: Arena, site: Row, cell: int, start: int, end: int) -> None:
    while True:
        aligned = (start | 7) + 1
        mask = _mask(start, min(end, aligned))
        if not is_quiet(arena, int(arena.cells[cell]), site.segment, site.kind, mask):
            _change_cell(arena, site, cell, mask, start & -8)
        if end <= aligned:
            return
        start, cell = aligned, cell + 1


@jit
def _touch_cells(arena: Arena, site: Row, cell: int, start: int, end: int) -> None:
    while start < end:
        mask, history = _mask(start, min(end, (start | 7) + 1)), int(arena.cells[cell])
        following, is_passed = cell + 1, is_quiet(arena, history, site.segment, site.kind, mask)
        # Quiet cells are quicker to pass than short runs are to find.
        if mask == 255 and (
            not is_passed or (end - start > 8 * _RUN and arena.cells[cell + _RUN] == history)
        ):
            following = end_of_run(arena, cell, cell + (end - start >> 3))
        start &= -8
        if not is_passed:
            changed = after_access(arena, history, site.access, mask, start)
            if changed != history:
                fill(arena, cell, following, changed, start)
        start, cell = start + 8 * (following - cell), following


@jit
def _touch_pages(arena: Arena, site: Row, start: int, end: int, grain: int) -> None:
    while start < end:
        stop, place = min(end, page_end(start)), place_of(arena, start)
        page = arena.page_index[place]
        if not page.cells and (page.number or enter_page(arena, page, start)):
            if site.kind or not open_sheet(arena, place, site, start, grain):
                turn_into_cells(arena, place)
            else:
                mark(arena, site, start, stop - start, grain)
        if page.cells:
            _touch_cells(arena, site, cell_at(page, start), start, stop)
        start = stop


@inlined
def _touch(arena: Arena, site: Row, address: int, size: int, grain: int) -> None:
    end, page = address + size, arena.page_index[place_of(arena, address)]
    if end > page_end(address):
        _touch_pages(arena, site, address, end, grain)
    elif not page.cells:
        if not mark(arena, site, address, size, grain):
            _touch_pages(arena, site, address, end, grain)
    elif size > _SHORT:
        _touch_cells(arena, site, cell_at(page, address), address, end)
    else:
        _touch_few_cells(arena, site, cell_at(page, address), address, end)


@inlined
def touch(arena: Arena, thread: Row, strand: Row, place: int, kind: int, address: int, size: int) -> None:
    """At most a page's worth. The coarsest grain is left out, or one probe would need two sheets."""
    _touch(arena, site_of(arena, thread, strand, place, kind), address, size, grain_of(address | size | 4))


@inlined
def expect_touch(arena: Arena, address: int) -> None:
    prefetch(arena.cells, cell_at(arena.page_index[first_place(address)], address))


@inlined
def _touch_one_cell(arena: Arena, site: Row, page: Row, address: int, size: int) -> None:
    cell, mask = cell_at(page, address), _mask(address, address + size)
    if not is_quiet(arena, int(arena.cells[cell]), site.segment, site.kind, mask):
        _change_cell(arena, site, cell, mask, address & -8)


@inlined
def _is_one_cell(bits: int, size: int) -> bool:
    """Whether each access lies in one, given all the bits of their addresses."""
    return size <= 8 and not (bits | size) & size - 1


@jit
def touch_listed(arena: Arena, site: Row, index: int, count: int, size: int) -> None:
    """`index` is among the words of the probes."""
    addresses, end, bits = arena.probe_words, index + count, size
    for other in range(index, end):
        bits |= addresses[other]
    grain, is_one_cell = grain_of(bits), _is_one_cell(bits, size)
    while index < end:
        address = addresses[index]
        page = arena.page_index[place_of(arena, address)]
        if page.cells and is_one_cell:
            expect_touch(arena, addresses[index + LOOKAHEAD])
            _touch_one_cell(arena, site, page, address, size)
            index += 1
        else:
            _touch(arena, site, address, size, grain)
            index += 1
            if size == 1 << grain and count >= _LONG_LIST:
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
    if count < _WORTH_REMEMBERING or not _is_repeated(arena, site, address, size, count, stride):
        grain, end = grain_of(address | size | stride), address + count * stride
        while address < end:
            page, stop = arena.page_index[place_of(arena, address)], min(end, page_end(address))
            if page.cells and _is_one_cell(address | stride, size):
                while address < stop:
                    _touch_one_cell(arena, site, page, address, size)
                    address += stride
            else:
                _touch(arena, site, address, size, grain)
                if size == 1 << grain and page.sheet and not page.cells:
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


@inlined
def _has_cells(arena: Arena, place: int) -> bool:
    """It gets them if anything is known of it."""
    page = arena.page_index[place]
    if page.sheet and not page.cells:
        turn_into_cells(arena, place)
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
                for index in range(cell, cell + count):
                    arena.cells[index] = 0
                start += 8 * count
            else:
                aligned = min(stop, (start | 7) + 1)
                arena.cells[cell] = without_bytes(arena, int(arena.cells[cell]), _mask(start, aligned))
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
