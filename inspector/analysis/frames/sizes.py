"""A frame's size, as each compiler counts it and as the stack feels it."""

from inspector.analysis.frames import steps as do
from inspector.analysis.frames.steps import InstructionSet
from inspector.analysis.frames.walk import PROBE_BYTES, Walk

_RED_ZONE_BYTES = 128


def reach(walk: Walk, machine: InstructionSet) -> int:
    """The deepest byte that the function touches. An x86-64 leaf may use some below its stack pointer."""
    if not machine.return_address_bytes or walk.is_dynamic:
        return walk.depth
    below = (-use.offset for use in walk.uses if 0 < -use.offset - walk.depth <= _RED_ZONE_BYTES)
    return max(below, default=walk.depth)


def reported_size(walk: Walk, machine: InstructionSet, *, is_from_gcc: bool) -> int:
    """What -fstack-usage says. GCC counts the return address and pushed arguments, and Clang neither."""
    return walk.depth if is_from_gcc else max(prologue_depth(walk, machine) - machine.return_address_bytes, 0)


def prologue_depth(walk: Walk, machine: InstructionSet) -> int:
    """Saves, then one allocation, which may come in pages. Whatever follows is for a call's arguments."""
    if not machine.return_address_bytes:  # only x86-64 pushes arguments
        return walk.depth
    depth, saved, is_allocated = machine.return_address_bytes, set(), False
    for index, before, after in walk.lowerings:
        if before != depth or after > walk.depth:
            continue
        last = walk.steps[index][-1]
        is_save = (
            last.kind == do.STORE and last.register not in saved and _is_saved(last.register, walk, machine)
        )
        if is_allocated or (last.kind == do.STORE and not is_save and last.register != "rax"):
            is_push = last.kind == do.STORE
            return max(depth & -machine.alignment, machine.return_address_bytes) if is_push else depth
        saved.add(last.register)
        is_allocated = not is_save and last.kind != do.ALIGN and (after - before) % PROBE_BYTES != 0
        depth = after
    return depth


def _is_saved(register: str, walk: Walk, machine: InstructionSet) -> bool:
    pop = do.Step(do.LOAD, register, do.STACK_POINTER)
    return register in machine.preserved or any(len(steps) == 2 and steps[0] == pop for steps in walk.steps)
