"""Each thread's call stack, as a node of the tree of all the stacks so far.

A call from a place that is already on the stack goes back to that node. Otherwise every call of a recursion
would have a stack of its own, and nothing that is cached about its accesses would be used twice.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, EXTENT, CallRow, Tables, ThreadRow
from inspector.races.kernel.growth import make_room
from inspector.races.kernel.hashing import mix


@compiled(inline="never")
def _add_call(arena: Tables, call: CallRow, caller: int, code: int) -> int:
    state, stack = arena.state[0], caller
    if 2 * state.calls >= CAPACITY.calls:
        return 0
    while stack and arena.stacks[stack].code != code:
        stack = arena.stacks[stack].caller
    state.calls += 1
    if not stack:
        stack = state.calls
        arena.stacks[stack].code, arena.stacks[stack].caller = code, caller
    call.caller, call.code, call.stack = caller, code, stack
    return stack


@compiled(inline="always")
def _stack_after_call(arena: Tables, caller: int, code: int) -> int:
    place = mix(code << 32 | caller)
    while True:
        call = arena.calls[place & (CAPACITY.calls - 1)]
        if call.caller == caller and call.code == code:
            return int(call.stack)
        if not call.stack:
            return _add_call(arena, call, caller, code)
        place += 1


@compiled(inline="always")
def stack_of(arena: Tables, thread: ThreadRow) -> int:
    return int(arena.frames[thread.frame].stack)


@compiled(inline="always")
def stack_at_call(arena: Tables, thread: ThreadRow, code: int) -> int:
    """`code` is the return address, or 0 if the caller is the runtime or a library."""
    stack = stack_of(arena, thread)
    return _stack_after_call(arena, stack, code) if code else stack


@compiled(inline="always")
def _pop(arena: Tables, thread: ThreadRow) -> None:
    state, index = arena.state[0], thread.frame
    thread.frame = arena.frames[index].caller
    arena.frames[index].caller, state.free_frame = state.free_frame, index


@compiled(inline="always")
def _push(arena: Tables, thread: ThreadRow, stack_pointer: int, stack: int, function: int, call: int) -> None:
    state = arena.state[0]
    index = state.free_frame
    if index:
        state.free_frame = arena.frames[index].caller
    else:
        state.frames += 1
        index = state.frames
        make_room(arena, EXTENT.frames, index + 1)
    frame = arena.frames[index]
    frame.stack_pointer, frame.stack, frame.function, frame.call = stack_pointer, stack, function, call
    frame.caller, thread.frame = thread.frame, index


@compiled(inline="always")
def leave_function(arena: Tables, thread: ThreadRow) -> None:
    if arena.frames[thread.frame].function:
        _pop(arena, thread)


@compiled(inline="always")
def enter_function(arena: Tables, thread: ThreadRow, stack_pointer: int, call: int, function: int) -> None:
    """`call` is the return address, and `function` an address in the function."""
    # Exceptions and longjmp leave functions without a word.
    while arena.frames[thread.frame].function and arena.frames[thread.frame].stack_pointer <= stack_pointer:
        _pop(arena, thread)
    _push(arena, thread, stack_pointer, stack_at_call(arena, thread, call), function, call)


@compiled(inline="always")
def note_origin(arena: Tables, thread: ThreadRow, clock: int, call: int) -> None:
    """The thread forks a team, or creates a task or a thread, which will begin from `clock`."""
    stack = stack_at_call(arena, thread, call)
    arena.clocks[clock].origin = stack
    if not arena.stacks[stack].is_fork:
        arena.stacks[stack].is_fork = 1


@compiled(inline="always")
def enter_fiber(arena: Tables, thread: ThreadRow, clock: int) -> None:
    """Its stacks go on from its origin, whatever the thread was doing. Its frame is of no function."""
    _push(arena, thread, 0, int(arena.clocks[clock].origin), 0, 0)


@compiled(inline="always")
def leave_fiber(arena: Tables, thread: ThreadRow) -> None:
    while arena.frames[thread.frame].function:
        _pop(arena, thread)
    if thread.frame:
        _pop(arena, thread)
