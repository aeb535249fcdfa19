"""Ends the history of memory that will be used for something else."""

from inspector.compiled.functions import compiled
from inspector.machine.run_queue import MOST_LIVE_THREADS
from inspector.races.arena import EXTENT, PAGE_SIZE, Tables, ThreadRow
from inspector.races.kernel.cells import mask_of
from inspector.races.kernel.entries import without_bytes
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.pages import (
    cell_at,
    fill,
    page_end,
    place_of,
)
from inspector.races.kernel.replay import make_exact


@compiled(inline="always")
def has_cells(arena: Tables, place: int) -> bool:
    """It gets them if anything is known of it."""
    page = arena.page_index[place]
    if page.sheet and not page.is_exact:
        make_exact(arena, place)
    return bool(page.cells)


@compiled(inline="never")
def forget(arena: Tables, start: int, end: int) -> None:
    arena.state[0].generation += 1
    while start < end:
        stop, place = min(end, page_end(start)), place_of(arena, start)
        while start < stop and has_cells(arena, place):
            cell, count = cell_at(arena.page_index[place], start), 0 if start & 7 else stop - start >> 3
            if count:
                fill(arena, cell, cell + count, 0)
                start += 8 * count
            else:
                size = min(stop - start, 8 - (start & 7))
                arena.cells[cell] = without_bytes(arena, int(arena.cells[cell]), mask_of(start, size))
                start += size
        start = stop


@compiled(inline="never")
def adopt_stack(arena: Tables, index: int, low: int, high: int) -> None:
    state, thread = arena.state[0], arena.threads[index]
    make_room(arena, EXTENT.threads, index + 2 * MOST_LIVE_THREADS)  # others may be named before they begin
    state.threads = max(state.threads, index + 1)
    thread.stack_low, thread.stack_high, thread.stack_touched = low, high, high
    forget(arena, low, high)
    for address in range(low & -PAGE_SIZE, high, PAGE_SIZE):
        page = arena.page_index[place_of(arena, address)]
        if page.number:
            page.stack_of = index + 1


@compiled(inline="never")
def forget_dead_frames(arena: Tables, thread: ThreadRow, stack_pointer: int) -> None:
    if thread.stack_touched < stack_pointer:
        forget(arena, thread.stack_touched & -8, stack_pointer)
        thread.stack_touched = stack_pointer
