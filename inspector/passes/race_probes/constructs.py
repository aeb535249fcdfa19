"""Finds the OpenMP constructs in unoptimised IR, for all the passes that place probes.

Most are known by the runtime's calls, which Clang and flang share. Where the code holds no such sign, they
are known by a name that the compiler reserves, and all those names are here.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from inspector.ir.instructions import CALLS, Instruction, parse_call
from inspector.ir.module import Module
from inspector.ir.syntax import GLOBAL, LOCAL, unquote
from inspector.passes.race_probes.flow import Loop
from inspector.passes.race_probes.locals import Locals
from inspector.passes.race_probes.variables import Declaration

COUNTER = ".omp.iv"  # the variable from which a loop works out the user's
ITERATION_MARK = "__inspector_mark_iteration"  # stands in GCC's loops, where the runtime is not called
ANY_DISTANCE = 1 << 62
SIMD_MARK = '!"llvm.loop.vectorize.enable", i1 true'
BEGINS_WORK = re.compile(
    r"@(__kmpc_(?:(?:dist_)?for_static_init|dispatch_init|dispatch_next)_[48]u?|__kmpc_single"
    rf"|GOMP_single(?:_copy)?_start|GOMP_(?:loop|sections)\w*_next|{ITERATION_MARK})\("
)

_SCAN = "%omp.inscan.reduce"
_SCAN_PHASE = re.compile(r"%omp\.(?:before|after)\.scan\.bb")
_WIDTH = re.compile(r'"llvm.loop.vectorize.width", i\d+ (\d+)')
# libomp's numbers for the schedules under which any two iterations may part: guided, runtime and auto,
# the same if ordered, and static without a chunk size.
_FREE_SCHEDULES = (34, 36, 37, 38, 66, 68, 69, 70)
_SCHEDULE_MASK = 0xFF


class Role(Enum):
    """Of a function that the compiler made."""

    REGION = auto()
    TASK = auto()
    COMBINER = auto()
    INITIALISER = auto()  # of a declared reduction
    ORDERED_SIMD = auto()


_RESERVED = {".omp_initializer.": Role.INITIALISER, "__captured_stmt": Role.ORDERED_SIMD}
_RUNNERS = re.compile(
    r"@(?:(?P<REGION>__kmpc_fork_\w+|GOMP_(?:parallel|teams_reg|target_ext)\w*)"
    r"|(?P<TASK>__kmpc_omp_(?:target_)?task_alloc|GOMP_task(?:loop\w*)?)"
    r"|(?P<COMBINER>__kmpc_reduce\w*))\((?P<arguments>.*)"
)


class Work(NamedTuple):
    """Code of which each thread of the team runs a share."""

    blocks: frozenset[str]
    resumes: list[str]  # the blocks at which a thread goes on, after a piece of it
    schedule: set[str]  # the variables that tell a thread its share
    loop: Loop | None = None  # if any two of its laps may go to different threads, unseen by the runtime


class SimdLoop(NamedTuple):
    loop: Loop
    safelen: int  # how close iterations must be to run together
    turns: list[tuple[Instruction, bool]]  # before each, a lane takes its turn (True) or passes it on


def reserved_role(name: str) -> Role | None:
    return next((role for start, role in _RESERVED.items() if name.startswith(start)), None)


def is_counter(slot: str, name: str = "") -> bool:
    """`name` is what the debug information calls it."""
    return COUNTER in (name or slot)


class Roles:
    def __init__(self, module: Module) -> None:
        self._module = module

    def of(self, name: str) -> Role | None:
        return self._given_to_runtime.get(name) or reserved_role(name)

    @cached_property
    def _given_to_runtime(self) -> dict[str, Role]:
        return {
            unquote(reference[1:]): next(role for role in Role if call.groupdict().get(role.name))
            for call in _RUNNERS.finditer(self._module.text)
            for reference in GLOBAL.findall(call["arguments"])
            if reference in self._module.callables
        }


def shared_work(stack: Locals) -> Iterator[Work]:
    flow, is_free = stack.flow, False
    for label in flow.order:
        for call in flow.blocks[label].instructions:
            if call.opcode not in CALLS or not (entry := BEGINS_WORK.search(call.operands)):
                continue
            given = [argument.value for argument in parse_call(call).arguments]
            if "single" in entry[1]:
                body = flow.controlled_by(label)
                onward = {to for block in (label, *body) for to in flow.successors[block]} - body
                yield Work(frozenset(body), sorted(onward), set())
            elif entry[1].startswith(("GOMP_", ITERATION_MARK)):
                for loop in [each for each in flow.loops if label in each.blocks][-1:]:
                    # GCC gives no place to the code that steps the loop's variables.
                    stores = (each for each in flow.instructions(loop.blocks) if each.opcode == "store")
                    stepped = {
                        each.access.pointer for each in stores if each.access and not each.attachment("dbg")
                    }
                    yield Work(loop.blocks, [loop.header, *(to for _, to in loop.exits)], stepped)
            elif "dispatch_init" in entry[1]:
                is_free = given[2].isdecimal() and int(given[2]) & _SCHEDULE_MASK in _FREE_SCHEDULES
            elif "dispatch_next" in entry[1]:
                yield from _loop_work(stack, set(given[2:6]), is_free)
            else:  # the outermost loop is over the iterations, or else over the chunks
                yield from _loop_work(stack, set(given[3:-2]), True)


def _loop_work(stack: Locals, bounds: set[str], is_split: bool) -> Iterator[Work]:
    """Only the compiler's own loops can test the bounds that the runtime gave."""
    tested = {loop.header: _tested_variables(stack, loop) for loop in stack.flow.loops}
    own = [loop for loop in stack.flow.loops if not bounds.isdisjoint(tested[loop.header])]
    schedule = bounds.union(*(tested[loop.header] for loop in own))
    for loop in own:
        if not any(loop.header in other.blocks for other in own if other is not loop):
            yield Work(loop.blocks, [loop.header], schedule, loop if is_split else None)


