"""Notes which heap block or stack frame holds a finding's address, before the program uses it for another."""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, RaceRow, Tables, ThreadRow
from inspector.races.kernel.calls import stack_at_call, stack_of
from inspector.races.kernel.hashing import mix

# A block lies in one of this many rows. If all are taken the smallest goes, and a report on it says less.
_ROWS_TRIED = 4
_HEADER, _RED_ZONE = 8, 64  # the fences before and after a block


@compiled(inline="always")
def _first_row(start: int) -> int:
    """Neighbours in the heap share cache lines here too. At most four blocks begin in 128 bytes."""
    return int(((start >> 7) + mix(start >> 22)) * _ROWS_TRIED & CAPACITY.heap_blocks - 1)


@compiled(inline="never")
def note_block(arena: Tables, thread: ThreadRow, start: int, size: int, call: int) -> None:
    blocks, first = arena.heap_blocks, _first_row(start)
    chosen = first
    for row in range(first, first + _ROWS_TRIED):
        if blocks[row].start == start:
            chosen = row
            break
        if blocks[row].size < blocks[chosen].size:
            chosen = row
    state, block = arena.state[0], blocks[chosen]
    state.allocations += 1
    block.start, block.size, block.serial, block.freed_by = start, size, state.allocations, 0
    block.stack = stack_at_call(arena, thread, call) if call else 0


@compiled(inline="never")
def drop_block(arena: Tables, start: int) -> None:
    first = _first_row(start)
    for row in range(first, first + _ROWS_TRIED):
        if arena.heap_blocks[row].start == start:
            arena.heap_blocks[row].start = arena.heap_blocks[row].size = 0


@compiled(inline="never")
def note_free(arena: Tables, thread: ThreadRow, start: int, call: int) -> None:
    first = _first_row(start)
    for row in range(first, first + _ROWS_TRIED):
        if arena.heap_blocks[row].start == start:
            arena.heap_blocks[row].freed_by = stack_at_call(arena, thread, call)


@compiled(inline="never")
def note_fault(arena: Tables, thread: ThreadRow, kind: int, address: int, place: int) -> None:
    state = arena.state[0]
    fault, found = arena.faults[state.faults], arena.fault_blocks[state.faults]
    fault.kind, fault.address, fault.place, fault.stack = kind, address, place, stack_of(arena, thread)
    fault.thread, fault.time, fault.joins = state.running, thread.time, state.joins
    for row in range(CAPACITY.heap_blocks if address else 0):
        block = arena.heap_blocks[row]
        is_near = block.start - _HEADER <= address < block.start + block.size + _RED_ZONE
        if is_near and (
            block.start > found.start or (block.start == found.start and block.serial > found.serial)
        ):
            arena.fault_blocks[state.faults] = block
    state.faults += 1


@compiled(inline="always")
def _copy_frames(arena: Tables, race: RaceRow) -> None:
    """The frame that holds the address, after the one that it has called."""
    state, frames = arena.state[0], arena.frames
    index, callee, holder, holders_callee = arena.threads[race.thread_of_stack].frame, 0, 0, 0
    while index and frames[index].stack_pointer <= race.address:
        if frames[index].function:
            holder, holders_callee = index, callee
        index, callee = frames[index].caller, index
    arena.race_frames[2 * state.races] = frames[holders_callee]
    arena.race_frames[2 * state.races + 1] = frames[holder]


@compiled(inline="never")
def note_whereabouts(arena: Tables, address: int) -> None:
    """Of the race that is being added."""
    state = arena.state[0]
    race = arena.races[state.races]
    race.address, race.thread_of_stack, race.joins = address, -1, state.joins
    for index in range(state.threads):
        if arena.threads[index].stack_low <= address < arena.threads[index].stack_high:
            race.thread_of_stack = index
    if race.thread_of_stack >= 0:
        _copy_frames(arena, race)
        return
    for row in range(CAPACITY.heap_blocks):  # the latest counts, as a library may free a block unseen
        block = arena.heap_blocks[row]
        if (
            block.start <= address < block.start + block.size
            and block.serial > arena.race_blocks[state.races].serial
        ):
            arena.race_blocks[state.races] = block
    found = arena.race_blocks[state.races]
    for row in range(CAPACITY.heap_blocks if found.serial else 0):
        block = arena.heap_blocks[row]
        race.later_blocks += block.size > 0 and block.stack == found.stack and block.serial > found.serial
