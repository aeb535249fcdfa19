"""Histories as they are stored: a length, and then that many entries.

An entry names an access's row and the bytes of a cell that it touched. Stored histories never change, so any
number of cells can share one.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, EXTENT, AccessRow, Tables
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.hashing import mix

HEADER = 1
_MASK_BITS = 8
ALL_BYTES = (1 << _MASK_BITS) - 1


@compiled(inline="always")
def entry_of(access: int, mask: int) -> int:
    return access << _MASK_BITS | mask


@compiled(inline="always")
def access_of(arena: Tables, entry: int) -> AccessRow:
    return arena.accesses[entry >> _MASK_BITS]


@compiled(inline="always")
def is_entry_of(entry: int, access: int) -> bool:
    return entry >> _MASK_BITS == access


@compiled(inline="always")
def end_of(arena: Tables, history: int) -> int:
    """Its entries are the words from `history + HEADER` up to this one."""
    return int(history + HEADER + arena.histories[history])


@compiled(inline="never")
def intern(arena: Tables, length: int, first: int = 0) -> int:
    """The history of these entries of `scratch`."""
    state, entries, words = arena.state[0], arena.scratch, arena.histories
    key = length
    for index in range(length):
        key = key * 1_000_003 + entries[first + index]
    known, tag = arena.known_histories[mix(key) & CAPACITY.known_histories - 1], key & 0x7FFFFFFF
    history = int(known.history)
    if known.tag == tag and words[history] == length:  # the tag saves a cache miss
        differences = 0
        for index in range(length):
            differences |= words[history + HEADER + index] ^ entries[first + index]
        if not differences:
            return history
    history = int(state.words)
    make_room(arena, EXTENT.histories + state.space, history + HEADER + length)
    words[history] = length
    for index in range(length):
        words[history + HEADER + index] = entries[first + index]
    state.words += HEADER + length
    known.history, known.tag = history, tag
    return history


@compiled(inline="never")
def without_bytes(arena: Tables, history: int, mask: int) -> int:
    length = 0
    for index in range(history + HEADER, end_of(arena, history)):
        entry = arena.histories[index] & ~mask
        if entry & ALL_BYTES:
            arena.scratch[length] = entry
            length += 1
    return intern(arena, length) if length else 0
