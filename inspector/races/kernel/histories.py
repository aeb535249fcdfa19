"""Histories: the accesses to eight bytes that a later access may still race with.

A history is its length and then its entries, each an access's row << 8 | the bytes that it touched, in order
of slot and then of age. Entries never change, so that any number of cells can share a history, and the change
that an access makes to it is worked out once for all of them.
"""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import THREAD_DEPENDENT, WRITES
from inspector.races.arena import (
    CAPACITY,
    EXTENT,
    HISTORY_LENGTH,
    AccessRow,
    ChangeRow,
    FiberRow,
    Tables,
    ThreadRow,
)
from inspector.races.kernel.fibers import (
    ORDERED,
    OTHER_CHUNK,
    identify,
    is_own,
    is_private,
    is_threads_own,
    order_of,
)
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.handovers import is_handed_over, note_handover
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.whereabouts import note_whereabouts
from inspector.races.records import ATOMIC, Limit, Role

HEADER = 1
_MOST_OF_A_SLOT = 32  # a read and a write of each byte, plain and atomic. More come only of races


@compiled(inline="always")
def _conflict(one: AccessRow, other: AccessRow) -> bool:
    rival_teams = one.reducing_team and other.reducing_team and one.reducing_team != other.reducing_team
    return bool((one.kind | other.kind) & WRITES and (rival_teams or not one.kind & other.kind & ATOMIC))


@compiled(inline="always")
def _stands_for(kind: int, other: int) -> bool:
    """Whatever conflicts with `other` conflicts with `kind` too."""
    return (kind & WRITES) >= (other & WRITES) and (kind & ATOMIC) <= (other & ATOMIC)


@compiled(inline="never")
def _report(arena: Tables, earlier: AccessRow, later: AccessRow, address: int) -> None:
    state = arena.state[0]
    key = (earlier.place >> 32) << 32 ^ (later.place >> 32) & 0xFFFFFFFF | -1 << 63
    key ^= (earlier.thread == later.thread) << 62  # two threads make better evidence, if they come later
    for index in range(state.benign):  # such a race must not hide the same code's race on other memory
        if arena.benign[index].start <= address < arena.benign[index].stop:
            key ^= 1 << 61
            break
    place = mix(key)
    while True:
        place = (place + 1) & (CAPACITY.known_races - 1)
        if arena.known_races[place] == key or state.races == CAPACITY.races:
            return
        if not arena.known_races[place]:
            break
    arena.known_races[place] = key
    arena.race_accesses[2 * state.races] = earlier
    arena.race_accesses[2 * state.races + 1] = later
    note_whereabouts(arena, address)
    state.races += 1


@compiled(inline="always")
def _first_byte(mask: int) -> int:
    byte = 0
    while not mask >> byte & 1:
        byte += 1
    return byte


@compiled(inline="always")
def _is_thread_local(thread: ThreadRow, address: int) -> bool:
    inside = False
    for block in range(thread.blocks):
        inside |= thread.block_low[block] <= address < thread.block_high[block]
    return inside


@compiled(inline="always")
def _carries_over(earlier: AccessRow, later: AccessRow) -> bool:
    """One piece of shared work reads what another wrote to private memory."""
    return bool(earlier.kind & WRITES and not later.kind & WRITES and earlier.role != Role.IMPLICIT_TASK)


@compiled(inline="always")
def _construct(arena: Tables, fiber: FiberRow) -> int:
    return int(mix(arena.stacks[arena.origins[fiber.clock]].code) & CAPACITY.identifying - 1)


@compiled(inline="always")
def _identify_by_access(arena: Tables, thread: ThreadRow, fiber: FiberRow) -> None:
    """The filter may skip such accesses later, and then the construct's past must stand for them."""
    arena.identifying[_construct(arena, fiber)] = 1
    identify(arena, thread, fiber)


