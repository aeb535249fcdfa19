"""Finds shared work that leaves something in a private variable for the thread's later code.

Such code may choose its addresses by what the same thread did before, as with "the best element that I have
seen". Those addresses then depend on the thread.
"""

import re
from collections import defaultdict

from inspector.algorithms.graphs import reachable
from inspector.ir.instructions import CALLS, Instruction
from inspector.ir.module import Module
from inspector.ir.syntax import LOCAL
from inspector.passes.race_probes.flow import closure
from inspector.passes.race_probes.locals import Locals, begun_by, is_nocapture_call

_CALLEE = re.compile(r"@([\w.$]+)\(")
_SINGLE = "@__kmpc_single("
# The runtime call that begins a loop's work, and the one that follows it.
_LOOPS = {"@__kmpc_for_static_init_": "_static_fini(", "@__kmpc_dispatch_init_": "@__kmpc_dispatch_deinit("}
# By a variable's name and type: what the compiler fills in for the runtime.
_FOR_THE_RUNTIME = re.compile(r"%struct\.kmp_|^%agg\.captured")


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


def carried_variables(stack: Locals, orphaned: set[str]) -> dict[str, set[str]]:
    """By the block that begins the work, or that lends the variables to `orphaned` work."""
    carried: dict[str, set[str]] = defaultdict(set)
    for block in stack.function.blocks:
        for call in block.instructions:
            if call.opcode in CALLS and (allocas := _carried_by(stack, block.label, call, orphaned)):
                carried[block.label] |= allocas
    return carried


def _carried_by(stack: Locals, label: str, call: Instruction, orphaned: set[str]) -> set[str]:
    if _SINGLE in call.operands:
        return _carried_by_single(stack, label)
    for beginning, ending in _LOOPS.items():
        if beginning in call.operands:
            return _carried_by_loop(stack, label, ending)
    if orphaned.isdisjoint(_CALLEE.findall(call.operands)):
        return set()
    return _kept(stack, set(filter(None, map(stack.captures.alloca_of, LOCAL.findall(call.operands)))), [])


def _carried_by_single(stack: Locals, start: str) -> set[str]:
    """The block ends in a branch: first to the body, and else past it."""
    flow = stack.flow
    branches = flow.successors[start]
    if len(branches) != 2:
        return set(stack.allocas)
    body = closure(branches[:1], flow.successors, {start, branches[1]})
    return _kept(stack, _written(stack, body), branches[1:])


def _carried_by_loop(stack: Locals, start: str, ending: str) -> set[str]:
    flow = stack.flow
    ends = {b.label for b in flow.blocks.values() if any(ending in i.operands for i in b.instructions)}
    following = closure(flow.successors[start], flow.successors, ends | {start})
    loop = next((loop for loop in flow.loops if loop.header in following), None)
    if loop is None:
        return set()
    counters = stack.pointers([loop.header], "load")
    return _kept(stack, _written(stack, set(loop.blocks)).difference(counters), [loop.header])


def _kept(stack: Locals, allocas: set[str], resumes: list[str]) -> set[str]:
    return {
        alloca
        for alloca in allocas - stack.reduction_copies
        if alloca not in stack.scalars or any(stack.is_live(alloca, label) for label in resumes)
        if not _FOR_THE_RUNTIME.search(f"{alloca} {stack.allocas[alloca].operands}")
    }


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
