"""Histories: the accesses to eight bytes that a later access may still race with.

This is happens-before detection with vector clocks, in which an access is stamped with one epoch, as in
Flanagan and Freund's FastTrack. It departs from that in three ways. A history lists accesses, not a clock of
reads, so that a report can name each. Cells share histories (see entries.py), so the change that an access
makes is worked out once for all of them. And one fiber's chunks and lanes can race (see fibers.py).

An access leaves a history only when another there races with whatever it would. One thing can be missed: a
further pair of lines, on bytes that are already reported as racing with hundreds of accesses.
"""

from inspector.compiled.functions import compiled
from inspector.machine.probe_codes import THREAD_DEPENDENT, WRITES
from inspector.races.arena import CAPACITY, AccessRow, ChangeRow, FiberRow, Tables, ThreadRow
from inspector.races.kernel.archives import insert, is_archive
from inspector.races.kernel.entries import ALL_BYTES, HEADER, access_of, end_of, intern, is_entry_of
from inspector.races.kernel.fibers import (
    ORDERED,
    OTHER_CHUNK,
    identify,
    is_own,
    is_private,
    is_threads_own,
    order_of,
)
from inspector.races.kernel.handovers import code_of, is_handed_over, note_handover
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.slots import settle
from inspector.races.kernel.whereabouts import note_whereabouts
from inspector.races.records import ATOMIC, Role

_PRIVATE = 4  # beside the orders of fibers.py: as good as ordered, but only at this address
_NO_RACE = 1 << ORDERED | 1 << _PRIVATE  # a set of orders
_MOST_RACING = 256  # entries of an archive
# The low bits of the keys of known races, whose other bits are two probes' addresses.
_IS_KEY, _ON_ONE_THREAD, _IS_BENIGN = 1, 2, 4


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
    key = (code_of(earlier.place) << 32 ^ code_of(later.place) & 0xFFFFFFFF) << 3 | _IS_KEY
    if earlier.thread == later.thread:  # two threads make better evidence, if they come later
        key |= _ON_ONE_THREAD
    for index in range(state.benign):  # such a race must not hide the same code's race on other memory
        if arena.benign[index].start <= address < arena.benign[index].stop:
            key |= _IS_BENIGN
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
    return int(mix(arena.stacks[arena.clocks[fiber.clock].origin].code) & CAPACITY.identifying - 1)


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
def _known_change(arena: Tables, history: int, access: int, mask: int) -> ChangeRow:
    """Only the top of a product depends on all of the key, and this is the hottest look-up."""
    key = history << 32 ^ access << 8 ^ mask
    return arena.known_changes[key * 0x2545F4914F6CDD1D >> 50 & CAPACITY.known_changes - 1]


@compiled(inline="always")
def _is_change(known: ChangeRow, history: int, access: int, mask: int) -> bool:
    return not (int(known.history) ^ history | int(known.access) ^ access | int(known.mask) ^ mask)


@compiled(inline="always")
def _remember(arena: Tables, history: int, access: int, mask: int, result: int) -> None:
    known = _known_change(arena, history, access, mask)
    known.history, known.access, known.mask, known.result = history, access, mask, result


@compiled(inline="always")
def _judge(arena: Tables, earlier: AccessRow, later: AccessRow, cell_address: int, shared: int) -> int:
    """Reports their race, if they have one, and gives their order. They both touched the bytes `shared`."""
    thread = arena.threads[later.thread]
    fiber = arena.fibers[thread.fiber]
    settle(arena, earlier)
    order = order_of(arena, fiber, earlier)
    if order != ORDERED and _conflict(earlier, later):
        address = cell_address + _first_byte(shared)
        if is_private(thread, fiber, order, address):
            if order == OTHER_CHUNK and not later.place & THREAD_DEPENDENT and _carries_over(earlier, later):
                _identify_by_access(arena, thread, fiber)
            return _PRIVATE
        if is_threads_own(arena, thread, fiber, order, earlier, later):
            return ORDERED
        _report(arena, earlier, later, address)
    elif is_handed_over(arena, fiber, earlier, later) and _conflict(earlier, later):
        note_handover(arena, earlier, later)
    return order