@compiled(inline="always")
def _makes_redundant(fiber: FiberRow, earlier: AccessRow, later: AccessRow, order: int) -> bool:
    """What a fiber did since it last published anything looks alike to every other fiber."""
    if not is_own(fiber, earlier) or earlier.epoch <= fiber.released_epoch:
        return False
    if earlier.place & ~later.place & THREAD_DEPENDENT:  # it would excuse what the later one does not
        return False
    like_chunk = order == OTHER_CHUNK and not (earlier.epoch ^ fiber.epoch) & 1 and not fiber.simd_epoch
    repeats = like_chunk and (earlier.place == later.place or not later.kind & WRITES)
    return bool((earlier.epoch == fiber.epoch or repeats) and _stands_for(earlier.kind, later.kind))


@compiled(inline="always")
def _supersedes(fiber: FiberRow, earlier: AccessRow, later: AccessRow, order: int) -> bool:
    """Whatever races with the earlier access races with the later one too.

    No clock can be ordered after an epoch of a slot and not after the fibers that had the slot before. So a
    history needs only a few entries for each slot, however many tasks there are.
    """
    had_slot_before = earlier.slot == fiber.slot and earlier.epoch < fiber.first_epoch
    return (order == ORDERED or had_slot_before) and _stands_for(later.kind, earlier.kind)


@compiled(inline="never")
def _insert(arena: Tables, length: int, access: int, mask: int) -> int:
    entries, slot = arena.scratch, arena.accesses[access].slot
    own = oldest = 0
    for index in range(length):
        if arena.accesses[entries[index] >> 8].slot == slot:
            own, oldest = own + 1, oldest if own else index
    if own >= _MOST_OF_A_SLOT or length == HISTORY_LENGTH:
        arena.state[0].passed_limits |= Limit.HISTORY
        length -= 1
        for index in range(oldest, length):
            entries[index] = entries[index + 1]
    index = length
    while index and arena.accesses[entries[index - 1] >> 8].slot > slot:
        entries[index] = entries[index - 1]
        index -= 1
    entries[index] = access << 8 | mask
    return length + 1


@compiled(inline="never")
def intern(arena: Tables, length: int) -> int:
    state, entries, words = arena.state[0], arena.scratch, arena.histories
    key = length
    for index in range(length):
        key = key * 1_000_003 + entries[index]
    place = mix(key) & (CAPACITY.known_histories - 1)
    history = int(arena.known_histories[place])
    if words[history] == length:
        differences = 0
        for index in range(length):
            differences |= words[history + HEADER + index] ^ entries[index]
        if not differences:
            return history
    history = int(state.words)
    make_room(arena, EXTENT.histories + state.space, history + HEADER + length)
    words[history] = length
    for index in range(length):
        words[history + HEADER + index] = entries[index]
    state.words += HEADER + length
    arena.known_histories[place] = history
    return history


@compiled(inline="always")
def _known_change(arena: Tables, history: int, access: int, mask: int) -> ChangeRow:
    """Only the top of a product depends on all of the key, and this is the hottest look-up."""
    key = history << 32 ^ access << 8 ^ mask
    return arena.known_changes[key * 0x2545F4914F6CDD1D >> 50 & CAPACITY.known_changes - 1]


@compiled(inline="always")
def _is_change(known: ChangeRow, history: int, access: int, mask: int) -> bool:
    return not (known.key ^ (history << 32 | access) | known.result & 255 ^ mask)


@compiled(inline="always")
def _remember(arena: Tables, history: int, access: int, mask: int, result: int) -> None:
    known = _known_change(arena, history, access, mask)
    known.key, known.result = history << 32 | access, result << 8 | mask


