"""Histories: the accesses to eight bytes that a later access may still race with.

A history is its length, its stamp, and then its entries, each an access's row << 8 | the bytes that it
touched, in order of slot and then of age. Entries never change, so that any number of cells can share a
history, and the change that an access makes to it is worked out once for all of them.

The stamp is a strand's segment << 32, and below that for each kind of access the bytes that it may touch with
no race and no change. Most accesses need look no further.
"""

from inspector.races.arena import CAPACITY, HISTORY_LENGTH, Arena
from inspector.races.kernel.jit import Row, inlined, jit, mix
from inspector.races.kernel.strands import (
    ORDERED,
    OTHER_CHUNK,
    identify,
    is_own,
    is_private,
    order_of,
)
from inspector.races.records import ATOMIC, WRITES, Role

HEADER = 2

# What else came of an access.
_PARTICULAR = 0  # at another address it might have raced
_USUAL = 1
_QUIET = 2  # it changed nothing and raced with nothing


@inlined
def _conflict(one: Row, other: Row) -> bool:
    rival_teams = one.reducing_team and other.reducing_team and one.reducing_team != other.reducing_team
    return bool((one.kind | other.kind) & WRITES and (rival_teams or not one.kind & other.kind & ATOMIC))


@inlined
def _stands_for(kind: int, other: int) -> bool:
    """Whatever conflicts with `other` conflicts with `kind` too."""
    return (kind & WRITES) >= (other & WRITES) and (kind & ATOMIC) <= (other & ATOMIC)


@jit
def _report(arena: Arena, earlier: Row, later: Row, address: int) -> None:
    state = arena.state[0]
    key = (earlier.place >> 32) << 32 ^ (later.place >> 32) & 0xFFFFFFFF | 1 << 63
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
    race = arena.races[state.races]
    race.address, race.thread_of_stack = address, -1
    for index in range(state.threads):
        if arena.threads[index].stack_low <= address < arena.threads[index].stack_high:
            race.thread_of_stack = index
    state.races += 1


@inlined
def _first_byte(mask: int) -> int:
    byte = 0
    while not mask >> byte & 1:
        byte += 1
    return byte


@inlined
def _is_thread_local(thread: Row, address: int) -> bool:
    inside = False
    for block in range(thread.blocks):
        inside |= thread.block_low[block] <= address < thread.block_high[block]
    return inside


@inlined
def _carries_over(earlier: Row, later: Row) -> bool:
    """One piece of shared work reads what another wrote to private memory."""
    return bool(earlier.kind & WRITES and not later.kind & WRITES and earlier.role != Role.MEMBER)


@inlined
def _makes_redundant(strand: Row, earlier: Row, later: Row, order: int) -> bool:
    """What a strand did since it last published anything looks alike to every other strand."""
    if not is_own(strand, earlier) or earlier.epoch <= strand.released_epoch:
        return False
    like_chunk = order == OTHER_CHUNK and not (earlier.epoch ^ strand.epoch) & 1 and not strand.lanes_epoch
    repeats = like_chunk and (earlier.place == later.place or not later.kind & WRITES)
    return bool((earlier.epoch == strand.epoch or repeats) and _stands_for(earlier.kind, later.kind))


@jit
def _insert(arena: Arena, length: int, access: int, mask: int) -> int:
    entries, slot = arena.scratch, arena.accesses[access].slot
    if length == HISTORY_LENGTH:
        dropped = 0
        for index in range(length):
            if not arena.accesses[entries[index] >> 8].kind & WRITES:
                dropped = index
                break
        length -= 1
        for index in range(dropped, length):
            entries[index] = entries[index + 1]
    index = length
    while index and arena.accesses[entries[index - 1] >> 8].slot > slot:
        entries[index] = entries[index - 1]
        index -= 1
    entries[index] = access << 8 | mask
    return length + 1


@jit
def _intern(arena: Arena, length: int) -> int:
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
    words[history], words[history + 1] = length, 0
    for index in range(length):
        words[history + HEADER + index] = entries[index]
    state.words += HEADER + length
    arena.known_histories[place] = history
    return history


