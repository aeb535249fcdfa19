"""Keeps histories short without forgetting: many unordered accesses of one kind become a single entry.

That entry's access is an *archive*. It has their kind, and only an access that conflicts with that kind looks
inside. So a million tasks can read one variable at a constant cost each, and a write is still checked against
all of them. An archive may hold an older one, which is over twice as long, as in a log-structured merge tree.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, EXTENT, AccessRow, Tables
from inspector.races.kernel.entries import ALL_BYTES, HEADER, access_of, end_of, entry_of, intern
from inspector.races.kernel.growth import make_room, new_access
from inspector.races.kernel.hashing import mix
from inspector.races.kernel.slots import settle
from inspector.races.records import Role

_MOST_OF_A_KIND = 10  # entries for one byte
_SEVERAL_TEAMS = -1  # as a reducing team: a rival of each


@compiled(inline="always")
def is_archive(access: AccessRow) -> bool:
    """Its `epoch` is then the history that it holds."""
    return bool(access.role == Role.ARCHIVE)


@compiled(inline="always")
def _piece(arena: Tables, access: AccessRow) -> int:
    """Its fiber tells its present chunk, iteration and lane from the earlier ones."""
    fiber, epoch = arena.fibers[arena.slots[access.slot].fiber], access.epoch
    return int(
        (epoch >= fiber.chunk_epoch) + (epoch >= fiber.iteration_epoch) + (epoch >= fiber.simd_lane_epoch)
    )


@compiled(inline="always")
def _are_alike(arena: Tables, one: AccessRow, other: AccessRow) -> bool:
    """Then whatever is unordered with the earlier of the two is unordered with the later, in the same way."""
    actor = one.slot ^ other.slot | one.host ^ other.host | one.is_inherited ^ other.is_inherited
    code = one.place ^ other.place | one.role ^ other.role | (one.epoch ^ other.epoch) & 1
    guard = one.mutex ^ other.mutex | one.reducing_team ^ other.reducing_team
    return not (actor | code | guard) and (
        one.is_inherited != 0 or _piece(arena, one) == _piece(arena, other)
    )


@compiled(inline="always")
def _add(arena: Tables, first: int, end: int, entry: int) -> int:
    """To the entries of `scratch` between these bounds. Gives the new end."""
    access, entries = access_of(arena, entry), arena.scratch
    settle(arena, access)
    key = entry_of(access.place + (access.slot << 16) + access.host, entry & ALL_BYTES)
    place = mix(key) & CAPACITY.known_entries - 1
    known = int(arena.known_entries[place])
    if first <= known < end and not (entries[known] ^ entry) & ALL_BYTES:
        twin = access_of(arena, entries[known])
        if _are_alike(arena, twin, access):
            if twin.epoch < access.epoch:
                entries[known] = entry
            return end
    entries[end], arena.known_entries[place] = entry, end
    return end + 1


@compiled(inline="never")
def _new_archive(arena: Tables, first: int, end: int, kind: int) -> int:
    """Gives its entry."""
    index, mask, team = new_access(arena), 0, access_of(arena, arena.scratch[first]).reducing_team
    for each in range(first, end):
        mask |= arena.scratch[each] & ALL_BYTES
        if access_of(arena, arena.scratch[each]).reducing_team != team:
            team = _SEVERAL_TEAMS
    archive = arena.accesses[index]
    archive.role, archive.kind, archive.reducing_team = Role.ARCHIVE, kind, team
    archive.epoch, archive.slot, archive.moved = intern(arena, end - first, first), 0, 0
    archive.is_inherited = 0
    return entry_of(index, mask)


@compiled(inline="never")
def _archive(arena: Tables, length: int, kind: int) -> int:
    entries, kept, end, older = arena.scratch, 0, length, 0
    for index in range(length):
        entry = entries[index]
        if access_of(arena, entry).kind != kind:
            entries[kept] = entry
            kept += 1
        elif is_archive(access_of(arena, entry)):
            older = entry
        else:
            end = _add(arena, length, end, entry)
    while older & ALL_BYTES:
        history, lost_bytes = access_of(arena, older).epoch, ~older & ALL_BYTES
        if arena.histories[history] > 2 * (end - length + _MOST_OF_A_KIND):
            entries[end] = older
            end += 1
            break
        make_room(arena, EXTENT.scratch, end + arena.histories[history] + 1)
        older = 0
        for index in range(history + HEADER, end_of(arena, history)):
            entry = arena.histories[index] & ~lost_bytes
            if is_archive(access_of(arena, entry)):
                older = entry
            elif entry & ALL_BYTES:
                end = _add(arena, length, end, entry)
    entries[kept] = _new_archive(arena, length, end, kind)
    return kept + 1


@compiled(inline="always")
def _is_outlived(arena: Tables, index: int, length: int) -> bool:
    """By a later entry of `scratch` that the same heir has inherited from the same thread."""
    entry = arena.scratch[index]
    access = access_of(arena, entry)
    if not access.is_inherited:
        return False
    for later in range(index + 1, length):
        other = access_of(arena, arena.scratch[later])
        differences = other.slot ^ access.slot | other.host ^ access.host | other.kind ^ access.kind
        differences |= other.reducing_team ^ access.reducing_team | entry & ~arena.scratch[later] & ALL_BYTES
        if not differences and other.is_inherited and other.epoch >= access.epoch:
            return True
    return False


@compiled(inline="always")
def insert(arena: Tables, length: int, access: int, mask: int) -> int:
    """Into the entries of `scratch`; gives their count. Threads' go by slot, so more histories are equal."""
    entries, later, alike = arena.scratch, arena.accesses[access], 0
    if length > 1:
        kept = 0
        for index in range(length):
            if not _is_outlived(arena, index, length):
                entries[kept] = entries[index]
                kept += 1
        length = kept
    if length >= _MOST_OF_A_KIND:
        for index in range(length):
            alike += entries[index] & mask != 0 and access_of(arena, entries[index]).kind == later.kind
        if alike >= _MOST_OF_A_KIND:
            length = _archive(arena, length, later.kind)
    index = length
    while index and later.role != Role.TASK and access_of(arena, entries[index - 1]).slot > later.slot:
        entries[index] = entries[index - 1]
        index -= 1
    entries[index] = entry_of(access, mask)
    return length + 1
