"""Each thread's call stack, as a node of the tree of all the stacks so far.

A call from a place that is already on the stack goes back to that node. Otherwise every call of a recursion
would have a stack of its own, and nothing that is cached about its accesses would be used twice.
"""

from inspector.compiled.functions import compiled
from inspector.races.arena import CAPACITY, CallRow, Tables, ThreadRow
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
def leave_function(arena: Tables, thread: ThreadRow) -> None:
    state, index = arena.state[0], thread.frame
    if index:
        thread.frame = arena.frames[index].caller
        arena.frames[index].caller, state.free_frame = state.free_frame, index


@compiled(inline="always")
def enter_function(arena: Tables, thread: ThreadRow, stack_pointer: int, code: int) -> None:
    """`code` is the return address, or 0 if the caller is the runtime or a library."""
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
    frame, stack = arena.frames[index], stack_of(arena, thread)
    frame.stack = _stack_after_call(arena, stack, code) if code else stack
    frame.stack_pointer, frame.caller, thread.frame = stack_pointer, thread.frame, index
