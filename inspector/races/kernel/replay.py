"""Moves what the sheets of a page hold into its cells, when the page is first written."""

from inspector.compiled.functions import compiled
from inspector.races.arena import PAGE_BITS, Tables
from inspector.races.kernel.growth import new_access
from inspector.races.kernel.histories import with_past_read
from inspector.races.kernel.pages import cell_at, end_of_run, fill, give_cells, note_used
from inspector.races.kernel.sheets import bitmap_words


@compiled(inline="always")
def _bytes_of(bits: int, grain: int) -> int:
    """The mask of the cell that the lowest of these bits stand for."""
    if grain == 3:
        return (bits & 1) * 255
    return (bits & 1) * 15 | (bits & 2) * 120 if grain else bits & 255


@compiled(inline="never")
def _replay(arena: Tables, index: int, is_latest: int) -> None:
    sheet, cells = arena.sheets[index], arena.cells
    access, grain, page = new_access(arena), sheet.grain, arena.page_index[sheet.page]
    arena.accesses[access] = arena.sheet_accesses[2 * index + is_latest]
    first, last = sheet.span, arena.sheet_accesses[2 * index + 1].epoch
    bitmap = sheet.latest if is_latest else sheet.earlier
    word, end = (sheet.low, sheet.high + 1) if is_latest else (bitmap, bitmap + bitmap_words(grain))
    while word < end:
        bits, following = arena.bitmaps[word], word + 1
        while following < end and arena.bitmaps[following] == bits and (bits == -1 or not bits):
            following += 1
        start = (page.number - 1 << PAGE_BITS) + (word - bitmap << grain + 6)
        size, cell, word = following - word << grain + 6, cell_at(page, start), following
        if not bits:
            continue
        note_used(arena, page, start, start + size)
        stop = cell + (size >> 3)
        while bits == -1:
            run_end = end_of_run(arena, cell, stop)
            if run_end == cell:
                break
            fill(arena, cell, run_end, with_past_read(arena, int(cells[cell]), access, 255, first, last))
            cell = run_end
        for other in range(cell, stop):
            mask = _bytes_of(bits, grain)
            if mask:
                cells[other] = with_past_read(arena, int(cells[other]), access, mask, first, last)
            bits >>= 8 >> grain


@compiled(inline="never")
def make_exact(arena: Tables, place: int) -> None:
    give_cells(arena, place)
    page = arena.page_index[place]
    page.is_exact, index = 1, page.sheet
    while index:
        sheet = arena.sheets[index]
        arena.known_sheets[sheet.shortcut].key = 0
        for is_latest in range(not sheet.earlier, 2):
            _replay(arena, index, is_latest)
        index = sheet.following
