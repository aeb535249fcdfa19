"""Frees the histories that no cell holds any more, and the accesses that no history holds."""

from inspector.races.arena import CAPACITY, CELLS_PER_PAGE, Arena
from inspector.races.kernel.histories import HEADER
from inspector.races.kernel.jit import inlined, jit
from inspector.races.kernel.pages import forget_all

_LEAST_SIZE = 1 << 17  # in cells
# With more than this alive, all is forgotten. That can hide a race, and keeps memory within a few GiB.
_MOST_WORDS = 1 << 27
_MOST_ACCESSES = 1 << 23


@jit
def _move(arena: Arena, history: int) -> int:
    """A history that has moved holds its new place, negated, for its length."""
    state, words = arena.state[0], arena.histories
    length = words[history]
    if length < 0:
        return int(-length)
    moved = state.words
    words[history], words[moved] = -moved, length
    for index in range(HEADER, HEADER + length):
        entry = words[history + index]
        access = arena.accesses[entry >> 8]
        if not access.moved:
            arena.accesses[state.accesses] = access
            access.moved = state.accesses
            state.accesses += 1
        words[moved + index] = access.moved << 8 | entry & 255
    state.words += HEADER + length
    return int(moved)


@jit
def _clear_caches(arena: Arena) -> None:
    for index in range(CAPACITY.sites):
        if arena.sites[index].segment:  # pages that are only read take no memory
            arena.sites[index].segment = 0
    for index in range(CAPACITY.known_changes):
        arena.known_changes[index].key = 0
    for index in range(CAPACITY.known_histories):
        arena.known_histories[index] = 0


@jit
def collect(arena: Arena) -> None:
    state, cells = arena.state[0], arena.cells
    state.space ^= 1
    first_word = state.words = state.space * CAPACITY.histories // 2 + HEADER
    first_access = state.accesses = state.space * CAPACITY.accesses // 2 + 1
    cell_count, last, moved = 0, 0, 0
    for index in range(1, state.cell_pages + 1):
        used = arena.cell_pages[index]
        cell_count += max(used.high - used.low, 0)
        for cell in range(used.low, used.high):
            if cells[cell]:
                if cells[cell] != last:
                    last = cells[cell]
                    moved = _move(arena, last)
                cells[cell] = moved
    if state.words - first_word > _MOST_WORDS or state.accesses - first_access > _MOST_ACCESSES:
        state.words, state.accesses = first_word, first_access
        forget_all(arena)
    # The room to grow pays for the next collection, and a larger program loses more with the caches.
    size = max(cell_count, (state.cell_pages + state.sheet_pages) * CELLS_PER_PAGE // 2, _LEAST_SIZE)
    state.word_limit = state.words + max(state.words - first_word, min(size >> 3, _MOST_WORDS))
    state.access_limit = state.accesses + max(state.accesses - first_access, min(size >> 6, _MOST_ACCESSES))
    _clear_caches(arena)


@inlined
def is_collection_due(arena: Arena) -> bool:
    state = arena.state[0]
    return bool(state.words >= state.word_limit or state.accesses >= state.access_limit)