def _tested_variables(stack: Locals, loop: Loop) -> set[str]:
    """Those whose values decide when it ends."""
    branches = (stack.flow.blocks[source].instructions[-1] for source, _ in loop.exits)
    pending, seen, variables = [each for each in branches if each.opcode == "br"], set[str](), set()
    while pending:
        instruction = pending.pop()
        if instruction.access:
            variables.add(instruction.access.pointer)
        elif instruction.opcode not in CALLS:
            values = set(LOCAL.findall(instruction.operands)) - seen
            seen |= values
            pending += filter(None, map(stack.function.definitions.get, values))
    return variables


def simd_loops(stack: Locals, declarations: dict[str, Declaration]) -> Iterator[SimdLoop]:
    """Outer loops come before those inside them."""
    nodes = stack.function.module.metadata.nodes
    for loop in stack.flow.loops:
        node = stack.flow.blocks[loop.latches[0]].instructions[-1].attachment("llvm.loop")
        properties = " ".join(nodes.get(name, "") for name in re.findall(r"!\d+", nodes.get(node, "")))
        if SIMD_MARK not in properties:
            continue
        # `#pragma clang loop` and `!dir$ ivdep` give the same properties, but no such counter.
        is_openmps = any(
            is_counter(slot, declarations[slot].name if slot in declarations else "")
            for slot in stack.pointers([loop.header], "load")
        )
        turns = [*_turns(stack, loop)]
        if "llvm.loop.parallel_accesses" in properties:
            is_nameless = loop.header[1:].isdecimal() and not declarations and not _has_phi(stack, loop)
            safelen = ANY_DISTANCE * (is_openmps or is_nameless)
        elif width := _WIDTH.search(properties):
            safelen = int(width[1]) * is_openmps
        else:
            safelen = ANY_DISTANCE * (is_openmps and bool(turns))
        if safelen > 1:
            yield SimdLoop(loop, safelen, turns)


def _has_phi(stack: Locals, loop: Loop) -> bool:
    return stack.flow.blocks[loop.header].instructions[0].opcode == "phi"


def _turns(stack: Locals, loop: Loop) -> Iterator[tuple[Instruction, bool]]:
    """Lanes take turns at a scan and at `ordered simd`."""
    flow = stack.flow
    for label in sorted(loop.blocks):
        body = flow.blocks[label].instructions
        if label.startswith(_SCAN):
            yield body[0], True
            for phase in filter(_SCAN_PHASE.match, loop.blocks):
                if flow.dominates(label, phase):
                    yield flow.blocks[phase].instructions[0], False
        for call, following in pairwise(body):
            if call.opcode == "call" and reserved_role(parse_call(call).callee) is Role.ORDERED_SIMD:
                yield from ((call, True), (following, False))
