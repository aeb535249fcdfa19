"""The pages of the guest that were touched since all was last in order.

While a page is only read, sheets record that. From its first write on it is exact: a cell for each aligned
eight bytes holds their whole history.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import (
    CAPACITY,
    CELLS_PER_PAGE,
    EXTENT,
    PAGE_BITS,
    PAGE_SIZE,
    PAGES,
    PageRow,
    Tables,
)
from inspector.races.kernel.growth import make_room

BLOCK = 16  # cells that are compared at once


@compiled(inline="always")
def first_place(address: int) -> int:
    """Neighbouring pages get neighbouring rows."""
    return int((address >> PAGE_BITS) + (address >> PAGE_BITS + 21) * 40_503 & CAPACITY.page_index - 1)


@compiled(inline="always")
def place_of(arena: Tables, address: int) -> int:
    """The page's row in the index, or the empty one that it would take."""
    number, place = (address >> PAGE_BITS) + 1, first_place(address)
    while arena.page_index[place].number != number and arena.page_index[place].number:
        place = place + 700_001 & CAPACITY.page_index - 1
    return place


@compiled(inline="always")
def page_end(address: int) -> int:
    return (address | PAGE_SIZE - 1) + 1


@compiled(inline="always")
def cell_at(page: PageRow, address: int) -> int:
    return int(page.cells * CELLS_PER_PAGE + ((address & PAGE_SIZE - 1) >> 3))


@compiled(inline="never")
def enter_page(arena: Tables, page: PageRow, address: int) -> None:
    """Fills in an empty row of the index."""
    state = arena.state[0]
    if state.known_pages == PAGES:
        raise MemoryError
    state.known_pages += 1
    page.number, start = (address >> PAGE_BITS) + 1, address & -PAGE_SIZE
    for index in range(state.threads):
        if arena.threads[index].stack_low < start + PAGE_SIZE and start < arena.threads[index].stack_high:
            page.stack_of = index + 1


@compiled(inline="always")
def give_cells(arena: Tables, place: int) -> None:
    state = arena.state[0]
    if arena.page_index[place].cells:
        return
    make_room(arena, EXTENT.cells, (state.cell_pages + 2) * CELLS_PER_PAGE)
    state.cell_pages += 1
    arena.page_index[place].cells = state.cell_pages
    used = arena.cell_pages[state.cell_pages]
    used.place, used.low, used.high = place, CAPACITY.cells, 0


@compiled(inline="always")
def note_stack_touched(arena: Tables, page: PageRow, address: int) -> None:
    if page.stack_of:
        owner = arena.threads[page.stack_of - 1]
        owner.stack_touched = min(owner.stack_touched, max(address, owner.stack_low))


@compiled(inline="always")
def note_used(arena: Tables, page: PageRow, start: int, end: int) -> None:
    """Before the cells of these bytes get a history."""
    used = arena.cell_pages[page.cells]
    used.low, used.high = min(used.low, cell_at(page, start)), max(used.high, cell_at(page, end - 1) + 1)
    note_stack_touched(arena, page, start)


@compiled(inline="always")
def end_of_run(arena: Tables, cell: int, end: int) -> int:
    """Of the whole blocks of cells that hold nothing but the history of this one."""
    cells, history = arena.cells, arena.cells[cell]
    while cell + BLOCK <= end:
        differences = 0
        for offset in range(BLOCK):
            differences |= cells[cell + offset] ^ history
        if differences:
            break
        cell += BLOCK
    return cell


@compiled(inline="always")
def fill(arena: Tables, cell: int, end: int, history: int) -> None:
    for index in range(cell, end):
        arena.cells[index] = history


@compiled(inline="never")
def forget_all(arena: Tables) -> None:
    state = arena.state[0]
    for index in range(1, state.cell_pages + 1):
        used = arena.cell_pages[index]
        arena.page_index[used.place].cells = arena.page_index[used.place].is_exact = 0
        fill(arena, used.low, used.high, 0)
    for index in range(1, state.sheets + 1):
        arena.page_index[arena.sheets[index].page].sheet = 0
    state.cell_pages = state.sheets = state.sheet_pages = state.bitmap_words = 0
    state.generation += 1
