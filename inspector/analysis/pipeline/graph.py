"""A function's control-flow graph, with the edges that have counters and the counts of a run."""

import re
from collections.abc import Iterator

from msgspec import Struct

from inspector.analysis.pipeline.rows import DumpReader
from inspector.ir.blocks import Block
from inspector.ir.instructions import CALLS, parse_call
from inspector.ir.module import Function, parse
from inspector.ir.syntax import NAME
from inspector.model.build import Unit
from inspector.model.location import Location
from inspector.passes.counters.lines import count_at, counted_stage
from inspector.passes.counters.plan import OUTSIDE, Plan, Way
from inspector.trace.records import LineCounts
from inspector.wording import counted, first_few

_CASE = re.compile(rf"\bi\d+ (\S+), label (%{NAME})")
_CONDITIONS = {"br": ("true", "false"), "invoke": ("", "unwind")}
_CASES_SHOWN = 3


class FlowBlock(Struct, frozen=True, kw_only=True):
    label: str  # as a branch spells it, such as `%for.body`
    first: int  # the lines of its instructions in the stage's IR, from 1
    last: int
    location: Location  # of its first instruction that has one
    code: list[str]  # without debug information
    calls: list[str]  # the symbols that it calls directly, without intrinsics
    count: int | None  # how often it was entered


class FlowEdge(Struct, frozen=True, kw_only=True):
    source: int | None  # in `FlowGraph.blocks`; None is the caller
    target: int | None
    condition: str  # such as `true`, `unwind` or a switch's cases
    has_counter: bool  # the others' counts follow from these
    count: int | None

    @property
    def caption(self) -> str:
        return f"{self.condition}{times(self.count)}".strip()


class FlowGraph(Struct, frozen=True, kw_only=True):
    function: str
    file: str  # the input that defines it
    stage: str  # the one whose IR this is
    blocks: list[FlowBlock]
    edges: list[FlowEdge]

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.blocks), 'block')}, {counted(len(self.edges), 'edge')}"
        return f"<FlowGraph of {self.function}: {sizes}>"


def times(count: int | None) -> str:
    return "" if count is None else f" \N{MULTIPLICATION SIGN}{count:,}"


def graphed_stage(unit: Unit) -> int:
    """The one that the counters are about, or else the last."""
    position = counted_stage(unit.stages)
    return len(unit.stages) - 1 if position is None else position


def flow_graph(unit: Unit, position: int, name: str, counts: LineCounts | None) -> FlowGraph:
    """Of a function that this stage defines. Only the stage that the counter pass read gets counts."""
    function = parse(unit.stages[position].ir).function(name)
    assert function
    is_counted = position == counted_stage(unit.stages)
    blocks = function.blocks

    def count_of(index: int) -> int | None:
        return count_at(counts, unit.stages, position, index + 1) if counts and is_counted else None

    entries = count_of(function.first)
    flows = None
    if counts and counts.edges is not None and entries is not None:
        flows = {(source, target): count for source, target, count in counts.edges}

    def flow(source: int, target: int) -> int | None:
        if source == OUTSIDE:
            return entries
        last = blocks[source].instructions[-1].first
        if target == OUTSIDE:
            return count_of(last)
        return None if flows is None else flows.get((last + 1, blocks[target].instructions[0].first + 1), 0)

    plans = Plan(function.module, function).functions if is_counted else []
    planned = [edge for plan in plans for edge in plan.edges]
    with_counter = {(e.source, e.target) for e in planned if e.cell is not None and e.way is not Way.LEAK}
    edges = [
        FlowEdge(
            source=None if source == OUTSIDE else source,
            target=None if target == OUTSIDE else target,
            condition=condition,
            has_counter=(source, target) in with_counter,
            count=flow(source, target),
        )
        for source, target, condition in _edges(blocks)
    ]
    reader = DumpReader({})
    return FlowGraph(
        function=name,
        file=unit.path,
        stage=unit.stages[position].name,
        blocks=[_described(function, each, reader, count_of(each.instructions[0].first)) for each in blocks],
        edges=edges,
    )


def _edges(blocks: list[Block]) -> Iterator[tuple[int, int, str]]:
    positions = {block.label: position for position, block in enumerate(blocks)}
    yield OUTSIDE, 0, ""
    for source, block in enumerate(blocks):
        last, labels = block.instructions[-1], block.successors
        conditions: dict[str, list[str]] = {label: [] for label in labels}
        if last.opcode == "switch":
            conditions[labels[0]].append("default")
            for value, label in _CASE.findall(last.operands.partition("[")[2]):
                conditions[label].append(value)
        elif len(conditions) == 2:
            for label, word in zip(labels, _CONDITIONS.get(last.opcode, ()), strict=False):
                conditions[label].append(word)
        for label, words in conditions.items():
            case = "case " * (last.opcode == "switch" and label != labels[0])
            yield source, positions[label], case + first_few(words, _CASES_SHOWN, str)
        if last.opcode in ("ret", "resume"):
            yield source, OUTSIDE, "unwind" * (last.opcode == "resume")


def _described(function: Function, block: Block, reader: DumpReader, count: int | None) -> FlowBlock:
    module, instructions = function.module, block.instructions
    first, last = instructions[0].first, instructions[-1].last
    places = (module.metadata.place(each.attachment("dbg")) for each in instructions)
    callees = (parse_call(each).callee for each in instructions if each.opcode in CALLS)
    return FlowBlock(
        label=block.label,
        first=first + 1,
        last=last + 1,
        location=Location(*next((place for place in places if place[1]), ("", 0)), function.name),
        code=[row.text for row in reader.rows("\n".join(module.lines[first : last + 1]))],
        calls=[*dict.fromkeys(name for name in callees if name and not name.startswith("llvm."))],
        count=count,
    )
