"""Where a module's counters go. The same text always gives the same plan, so a run needs to keep none."""

import zlib
from collections import Counter
from enum import Enum, auto

from msgspec import Struct

from inspector.ir.blocks import Block
from inspector.ir.calls import has_attribute
from inspector.ir.instructions import CALLS, Call, Instruction, parse_call
from inspector.ir.module import Function, Module
from inspector.passes.exits import uses_funclets
from inspector.passes.findings import is_hook

TABLE_PREFIX = "__counters_table_"
OUTSIDE = -1  # stands for the rest of the program, so that what flows into a node also flows out
BUCKETS = 4  # the cells of an indirect call's table, as in the guest runtime


class Way(Enum):
    """How an edge could be counted. The spanning tree takes edges in this order, and they need no counter."""

    LEAK = auto()  # it cannot: a call that throws, exits or jumps away leaves its block half run
    RETURN = auto()
    BY_PHI = auto()  # the edge cannot be split, so its target chooses the counter
    SPLIT = auto()
    AT_TARGET = auto()
    AT_SOURCE = auto()
    TAIL_CALL = auto()  # the call's own counter serves; one after it would cost the call its jump


class Edge(Struct):
    source: int  # blocks by position
    target: int
    way: Way
    cell: int | None = None  # None on the spanning tree


class CallSite(Struct):
    instruction: Instruction
    call: Call
    cell: int  # of its counter, or the first of its table

    @property
    def is_indirect(self) -> bool:
        return not self.call.callee


class FunctionPlan(Struct):
    function: Function
    edges: list[Edge]
    calls: list[list[CallSite]]  # by block


class Plan:
    def __init__(self, module: Module, only: Function | None = None) -> None:
        """A plan of `only` one function counts the same edges, in other cells."""
        self.table = f"{TABLE_PREFIX}{zlib.crc32(module.text.encode()):08x}"
        self.cell_count = 0
        functions = [only] if only else module.functions
        self.functions = [self._plan(function) for function in functions if not exemption(function)]

    def _take_cells(self, count: int) -> int:
        self.cell_count += count
        return self.cell_count - count

    def _plan(self, function: Function) -> FunctionPlan:
        calls = [
            [
                CallSite(i, call, self._take_cells(1 if call.callee else BUCKETS))
                for i, call in _counted_calls(block)
            ]
            for block in function.blocks
        ]
        edges = sorted(_edges(function, calls), key=lambda edge: edge.way.value)
        leaders = list(range(len(function.blocks) + 1))

        def leader(node: int) -> int:
            node %= len(leaders)
            while leaders[node] != node:
                leaders[node] = leaders[leaders[node]]
                node = leaders[node]
            return node

        for edge in edges:
            source, target = leader(edge.source), leader(edge.target)
            if edge.way is Way.TAIL_CALL:
                edge.cell = calls[edge.source][-1].cell
            elif source == target:
                edge.cell = self._take_cells(1)
            else:
                leaders[source] = target
        return FunctionPlan(function, edges, calls)


def exemption(function: Function) -> str | None:
    if "naked" in function.attributes:
        return "the function is naked: a counter would clobber its registers"
    if function.is_available_externally:
        return "the function is available_externally: its code is elsewhere"
    if function.module.layout.code_pointer != "ptr":
        return "the target keeps code in an address space of its own"
    return "funclet-based exception handling is not supported" if uses_funclets(function) else None


def _counted_calls(block: Block) -> list[tuple[Instruction, Call]]:
    calls = ((i, parse_call(i)) for i in block.instructions if i.opcode in CALLS)
    return [(i, c) for i, c in calls if not (c.is_asm or c.callee.startswith("llvm.") or is_hook(c.callee))]


def _edges(function: Function, calls: list[list[CallSite]]) -> list[Edge]:
    blocks = function.blocks
    positions = {block.label: position for position, block in enumerate(blocks)}
    successors = [[positions[label] for label in dict.fromkeys(block.successors)] for block in blocks]
    predecessor_counts = Counter(target for targets in successors for target in targets)
    edges = [Edge(OUTSIDE, 0, Way.AT_TARGET)]
    for source, (block, targets, sites) in enumerate(zip(blocks, successors, calls, strict=True)):
        last = block.instructions[-1]
        ends_in_jump = bool(sites) and _is_jump(sites[-1], block, [blocks[target] for target in targets])
        waited_for = sites[:-1] if ends_in_jump else sites
        if last.opcode == "unreachable" or not all(_returns_once(function, site.call) for site in waited_for):
            edges.append(Edge(source, OUTSIDE, Way.LEAK))
        if last.opcode in ("ret", "resume"):
            edges.append(Edge(source, OUTSIDE, Way.TAIL_CALL if ends_in_jump else Way.RETURN))
        for target in targets:
            if ends_in_jump:
                way = Way.TAIL_CALL
            elif last.opcode == "br" and len(targets) == 1:
                way = Way.AT_SOURCE
            elif predecessor_counts[target] == 1:
                way = Way.AT_TARGET
            else:
                splits = last.opcode in ("br", "switch") or (last.opcode == "invoke" and target == targets[0])
                way = Way.SPLIT if splits else Way.BY_PHI
            edges.append(Edge(source, target, way))
    return edges


def _is_jump(site: CallSite, block: Block, successors: list[Block]) -> bool:
    """Whether nothing but a return follows a tail call."""
    if site.instruction.tail not in ("tail", "musttail") or len(successors) > 1:
        return False
    rest = [i for i in block.instructions if i.first > site.instruction.first]
    rest += [i for successor in successors for i in successor.instructions]
    return rest[-1].opcode == "ret" and all(
        i.opcode in ("br", "phi", "bitcast", "ret") or "@llvm.lifetime.end" in i.operands for i in rest
    )


def _returns_once(function: Function, call: Call) -> bool:
    willreturn, nounwind, twice = (
        has_attribute(function.module, call, name) for name in ("willreturn", "nounwind", "returns_twice")
    )
    return willreturn and nounwind and not twice
