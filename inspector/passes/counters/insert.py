"""Puts the planned counters into the IR."""

import re
from collections import defaultdict

from inspector.ir.blocks import Block
from inspector.ir.instructions import Instruction
from inspector.ir.syntax import FAST_MATH_FLAGS, split_operands, split_type
from inspector.model.build import Stage
from inspector.passes.counters.plan import OUTSIDE, CallSite, Edge, FunctionPlan, Plan, Way, exemption
from inspector.passes.editor import Editor
from inspector.passes.findings import INDIRECT_CALL_HOOK

PASS_NAME = "counters"

_BLOCK_OPENERS = ("phi", "landingpad", "alloca")
_AFTER_TAIL_CALL = "the counter of the tail call before it serves"
_OFF_THE_TREE = "the edge is off the spanning tree"
_ON_THE_TREE = "the edge is on the spanning tree, so its count follows from the others"


def add_counters(stage: Stage) -> Stage:
    editor = Editor(stage, PASS_NAME)
    plan = Plan(editor.module)
    for function in editor.module.functions:
        if why := exemption(function):
            editor.remark(function, None, "function not counted", why)
    for function_plan in plan.functions:
        _Inserter(editor, plan, function_plan).insert()
    # The last cell takes what a phi counts for the edges that need no counter.
    table = f"@{plan.table}"
    editor.define(
        table, f"{table} = weak hidden global [{plan.cell_count + 1} x i64] zeroinitializer, align 8"
    )
    return editor.finish()


class _Inserter:
    def __init__(self, editor: Editor, plan: Plan, function_plan: FunctionPlan) -> None:
        self._editor = editor
        self._plan = plan
        self._edges = function_plan.edges
        self._calls = function_plan.calls
        self._function = function_plan.function
        self._blocks = self._function.blocks
        self._detours: dict[tuple[int, int], str] = {}  # the new block on each edge that was split

    def insert(self) -> None:
        by_phi: defaultdict[int, dict[int, int]] = defaultdict(dict)
        for edge in self._edges:
            if edge.way is not Way.LEAK:
                self._explain(edge)
            if edge.cell is None or edge.way is Way.TAIL_CALL:
                continue
            if edge.way is Way.BY_PHI:
                by_phi[edge.target][edge.source] = edge.cell
            elif edge.way is Way.SPLIT:
                self._split(edge, edge.cell)
            elif edge.way is Way.AT_TARGET:
                self._count_before(_first_ordinary(self._blocks[edge.target]), self._address(edge.cell))
            else:
                self._count_before(self._blocks[edge.source].instructions[-1], self._address(edge.cell))
        for target, cells in by_phi.items():
            self._count_by_phi(target, cells)
        for sites in self._calls:
            for site in sites:
                self._count_call(site)

    def _explain(self, edge: Edge) -> None:
        """The remark goes where the counter is, or else where the edge starts."""
        start = "entry" if edge.source == OUTSIDE else self._blocks[edge.source].label
        end = "return" if edge.target == OUTSIDE else self._blocks[edge.target].label
        place = None if edge.source == OUTSIDE else self._blocks[edge.source].instructions[-1]
        if edge.cell is None or edge.way is Way.TAIL_CALL:
            action, rule = "edge not counted", _ON_THE_TREE if edge.cell is None else _AFTER_TAIL_CALL
        else:
            action, rule = "edge counted", _OFF_THE_TREE
            if edge.way in (Way.AT_TARGET, Way.BY_PHI):
                place = _first_ordinary(self._blocks[edge.target])
        self._editor.remark(self._function, place, action, rule, f"{start} to {end}: {rule}")

    def _address(self, cell: int) -> str:
        return f"getelementptr inbounds (i64, ptr @{self._plan.table}, i64 {cell})"

    def _increment(self, address: str, near: Instruction) -> str:
        editor = self._editor
        suffix = editor.debug_suffix(self._function, near)
        return f"  {editor.fresh('count')} = atomicrmw add ptr {address}, i64 1 monotonic, align 8{suffix}"

    def _count_before(self, instruction: Instruction, address: str) -> None:
        self._editor.insert_before(instruction.first, self._increment(address, instruction))

    def _count_call(self, site: CallSite) -> None:
        editor, function, call = self._editor, self._function, site.instruction
        if site.is_indirect:
            hook = editor.declare("void", INDIRECT_CALL_HOOK, "ptr, ptr", "nounwind")
            arguments = f"ptr {self._address(site.cell)}, ptr {site.call.target}"
            editor.insert_before(
                call.first, f"  call void {hook}({arguments}){editor.debug_suffix(function, call)}"
            )
            rule = "its target is known only at run time, so a table counts each one"
            editor.remark(function, call, "indirect call counted", rule, f"{INDIRECT_CALL_HOOK}: {rule}")
        else:
            self._count_before(call, self._address(site.cell))
            editor.remark(function, call, "call counted", "each direct call has a counter")

    def _split(self, edge: Edge, cell: int) -> None:
        editor, source, target = self._editor, self._blocks[edge.source], self._blocks[edge.target]
        self._detours[edge.source, edge.target] = detour = editor.fresh("edge")
        branch = source.instructions[-1]
        old_target = re.compile(rf"\blabel {re.escape(target.label)}(?![-\w.$])")
        for index in range(branch.first, branch.last + 1):
            editor.adjust_line(index, old_target.sub(f"label {detour}", editor.line(index)))
        increment = self._increment(self._address(cell), branch)
        editor.insert_after(branch.last, "", f"{detour[1:]}:", increment, f"  br label {target.label}")
        for phi in target.instructions:
            if phi.opcode == "phi":
                editor.adjust_line(phi.first, _through_detour(editor.line(phi.first), source.label, detour))

    def _count_by_phi(self, target: int, cells: dict[int, int]) -> None:
        block, incoming = self._blocks[target], []
        for source in (edge.source for edge in self._edges if edge.target == target):
            address = self._address(cells.get(source, self._plan.cell_count))
            if detour := self._detours.get((source, target)):
                incoming.append(f"[ {address}, {detour} ]")
            else:
                origin = self._blocks[source]
                incoming += [f"[ {address}, {origin.label} ]"] * origin.successors.count(block.label)
        counter = self._editor.fresh("counter")
        self._editor.insert_before(
            block.instructions[0].first, f"  {counter} = phi ptr {', '.join(incoming)}"
        )
        self._count_before(_first_ordinary(block), counter)


def _first_ordinary(block: Block) -> Instruction:
    return next(instruction for instruction in block.instructions if instruction.opcode not in _BLOCK_OPENERS)


def _through_detour(phi: str, source: str, detour: str) -> str:
    """A switch may reach the block by several cases, which now make one edge."""
    start, _, rest = phi.partition(" = phi ")
    flags = re.match(FAST_MATH_FLAGS, rest)
    assert flags
    value_type, rest = split_type(rest[flags.end() :])
    old, new = f", {source} ]", f", {detour} ]"
    parts = [part.removesuffix(old) + new if part.endswith(old) else part for part in split_operands(rest)]
    kept = [
        part for position, part in enumerate(parts) if not part.endswith(new) or part not in parts[:position]
    ]
    return f"{start} = phi {flags[0]}{value_type} {', '.join(kept)}"
