"""From the counters of a finished run to the count of every edge, call and line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from inspector.ir.instructions import Instruction
from inspector.ir.module import Function
from inspector.passes.counters.plan import BUCKETS, OUTSIDE, CallSite, Edge, FunctionPlan, Way
from inspector.trace.records import LineCounts

ReadWords = Callable[[int, int], Sequence[int]]  # guest memory by address and count; empty if it is none

NOT_COUNTED = -1


class FunctionCounts(Struct):
    function: Function
    entries: int
    branches: list[tuple[Instruction, Instruction, int]]
    calls: list[tuple[Instruction, str | int, int]]  # the callee's name, or its address
    instructions: list[int]  # as `function.instructions`


def count_function(plan: FunctionPlan, cells: Sequence[int], read_words: ReadWords) -> FunctionCounts:
    blocks = plan.function.blocks
    callees = {site.cell: _callees(site, cells, read_words) for sites in plan.calls for site in sites}
    totals = {cell: sum(counts.values()) for cell, counts in callees.items()}
    known = [None if edge.cell is None else totals.get(edge.cell, cells[edge.cell]) for edge in plan.edges]
    # A thread that was stopped between two counters leaves the sums out by one.
    flows = [max(flow, 0) for flow in _solve(plan.edges, known)]
    inflow, outflow = Counter[int](), Counter[int]()
    branches = []
    for edge, flow in zip(plan.edges, flows, strict=True):
        if edge.way is not Way.LEAK:
            inflow[edge.target] += flow
            outflow[edge.source] += flow
        if flow and OUTSIDE not in (edge.source, edge.target):
            branches.append((blocks[edge.source].instructions[-1], blocks[edge.target].instructions[0], flow))

    instructions = []
    for position, (block, sites) in enumerate(zip(blocks, plan.calls, strict=True)):
        # What follows a call ran as often as the next call, or as the block was left.
        later = [*(totals[site.cell] for site in sites[1:]), outflow[position]]
        after_call = {site.instruction.first: count for site, count in zip(sites, later, strict=False)}
        count = inflow[position]
        for instruction in block.instructions:
            instructions.append(count)
            count = after_call.get(instruction.first, count)
    calls = [
        (s.instruction, callee, n)
        for sites in plan.calls
        for s in sites
        for callee, n in callees[s.cell].items()
        if n
    ]
    return FunctionCounts(plan.function, outflow[OUTSIDE], branches, calls, instructions)


def line_counts(unit: int, functions: list[FunctionCounts]) -> LineCounts:
    starts, counts = [1], [NOT_COUNTED]
    by_place: Counter[tuple[str, int]] = Counter()
    for counted in functions:
        function, metadata = counted.function, counted.function.module.metadata
        lines = [(function.first, function.subprogram, counted.entries)]
        lines += [
            (i.first, i.attachment("dbg"), n)
            for i, n in zip(function.instructions, counted.instructions, strict=True)
        ]
        # A source line ran as often as its busiest instruction, in each copy that inlining made.
        copies: dict[tuple[tuple[str, int], str], int] = {}
        for index, node, count in lines:
            if count != counts[-1]:
                starts.append(index + 1)
                counts.append(count)
            copy = metadata.place(node), metadata.inlined_at(node)
            copies[copy] = max(count, copies.get(copy, 0))
        starts.append(function.last + 1)
        counts.append(NOT_COUNTED)
        for (place, _), count in copies.items():
            by_place[place] += count
    source = [(*place, count) for place, count in by_place.items() if place[1]]
    edges = [(start.first + 1, end.first + 1, n) for each in functions for start, end, n in each.branches]
    return LineCounts(unit, starts, counts, source, edges)


def _callees(site: CallSite, cells: Sequence[int], read_words: ReadWords) -> dict[str | int, int]:
    if not site.is_indirect:
        return {site.call.callee: cells[site.cell]}
    return dict(
        pair for bucket in cells[site.cell : site.cell + BUCKETS] for pair in _chain(bucket, read_words)
    )


def _chain(link: int, read_words: ReadWords) -> Iterator[tuple[int, int]]:
    """The program may have overwritten it, so it may loop or lead nowhere."""
    seen = set()
    while link and link not in seen and (target := read_words(link, 3)):
        seen.add(link)
        address, count, link = target
        yield address, count


def _solve(edges: list[Edge], known: list[int | None]) -> list[int]:
    """What enters a node leaves it, so a node with one unknown edge settles that edge."""
    flows = [flow or 0 for flow in known]
    surplus: Counter[int] = Counter()
    unknown: defaultdict[int, set[int]] = defaultdict(set)
    for number, edge in enumerate(edges):
        surplus[edge.target] += flows[number]
        surplus[edge.source] -= flows[number]
        if known[number] is None:
            unknown[edge.source].add(number)
            unknown[edge.target].add(number)
    leaves = [node for node, numbers in unknown.items() if len(numbers) == 1]
    while leaves:
        node = leaves.pop()
        if node != OUTSIDE and unknown[node]:
            number = unknown[node].pop()
            edge = edges[number]
            other = edge.target if edge.source == node else edge.source
            flows[number] = surplus[node] if edge.source == node else -surplus[node]
            surplus[other] += surplus[node]
            unknown[other].discard(number)
            if len(unknown[other]) == 1:
                leaves.append(other)
    return flows