@jit
def _work_out(arena: Arena, history: int, access: int, mask: int, cell_address: int) -> tuple[int, int]:
    """Reports races. Gives the new history, and what else came of the access."""
    later = arena.accesses[access]
    thread = arena.threads[later.thread]
    strand = arena.strands[thread.strand]
    if not strand.knows_thread and _is_thread_local(thread, cell_address + _first_byte(mask)):
        identify(arena, thread, strand)
    if strand.chunk_role:
        arena.chunk_budgets[strand.chunk_budget].spent += 1
    entries, length, unrecorded, outcome, changed = arena.scratch, 0, mask, _QUIET, False
    for index in range(history + HEADER, history + HEADER + arena.histories[history]):
        entry = arena.histories[index]
        shared = entry & mask
        if shared:
            earlier = arena.accesses[entry >> 8]
            order = order_of(arena, strand, earlier)
            if order != ORDERED and _conflict(earlier, later):
                address = cell_address + _first_byte(shared)
                if is_private(thread, strand, order, address):
                    if order == OTHER_CHUNK and _carries_over(earlier, later):
                        identify(arena, thread, strand)
                    order, outcome = ORDERED, _PARTICULAR
                else:
                    _report(arena, earlier, later, address)
                    outcome = min(outcome, _USUAL)
            if _makes_redundant(strand, earlier, later, order):
                unrecorded &= ~shared
            elif order == ORDERED and _stands_for(later.kind, earlier.kind):
                entry &= ~shared
                changed = True
        if entry & 255:
            entries[length] = entry
            length += 1
    if not unrecorded and not changed:
        return history, outcome
    for index in range(length):
        if entries[index] >> 8 == access:
            entries[index] |= unrecorded
            unrecorded = 0
    if unrecorded:
        length = _insert(arena, length, access, unrecorded)
    return _intern(arena, length), min(outcome, _USUAL)


@inlined
def is_quiet(arena: Arena, history: int, segment: int, kind: int, mask: int) -> bool:
    stamp = arena.histories[history + 1]
    return bool(stamp >> 32 == segment and not ~stamp & mask << 8 * kind)


@inlined
def _change_key(history: int, access: int, mask: int) -> int:
    return history << 34 | access << 8 | mask


@inlined
def _known_change(arena: Arena, history: int, access: int, mask: int) -> Row:
    return arena.known_changes[mix(_change_key(history, access, mask)) & (CAPACITY.known_changes - 1)]


@inlined
def after_access(arena: Arena, history: int, access: int, mask: int, cell_address: int) -> int:
    key, known = _change_key(history, access, mask), _known_change(arena, history, access, mask)
    if known.key != key:
        result, outcome = _work_out(arena, history, access, mask, cell_address)
        if outcome == _PARTICULAR:
            return result
        known.key, known.history, known.is_quiet = key, result, outcome == _QUIET
    if known.is_quiet:
        _stamp(arena, history, arena.accesses[access], mask)
    return int(known.history)


@jit
def _stamp(arena: Arena, history: int, access: Row, mask: int) -> None:
    segment = arena.strands[arena.threads[access.thread].strand].segment
    stamp = arena.histories[history + 1]
    stamp = stamp if stamp >> 32 == segment else segment << 32
    arena.histories[history + 1] = stamp | mask << 8 * access.kind | (mask if access.kind == WRITES else 0)


@jit
def with_past_read(arena: Arena, history: int, access: int, mask: int, first: int, last: int) -> int:
    """For a history of reads alone. The read's span went from the epoch `first` to at least `last`."""
    known = _known_change(arena, history, access, mask)
    if known.key == _change_key(history, access, mask):
        return int(known.history)
    known.key, known.is_quiet = _change_key(history, access, mask), False
    read, length = arena.accesses[access], 0
    for index in range(history + HEADER, history + HEADER + arena.histories[history]):
        entry = arena.histories[index]
        other = arena.accesses[entry >> 8]
        if other.slot == read.slot and other.epoch <= last and not (other.epoch ^ read.epoch) & 1:
            if first <= other.epoch <= read.epoch:  # the oldest of a span stands for all
                mask &= ~entry
            elif first <= other.epoch or not read.epoch & 1:
                entry &= ~mask
        if entry & 255:
            arena.scratch[length] = entry
            length += 1
    known.history = _intern(arena, _insert(arena, length, access, mask) if mask else length)
    return int(known.history)


@jit
def without_bytes(arena: Arena, history: int, mask: int) -> int:
    length = 0
    for index in range(history + HEADER, history + HEADER + arena.histories[history]):
        entry = arena.histories[index] & ~mask
        if entry & 255:
            arena.scratch[length] = entry
            length += 1
    return _intern(arena, length) if length else 0