@compiled(inline="never")
def _work_out(arena: Tables, history: int, access: int, mask: int, cell_address: int) -> int:
    """Reports races, and gives the new history."""
    later = arena.accesses[access]
    thread = arena.threads[later.thread]
    fiber = arena.fibers[thread.fiber]
    is_followed = later.place & THREAD_DEPENDENT
    if not fiber.knows_thread and (
        (not is_followed and _is_thread_local(thread, cell_address + _first_byte(mask)))
        or (arena.state[0].skips and arena.identifying[_construct(arena, fiber)])
    ):
        _identify_by_access(arena, thread, fiber)
    entries, length, unrecorded, changed, holds_anywhere = arena.scratch, 0, mask, False, True
    for index in range(history + HEADER, history + HEADER + arena.histories[history]):
        entry = arena.histories[index]
        shared = entry & mask
        if shared:
            earlier = arena.accesses[entry >> 8]
            order = order_of(arena, fiber, earlier)
            if order != ORDERED and _conflict(earlier, later):
                address = cell_address + _first_byte(shared)
                if is_private(thread, fiber, order, address):
                    if order == OTHER_CHUNK and not is_followed and _carries_over(earlier, later):
                        _identify_by_access(arena, thread, fiber)
                    order, holds_anywhere = ORDERED, False
                elif is_threads_own(arena, thread, order, earlier, later):
                    order = ORDERED
                else:
                    _report(arena, earlier, later, address)
            elif is_handed_over(arena, fiber, earlier, later) and _conflict(earlier, later):
                note_handover(arena, earlier, later)
            if _makes_redundant(fiber, earlier, later, order):
                unrecorded &= ~shared
            elif _supersedes(fiber, earlier, later, order):
                entry &= ~shared
                changed = True
        if entry & 255:
            entries[length] = entry
            length += 1
    for index in range(length):
        if entries[index] >> 8 == access:
            changed |= bool(unrecorded)
            entries[index] |= unrecorded
            unrecorded = 0
    if unrecorded:
        length = _insert(arena, length, access, unrecorded)
    result = intern(arena, length) if unrecorded or changed else history
    if holds_anywhere:
        _remember(arena, history, access, mask, result)
    return result


@compiled(inline="always")
def after_access(arena: Tables, history: int, access: int, mask: int, cell_address: int) -> int:
    known = _known_change(arena, history, access, mask)
    if _is_change(known, history, access, mask):
        return int(known.result >> 8)
    return _work_out(arena, history, access, mask, cell_address)


@compiled(inline="never")
def _work_out_past_read(arena: Tables, history: int, access: int, mask: int, first: int, last: int) -> int:
    read, length, in_simd, unrecorded = arena.accesses[access], 0, 0, mask
    for index in range(history + HEADER, history + HEADER + arena.histories[history]):
        entry = arena.histories[index]
        other = arena.accesses[entry >> 8]
        if other.slot == read.slot and other.epoch <= last and not (other.epoch ^ read.epoch) & 1:
            if first <= other.epoch <= read.epoch:  # the oldest of a span stands for all
                unrecorded &= ~entry
            elif first <= other.epoch or not (read.epoch & 1 or read.role == Role.SIMD_LANE):
                entry &= ~unrecorded
            elif other.role == Role.SIMD_LANE:  # of the simd loops that have ended, the first is enough
                entry, in_simd = entry & ~(in_simd & unrecorded), in_simd | entry
        if entry & 255:
            arena.scratch[length] = entry
            length += 1
    result = intern(arena, _insert(arena, length, access, unrecorded) if unrecorded else length)
    _remember(arena, history, access, mask, result)
    return result


@compiled(inline="always")
def with_past_read(arena: Tables, history: int, access: int, mask: int, first: int, last: int) -> int:
    """For a history of reads alone. The read's span went from the epoch `first` to at least `last`."""
    known = _known_change(arena, history, access, mask)
    if _is_change(known, history, access, mask):
        return int(known.result >> 8)
    return _work_out_past_read(arena, history, access, mask, first, last)


@compiled(inline="never")
def without_bytes(arena: Tables, history: int, mask: int) -> int:
    length = 0
    for index in range(history + HEADER, history + HEADER + arena.histories[history]):
        entry = arena.histories[index] & ~mask
        if entry & 255:
            arena.scratch[length] = entry
            length += 1
    return intern(arena, length) if length else 0
