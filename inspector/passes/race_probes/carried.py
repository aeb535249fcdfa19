"""Finds shared work that leaves something in a private variable for the thread's later code.

Such code may choose its addresses by what the same thread did before, as with "the best element that I have
seen". Its chunks and iterations must then count in the order in which the thread ran them.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from inspector.algorithms.graphs import reachable
from inspector.ir.instructions import CALLS, Instruction
from inspector.ir.module import Module
from inspector.ir.syntax import LOCAL, split_operands
from inspector.passes.race_probes.flow import closure
from inspector.passes.race_probes.locals import Locals, begun_by, is_nocapture_call

_CALLEE = re.compile(r"@([\w.$]+)\(")
_SINGLE = "@__kmpc_single("
# The runtime call that begins a loop's work, and the one that follows it.
_LOOPS = {"@__kmpc_for_static_init_": "_static_fini(", "@__kmpc_dispatch_init_": "@__kmpc_dispatch_deinit("}
# By a variable's name and type: floating-point values, and what the compiler fills in for the runtime.
_HOLDS_NO_ADDRESS = re.compile(r"\b(?:float|double|half|x86_fp80|fp128)\]*$|%struct\.kmp_|^%agg\.captured")


def orphaned_work(module: Module) -> set[str]:
    """The program's functions that share out work among their caller's team, or call one that does."""
    callers = defaultdict(list)
    if any(entry in module.text for entry in (_SINGLE, *_LOOPS)):
        for function in module.functions:
            if "omp_outlined" not in function.name:
                for callee in _CALLEE.findall("\n".join(module.lines[function.first + 1 : function.last])):
                    callers[callee].append(function.name)
    entries = [callee for callee in callers if f"@{callee}(".startswith((_SINGLE, *_LOOPS))]
    return reachable(entries, callers.__getitem__, set()).difference(entries)


def carrying_constructs(stack: Locals, orphaned: set[str]) -> Iterator[Instruction]:
    """The calls that begin such constructs, or that lend a private variable to `orphaned` work."""
    for block in stack.function.blocks:
        for call in block.instructions:
            if call.opcode in CALLS and _carries(stack, block.label, call, orphaned):
                yield call


def _carries(stack: Locals, label: str, call: Instruction, orphaned: set[str]) -> bool:
    if _SINGLE in call.operands:
        return _single_carries(stack, label)
    for beginning, ending in _LOOPS.items():
        if beginning in call.operands:
            return _loop_carries(stack, label, ending)
    if orphaned.isdisjoint(_CALLEE.findall(call.operands)):
        return False
    return _is_any_kept(
        stack, set(filter(None, map(stack.captures.alloca_of, LOCAL.findall(call.operands)))), []
    )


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
        elif instruction.opcode in CALLS and not is_nocapture_call(instruction):
            pointers += LOCAL.findall(instruction.operands) if "@__kmpc_" not in instruction.operands else []
    allocas = {stack.captures.alloca_of(pointer) for pointer in pointers}
    return {alloca for alloca in allocas if alloca and alloca not in inner}
