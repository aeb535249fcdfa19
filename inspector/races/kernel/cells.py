"""Accesses to a page that has cells."""

from inspector.compiled.functions import compiled
from inspector.races.arena import PageRow, SiteRow, Tables
from inspector.races.kernel.histories import after_access
from inspector.races.kernel.pages import (
    BLOCK,
    cell_at,
    end_of_run,
    fill,
    note_used,
)


@compiled(inline="always")
def mask_of(address: int, size: int) -> int:
    """Of bytes that lie in one cell."""
    return ((1 << size) - 1) << (address & 7)


@compiled(inline="always")
def _change(arena: Tables, access: int, cell: int, mask: int, address: int) -> None:
    arena.cells[cell] = after_access(arena, int(arena.cells[cell]), access, mask, address & -8)


@compiled(inline="always")
def touch_cell(arena: Tables, site: SiteRow, page: PageRow, address: int, size: int) -> None:
    cell = cell_at(page, address)
    if not arena.cells[cell]:
        note_used(arena, page, address, address + 1)
    _change(arena, site.access, cell, mask_of(address, size), address)


@compiled(inline="never")
def touch_cells(arena: Tables, site: SiteRow, page: PageRow, start: int, end: int) -> None:
    note_used(arena, page, start, end)
    access, cell = site.access, cell_at(page, start)
    if start & 7:
        size = min(end - start, 8 - (start & 7))
        _change(arena, access, cell, mask_of(start, size), start)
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
        _change(arena, access, cell, mask_of(0, end & 7), end)


@compiled(inline="always")
def touch_spaced_cells(
    arena: Tables, site: SiteRow, page: PageRow, address: int, end: int, size: int, stride: int
) -> int:
    """For accesses that each lie in one cell. Gives the address of the first from `end` on."""
    note_used(arena, page, address, end)
    origin, before, after = cell_at(page, address) - (address >> 3), -1, 0
    while address < end:
        cell = origin + (address >> 3)
        if arena.cells[cell] << 3 | address & 7 != before:
            before = arena.cells[cell] << 3 | address & 7
            after = after_access(arena, before >> 3, site.access, mask_of(address, size), address & -8)
        arena.cells[cell] = after
        address += stride
    return address


@compiled(inline="always")
def touch_whole_cells(
    arena: Tables, site: SiteRow, page: PageRow, address: int, end: int, size: int, stride: int
) -> int:
    """As `touch_spaced_cells`, for accesses of a few whole cells. The last of them must end in the page."""
    note_used(arena, page, address, end - 1 + size)
    origin, before, after = cell_at(page, address) - (address >> 3), -1, 0
    while address < end:
        for cell in range(origin + (address >> 3), origin + (address + size >> 3)):
            if arena.cells[cell] != before:
                before = arena.cells[cell]
                after = after_access(arena, before, site.access, 255, cell - origin << 3)
            arena.cells[cell] = after
        address += stride
    return address
