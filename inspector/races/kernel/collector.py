"""Frees the histories that no cell holds any more, and the accesses that nothing can race with any more."""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, CELLS_PER_PAGE, EPOCH_BUCKETS, AccessRow, CellPageRow, Tables
from inspector.races.kernel.clocks import epoch_of
from inspector.races.kernel.epochs import classify_epochs, epoch_class
from inspector.races.kernel.growth import new_access
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.histories import HEADER, intern
from inspector.races.records import Role

_LEAST_SIZE = 1 << 17  # in cells
_MOST_SPARE_WORDS = 1 << 27
_MOST_SPARE_ACCESSES = 1 << 23
_WORK_OF_AN_ACCESS = 2


@compiled(inline="never")
def _find_horizon(arena: Tables) -> None:
    """For each slot, an epoch that every fiber is ordered after, and so is every fiber to come.

    Threads that share locks keep it close behind them, and each of their accesses has an epoch of its own.
    """
    state, horizon = arena.state[0], arena.horizon
    for slot in range(state.width):
        horizon[slot] = 0 if state.unbegun else arena.slots[slot].epoch
    for index in range(state.threads):
        fiber, role_above = arena.threads[index].fiber, Role.THREAD
        while fiber:
            if role_above != Role.IMPLICIT_TASK:  # it will join that region before it goes on
                for slot in range(state.width):
                    horizon[slot] = min(horizon[slot], epoch_of(arena, arena.fibers[fiber].clock, slot))
            fiber, role_above = arena.fibers[fiber].below, arena.fibers[fiber].role


@compiled(inline="always")
def _are_alike(one: AccessRow, other: AccessRow) -> bool:
    """But for their epochs and times."""
    code = one.place ^ other.place | one.stack ^ other.stack | one.kind ^ other.kind | one.role ^ other.role
    actor = one.slot ^ other.slot | one.thread ^ other.thread | one.task ^ other.task
    guard = one.mutex ^ other.mutex | one.reducing_team ^ other.reducing_team
    sample = min(one.time, 0) ^ min(other.time, 0)
    return not (code | actor | guard | sample | (one.epoch ^ other.epoch) & 1)


@compiled(inline="always")
def _move_access(arena: Tables, access: AccessRow, merges: bool) -> None:
    number = epoch_class(arena, access) if merges else 0
    place = mix(access.place + access.stack + (number << 20) + access.task) & CAPACITY.known_accesses - 1
    known = int(arena.known_accesses[place]) if number else 0
    twin = arena.accesses[known]
    if known and _are_alike(twin, access) and epoch_class(arena, twin) == number:
        access.moved = known
        return
    moved = new_access(arena)
    arena.accesses[moved] = access
    access.moved = moved
    if number:
        arena.known_accesses[place] = access.moved


@compiled(inline="never")
def _move(arena: Tables, history: int, merges: bool) -> int:
    """A history that has moved holds its new place, inverted, for its length."""
    words = arena.histories
    if words[history] < 0:
        return int(~words[history])
    length = 0
    for index in range(history + HEADER, history + HEADER + words[history]):
        access = arena.accesses[words[index] >> 8]
        if access.epoch > arena.horizon[access.slot]:
            if not access.moved:
                _move_access(arena, access, merges)
            arena.scratch[length] = access.moved << 8 | words[index] & 255
            length += 1
    words[history] = ~intern(arena, length) if length else ~0
    return int(~words[history])


@compiled(inline="never")
def _move_page(arena: Tables, used: CellPageRow, merges: bool) -> None:
    cells, low, high, last, moved = arena.cells, CAPACITY.cells, 0, 0, 0
    for cell in range(used.low, used.high):
        if cells[cell]:
            if cells[cell] != last:
                last = cells[cell]
                moved = _move(arena, last, merges)
            cells[cell] = moved
            if moved:
                low, high = min(low, cell), cell + 1
    used.low, used.high = low, high


@compiled(inline="never")
def _clear_caches(arena: Tables) -> None:
    for index in range(CAPACITY.sites):
        if arena.sites[index].segment:  # pages that are only read take no memory
            arena.sites[index].segment = 0
    for index in range(CAPACITY.known_changes):
        arena.known_changes[index].key = 0
    for index in range(CAPACITY.known_histories):
        arena.known_histories[index] = 0
    for index in range(CAPACITY.known_accesses):
        arena.known_accesses[index] = 0


@compiled(inline="never")
def collect(arena: Tables) -> None:
    state = arena.state[0]
    # Looking at every clock must cost less than moving the accesses does.
    rows = state.accesses - state.space * CAPACITY.accesses // 2
    merges = bool(rows * _WORK_OF_AN_ACCESS > state.ticks + state.highest_clock + state.width * EPOCH_BUCKETS)
    state.space ^= 1
    first_word = state.words = state.space * CAPACITY.histories // 2 + HEADER
    first_access = state.accesses = state.space * CAPACITY.accesses // 2 + 1
    cell_count = 0
    _clear_caches(arena)
    _find_horizon(arena)
    if merges:
        classify_epochs(arena)
    for index in range(1, state.cell_pages + 1):
        _move_page(arena, arena.cell_pages[index], merges)
        cell_count += max(arena.cell_pages[index].high - arena.cell_pages[index].low, 0)
    # The room to grow pays for the next collection, and a larger program loses more with the caches.
    size = max(2 * cell_count, (state.cell_pages + state.sheet_pages) * CELLS_PER_PAGE // 2, _LEAST_SIZE)
    state.word_limit = state.words + max(state.words - first_word, min(size >> 3, _MOST_SPARE_WORDS))
    room = min(size >> (4 if merges else 6), _MOST_SPARE_ACCESSES)  # merging shows that rows come fast
    state.access_limit = state.accesses + max(state.accesses - first_access, room)


@compiled(inline="always")
def is_collection_due(arena: Tables) -> bool:
    state = arena.state[0]
    return bool(state.words >= state.word_limit or state.accesses >= state.access_limit)
