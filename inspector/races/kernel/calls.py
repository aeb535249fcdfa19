"""Each thread's call stack, and a number for each stack that an access was made from."""

from inspector.races.arena import CAPACITY, STACK_DEPTH, Arena
from inspector.races.kernel.jit import Row, inlined, jit, mix

_UNNUMBERED = -1


@inlined
def leave_function(arena: Arena, thread: Row) -> None:
    state, index = arena.state[0], thread.frame
    if index:
        thread.frame = arena.frames[index].caller
        arena.frames[index].caller, state.free_frame = state.free_frame, index


@inlined
def enter_function(arena: Arena, thread: Row, stack_pointer: int, code: int) -> None:
    # Exceptions and longjmp leave functions without a word.
    while thread.frame and arena.frames[thread.frame].stack_pointer <= stack_pointer:
        leave_function(arena, thread)
    state = arena.state[0]
    index = state.free_frame
    if index:
        state.free_frame = arena.frames[index].caller
    else:
        state.frames += 1
        index = state.frames
    frame = arena.frames[index]
    frame.code, frame.stack_pointer, frame.caller, frame.stack = (
        code,
        stack_pointer,
        thread.frame,
        _UNNUMBERED,
    )
    thread.frame = index


@jit
def _number(arena: Arena, top: int) -> int:
    """Only the innermost frames count, or each call of a recursion would have a stack of its own."""
    state = arena.state[0]
    codes = arena.stacks[state.stacks + 1].code
    key = 0
    for depth in range(STACK_DEPTH):
        codes[depth] = arena.frames[top].code
        key = key * 1_000_003 + codes[depth]
        top = arena.frames[top].caller
    place = mix(key)
    while True:
        place = (place + 1) & (CAPACITY.stack_index - 1)
        stack = arena.stack_index[place]
        if not stack:
            break
        known, differences = arena.stacks[stack].code, 0
        for depth in range(STACK_DEPTH):
            differences |= known[depth] ^ codes[depth]
        if not differences:
            return int(stack)
    if state.stacks + 2 == CAPACITY.stacks:
        return 0
    state.stacks += 1
    arena.stack_index[place] = state.stacks
    return int(state.stacks)


@inlined
def stack_of(arena: Arena, thread: Row) -> int:
    frame = arena.frames[thread.frame]
    if frame.stack == _UNNUMBERED:
        frame.stack = _number(arena, thread.frame)
    return int(frame.stack)