@compiled(inline="never")
def _judge_archive(arena: Tables, archive: AccessRow, later: AccessRow, cell_address: int, mask: int) -> int:
    """Gives the set of the orders."""
    orders = 0
    for index in range(archive.epoch + HEADER, end_of(arena, archive.epoch)):
        earlier, shared = access_of(arena, arena.histories[index]), arena.histories[index] & mask
        if shared and is_archive(earlier):
            orders |= _judge_archive(arena, earlier, later, cell_address, shared)
        elif shared:
            orders |= 1 << _judge(arena, earlier, later, cell_address, shared)
    return orders


@compiled(inline="always")
def _is_long(arena: Tables, archive: AccessRow) -> bool:
    last = access_of(arena, arena.histories[end_of(arena, archive.epoch) - 1])
    older = arena.histories[last.epoch] if is_archive(last) else 0
    return bool(arena.histories[archive.epoch] + older > _MOST_RACING)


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
    entries, length, unrecorded, changed, all_orders = arena.scratch, 0, mask, False, 0
    for index in range(history + HEADER, end_of(arena, history)):
        entry = arena.histories[index]
        earlier, shared, is_superseded = access_of(arena, entry), entry & mask, False
        if shared and not is_archive(earlier):
            order = _judge(arena, earlier, later, cell_address, shared)
            all_orders |= 1 << order
            if _makes_redundant(fiber, earlier, later, order):
                unrecorded &= ~shared
            else:  # what is unordered with the earlier one is unordered with the later one too
                is_superseded = 1 << order & _NO_RACE != 0 and _stands_for(later.kind, earlier.kind)
        elif shared and _conflict(earlier, later):
            orders = _judge_archive(arena, earlier, later, cell_address, shared)
            all_orders |= orders
            # Otherwise each of a million tasks that race on one variable would meet all the others.
            is_superseded = (
                _is_long(arena, earlier) if orders & ~_NO_RACE else _stands_for(later.kind, earlier.kind)
            )
        if is_superseded:
            entry, changed = entry & ~shared, True
        if entry & ALL_BYTES:
            entries[length] = entry
            length += 1
    for index in range(length):
        if is_entry_of(entries[index], access):
            changed |= bool(unrecorded)
            entries[index] |= unrecorded
            unrecorded = 0
    if unrecorded:
        length = insert(arena, length, access, unrecorded)
    result = intern(arena, length) if unrecorded or changed else history
    if not all_orders & 1 << _PRIVATE:
        _remember(arena, history, access, mask, result)
    return result


@compiled(inline="always")
def after_access(arena: Tables, history: int, access: int, mask: int, cell_address: int) -> int:
    known = _known_change(arena, history, access, mask)
    if _is_change(known, history, access, mask):
        return int(known.result)
    return _work_out(arena, history, access, mask, cell_address)


@compiled(inline="never")
def _work_out_past_read(arena: Tables, history: int, access: int, mask: int, first: int, last: int) -> int:
    read, length, in_simd, unrecorded = arena.accesses[access], 0, 0, mask
    for index in range(history + HEADER, end_of(arena, history)):
        entry = arena.histories[index]
        other = access_of(arena, entry)
        is_same_fiber = other.slot == read.slot and not (other.is_inherited or read.is_inherited)
        if is_same_fiber and other.epoch <= last and not (other.epoch ^ read.epoch) & 1:
            if first <= other.epoch <= read.epoch:  # the oldest of a span stands for all
                unrecorded &= ~entry
            elif first <= other.epoch or not (read.epoch & 1 or read.role == Role.SIMD_LANE):
                entry &= ~unrecorded
            elif other.role == Role.SIMD_LANE:  # of the simd loops that have ended, the first is enough
                entry, in_simd = entry & ~(in_simd & unrecorded), in_simd | entry
        if entry & ALL_BYTES:
            arena.scratch[length] = entry
            length += 1
    result = intern(arena, insert(arena, length, access, unrecorded) if unrecorded else length)
    _remember(arena, history, access, mask, result)
    return result


@compiled(inline="always")
def with_past_read(arena: Tables, history: int, access: int, mask: int, first: int, last: int) -> int:
    """For a history of reads alone. The read's span went from the epoch `first` to at least `last`."""
    known = _known_change(arena, history, access, mask)
    if _is_change(known, history, access, mask):
        return int(known.result)
    return _work_out_past_read(arena, history, access, mask, first, last)
