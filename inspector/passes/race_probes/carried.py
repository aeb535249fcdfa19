"""Finds shared work that leaves something in a private variable for the thread's later code.

Such code may choose its addresses by what the same thread did before, as with "the best element that I have
seen". Its chunks and iterations must then count in the order in which the thread ran them.
"""

import re
from collections.abc import Iterator

from inspector.ir.instructions import Instruction
from inspector.ir.syntax import LOCAL, split_operands
from inspector.passes.race_probes.flow import closure
from inspector.passes.race_probes.locals import Locals, begun_by, is_discreet

# The runtime call that begins a loop's work, and the one that follows it.
_LOOPS = {"@__kmpc_for_static_init_": "_static_fini(", "@__kmpc_dispatch_init_": "@__kmpc_dispatch_deinit("}
# By a variable's name and type: floating-point values, and what the compiler fills in for the runtime.
_HOLDS_NO_ADDRESS = re.compile(r"\b(?:float|double|half|x86_fp80|fp128)\]*$|%struct\.kmp_|^%agg\.captured")


def carrying_constructs(stack: Locals) -> Iterator[Instruction]:
    """The calls that begin such constructs."""
    for block in stack.function.blocks:
        for instruction in block.instructions:
            if "@__kmpc_single(" in instruction.operands and _single_carries(stack, block.label):
                yield instruction
            for beginning, ending in _LOOPS.items():
                if beginning in instruction.operands and _loop_carries(stack, block.label, ending):
                    yield instruction


def _single_carries(stack: Locals, start: str) -> bool:
    """The block ends in a branch: first to the body, and else past it."""
    flow = stack.flow
    branches = flow.successors[start]
    if len(branches) != 2:
        return True
    body = closure(branches[:1], flow.successors, {start, branches[1]})
    return _is_any_kept(stack, _written(stack, body), branches[1:])


def _loop_carries(stack: Locals, start: str, ending: str) -> bool:
    flow = stack.flow
    ends = {b.label for b in flow.blocks.values() if any(ending in i.operands for i in b.instructions)}
    following = closure(flow.successors[start], flow.successors, ends | {start})
    loop = next((loop for loop in flow.loops if loop.header in following), None)
    if loop is None:
        return False
    counters = stack.pointers([loop.header], "load")
    return _is_any_kept(stack, _written(stack, set(loop.blocks)).difference(counters), [loop.header])


def _is_any_kept(stack: Locals, allocas: set[str], resumes: list[str]) -> bool:
    return any(
        alloca not in stack.scalars or any(stack.is_live(alloca, label) for label in resumes)
        for alloca in allocas - stack.reduction_copies
        if not _HOLDS_NO_ADDRESS.search(f"{alloca} {split_operands(stack.allocas[alloca].operands)[0]}")
    )


def _written(stack: Locals, body: set[str]) -> set[str]:
    """The variables from outside the body that it stores to or hands to a function."""
    pointers, inner = [*stack.pointers(body, "store")], set[str]()
    for instruction in stack.flow.instructions(body):
        inner.update([instruction.result or ""] if instruction.opcode == "alloca" else begun_by(instruction))
        if "@__kmpc_dispatch_next_" in instruction.operands:
            inner.update(LOCAL.findall(instruction.operands))
        elif instruction.opcode in ("call", "invoke") and not is_discreet(instruction):
            pointers += LOCAL.findall(instruction.operands) if "@__kmpc_" not in instruction.operands else []
    allocas = {stack.captures.alloca_of(pointer) for pointer in pointers}
    return {alloca for alloca in allocas if alloca and alloca not in inner}
