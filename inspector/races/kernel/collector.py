"""Frees the histories that no cell holds, the accesses that nothing can race with, and the slots of neither.

It is a copying collector with two spaces, and its roots are the cells.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, CELLS_PER_PAGE, EXTENT, AccessRow, CellPageRow, Tables
from inspector.races.kernel.archives import is_archive
from inspector.races.kernel.clocks import epoch_of
from inspector.races.kernel.entries import ALL_BYTES, HEADER, access_of, end_of, entry_of, intern
from inspector.races.kernel.epochs import classify_epochs, epoch_class
from inspector.races.kernel.growth import make_room, new_access
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.slots import begin_census, keep_slot, settle
from inspector.races.records import Role

# These only pace the collections.
_LEAST_SIZE = 1 << 17  # in cells
_MOST_SPARE_WORDS = 1 << 27
_MOST_SPARE_ACCESSES = 1 << 23
_WORK_OF_AN_ACCESS = 2

_DEAD = -1  # as an access's `moved`


@compiled(inline="always")
def _list_observers(arena: Tables) -> int:
    """The clocks that all later accesses will be ordered after one of. Gives 0 if they cannot be listed."""
    state, count = arena.state[0], 0
    for index in range(0 if state.unbegun else state.threads):
        fiber, role_above = arena.threads[index].fiber, Role.THREAD
        while fiber:
            if count == CAPACITY.observers:
                return 0
            if role_above != Role.IMPLICIT_TASK:  # it will join that region before it goes on
                arena.observers[count] = arena.fibers[fiber].clock
                count += 1
            fiber, role_above = arena.fibers[fiber].below, arena.fibers[fiber].role
    return count


@compiled(inline="never")
def _find_horizon(arena: Tables) -> None:
    """For each slot, an epoch that every fiber is ordered after, and so is every fiber to come.

    Threads that share locks keep it close behind them, and each of their accesses has an epoch of its own.
    """
    count = _list_observers(arena)
    for index in range(1, arena.state[0].slots + 1):
        slot, observer = arena.slots[index], count
        horizon = slot.epoch if count and not slot.heir else 0
        while observer and horizon > slot.first_epoch:
            observer -= 1
            horizon = min(horizon, epoch_of(arena, arena.observers[observer], index))
        slot.horizon = max(horizon, slot.first_epoch)


@compiled(inline="always")
def _are_alike(one: AccessRow, other: AccessRow) -> bool:
    """But for their epochs and times."""
    code = one.place ^ other.place | one.stack ^ other.stack | one.kind ^ other.kind | one.role ^ other.role
    actor = one.slot ^ other.slot | one.thread ^ other.thread | one.task ^ other.task
    actor |= one.host ^ other.host | one.is_inherited ^ other.is_inherited
    guard = one.mutex ^ other.mutex | one.reducing_team ^ other.reducing_team
    sample = min(one.time, 0) ^ min(other.time, 0)
    return not (code | actor | guard | sample | (one.epoch ^ other.epoch) & 1)


@compiled(inline="always")
def _copy_access(arena: Tables, access: AccessRow) -> int:
    moved = new_access(arena)
    arena.accesses[moved] = access
    return moved


@compiled(inline="always")
def _move_access(arena: Tables, access: AccessRow) -> int:
    settle(arena, access)
    if access.epoch <= arena.slots[access.slot].horizon:
        return _DEAD
    keep_slot(arena, access.slot)
    number = epoch_class(arena, access)
    if not number:
        return _copy_access(arena, access)
    place = mix(access.place + access.stack + (number << 20) + access.task) & CAPACITY.known_accesses - 1
    known = int(arena.known_accesses[place])
    twin = arena.accesses[known]
    if not (known and _are_alike(twin, access) and epoch_class(arena, twin) == number):
        arena.known_accesses[place] = _copy_access(arena, access)
    return int(arena.known_accesses[place])


@compiled(inline="never")
def _move(arena: Tables, history: int) -> int:
    """A history that has moved holds its new place, inverted, for its length."""
    words = arena.histories
    if words[history] < 0:
        return int(~words[history])
    for index in range(history + HEADER, end_of(arena, history)):
        access = access_of(arena, words[index])
        if not access.moved and is_archive(access):
            access.epoch = _move(arena, access.epoch)
            access.moved = _copy_access(arena, access) if access.epoch else _DEAD
        elif not access.moved:
            access.moved = _move_access(arena, access)
    make_room(arena, EXTENT.scratch, words[history])
    length = 0
    for index in range(history + HEADER, end_of(arena, history)):
        moved = access_of(arena, words[index]).moved
        if moved != _DEAD:
            arena.scratch[length] = entry_of(moved, words[index] & ALL_BYTES)
            length += 1
    words[history] = ~intern(arena, length) if length else ~0
    return int(~words[history])


@compiled(inline="never")
def _keep_sheets_slots(arena: Tables) -> None:
    for index in range(1, arena.state[0].sheets + 1):
        for is_latest in range(not arena.sheets[index].earlier, 2):
            access = arena.sheet_accesses[2 * index + is_latest]
            settle(arena, access)
            keep_slot(arena, access.slot)


@compiled(inline="never")
def _move_page(arena: Tables, used: CellPageRow) -> None:
    cells, low, high, last, moved = arena.cells, CAPACITY.cells, 0, 0, 0
    for cell in range(used.low, used.high):
        if cells[cell]:
            if cells[cell] != last:
                last = cells[cell]
                moved = _move(arena, last)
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
        arena.known_changes[index].access = 0
    for index in range(CAPACITY.known_histories):
        arena.known_histories[index].history = 0
    for index in range(CAPACITY.known_accesses):
        arena.known_accesses[index] = 0


@compiled(inline="never")
def collect(arena: Tables) -> None:
    state = arena.state[0]
    rows = state.accesses - state.space * CAPACITY.accesses // 2
    state.space ^= 1
    first_word = state.words = state.space * CAPACITY.histories // 2 + HEADER
    first_access = state.accesses = state.space * CAPACITY.accesses // 2 + 1
    cell_count = 0
    _clear_caches(arena)
    _find_horizon(arena)
    merges = classify_epochs(arena, rows * _WORK_OF_AN_ACCESS)  # which must cost less than moving them does
    begin_census(arena)
    _keep_sheets_slots(arena)
    for index in range(1, state.cell_pages + 1):
        _move_page(arena, arena.cell_pages[index])
        cell_count += max(arena.cell_pages[index].high - arena.cell_pages[index].low, 0)
    # The room to grow pays for the next collection, and a larger program loses more with the caches.
    size = max(2 * cell_count, (state.cell_pages + state.sheet_pages) * CELLS_PER_PAGE // 2, _LEAST_SIZE)
    state.word_limit = state.words + max(state.words - first_word >> 1, min(size >> 3, _MOST_SPARE_WORDS))
    room = min(size >> (4 if merges else 6), _MOST_SPARE_ACCESSES)  # merging shows that rows come fast
    state.access_limit = state.accesses + max(state.accesses - first_access, room, state.slots >> 2)


@compiled(inline="always")
def is_collection_due(arena: Tables) -> bool:
    state = arena.state[0]
    return bool(state.words >= state.word_limit or state.accesses >= state.access_limit)
