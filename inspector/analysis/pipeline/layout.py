"""Has Graphviz's dot place a control-flow graph's blocks and route its edges."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from inspector.algorithms.graphs import post_order
from inspector.analysis.pipeline.graph import FlowBlock, FlowGraph, times
from inspector.ir.names import demangle, short_name
from inspector.wording import counted

Point = tuple[float, float]  # y grows downwards

CHARACTER_WIDTH, LINE_HEIGHT, PADDING = 7.2, 15, 5  # of a 12-point fixed font
_POINTS_PER_INCH = 72
_LONGEST_CAPTION = 26
_LONGEST_LINE = 100
# dot's time grows with more than the square of the rows that edges cross, and nobody can follow such edges.
_MOST_ROWS_CROSSED, _LONGEST_NEVER_CUT = 600, 6


class Box(Struct, frozen=True):
    left: float
    top: float
    width: float
    height: float
    lines: list[str]


class Route(Struct, frozen=True):
    curve: list[Point]  # a start, and three more points for each cubic Bézier segment
    tip: Point  # of the arrow, which begins at the curve's end
    caption: str
    caption_centre: Point
    is_cut: bool  # it ends early, and its caption names its target


class Drawing(Struct, frozen=True):
    graph: FlowGraph
    width: float
    height: float
    boxes: list[Box]  # one for each block
    routes: list[Route]  # and for each edge


class _Link(NamedTuple):
    """An edge as dot gets it."""

    source: str
    target: str
    caption: str
    is_cut: bool


def lay_out(graph: FlowGraph) -> Drawing:
    """Each block is a few words, for a window that shows the IR beside it."""
    links = _links(graph)
    dot = _skeleton(graph, links)
    captions = [*map(_caption, graph.blocks)]
    sizes = [
        (max(map(len, lines)) * CHARACTER_WIDTH + 2 * PADDING, len(lines) * LINE_HEIGHT + 2 * PADDING)
        for lines in captions
    ]
    for number, size in enumerate(sizes):
        width, height = (each / _POINTS_PER_INCH for each in size)
        dot.get_node(number).attr.update(label="", fixedsize="true", width=width, height=height)
    with _silenced():
        dot.layout("dot")
    *_, width, height = map(float, dot.graph_attr["bb"].split(","))

    def point(text: str) -> Point:
        x, y = text.split(",")[-2:]
        return float(x), height - float(y)

    boxes = []
    for number, (size, lines) in enumerate(zip(sizes, captions, strict=True)):
        x, y = point(dot.get_node(number).attr["pos"])
        boxes.append(Box(x - size[0] / 2, y - size[1] / 2, *size, lines))
    routes = []
    for link in links:
        found = dot.get_edge(link.source, link.target).attr
        if found["pos"]:
            tip, *curve = map(point, found["pos"].partition(";")[0].split())
        else:  # dot gives up on an edge now and then
            start, tip = (point(dot.get_node(end).attr["pos"]) for end in (link.source, link.target))
            curve = [start, start, tip, tip]
        centre = point(found["lp"]) if found.get("lp") else curve[len(curve) // 2]
        routes.append(Route(curve, tip, link.caption, centre, link.is_cut))
    return Drawing(graph, width, height, boxes, routes)


def as_dot(graph: FlowGraph) -> str:
    """Each block with its instructions. An edge that has a counter is bold and blue."""
    return str(_with_code(graph).string())


def as_svg(graph: FlowGraph) -> str:
    with _silenced():
        return str(_with_code(graph).draw(format="svg", prog="dot").decode())


@contextmanager
def _silenced() -> Iterator[None]:
    """Graphviz brings its own Fontconfig, which warns of all that is new in the system's settings."""
    errors = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def _with_code(graph: FlowGraph) -> Any:
    links = _links(graph)
    dot = _skeleton(graph, links)
    dot.graph_attr.update(label=_label([demangle(graph.function)]), labelloc="t", fontname="Courier")
    for number, block in enumerate(graph.blocks):
        lines = [_shortened(line, _LONGEST_LINE) for line in block.code]
        dot.get_node(number).attr["label"] = _label([" ".join(_caption(block)[:2]), *lines])
    for edge, link in zip(graph.edges, links, strict=True):
        if edge.has_counter:
            dot.get_edge(link.source, link.target).attr.update(color="#0069a8", penwidth=2)
    return dot


def _skeleton(graph: FlowGraph, links: list[_Link]) -> Any:
    from pygraphviz import AGraph

    dot = AGraph(directed=True, strict=False, ranksep="0.3", nodesep="0.25")
    dot.node_attr.update(shape="point", label="", fontname="Courier", fontsize="12")
    dot.edge_attr.update(fontname="Courier", fontsize="12", arrowsize="0.7")
    dot.add_node("caller")
    dot.add_nodes_from(range(len(graph.blocks)), shape="box")
    for link in links:
        dot.add_edge(link.source, link.target, label=link.caption and _label([f" {link.caption}"]))
    return dot


def _links(graph: FlowGraph) -> list[_Link]:
    """Each return ends at a point of its own, or long edges would run to a common one."""
    links, cut = [], _too_long(graph)
    for number, edge in enumerate(graph.edges):
        source, caption = "caller" if edge.source is None else str(edge.source), edge.caption
        if edge.target is not None and number in cut:
            caption = f"{caption} to {_shortened(graph.blocks[edge.target].label, _LONGEST_CAPTION)}".strip()
        ends_early = edge.target is None or number in cut
        links.append(
            _Link(source, f"end {number}" if ends_early else str(edge.target), caption, number in cut)
        )
    return links


def _too_long(graph: FlowGraph) -> set[int]:
    """The longest edges, as many as must go. A block's row is the length of the longest way to it."""
    inner = {
        n: (e.source, e.target)
        for n, e in enumerate(graph.edges)
        if e.source is not None and e.target is not None
    }
    successors: list[list[int]] = [[] for _ in graph.blocks]
    for source, target in inner.values():
        successors[source].append(target)
    rows, passed = [0] * len(successors), set[int]()
    for block in reversed([*post_order(0, successors.__getitem__, set())]):
        passed.add(block)
        for target in set(successors[block]) - passed:
            rows[target] = max(rows[target], rows[block] + 1)
    lengths = {number: abs(rows[target] - rows[source]) for number, (source, target) in inner.items()}
    long = sorted((n for n in lengths if lengths[n] > _LONGEST_NEVER_CUT), key=lengths.__getitem__)
    totals = accumulate(lengths[number] for number in long)
    return {number for number, total in zip(long, totals, strict=True) if total > _MOST_ROWS_CROSSED}


def _caption(block: FlowBlock) -> list[str]:
    lines = [_shortened(block.label, _LONGEST_CAPTION) + times(block.count)]
    lines.append(f"line {block.location.line}" if block.location.line else counted(len(block.code), "line"))
    if block.calls:
        more = f" +{len(block.calls) - 1}" * (len(block.calls) > 1)
        lines.append(f"{_shortened(short_name(block.calls[0]), _LONGEST_CAPTION - 6)}(){more}")
    return lines


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _label(lines: Sequence[str]) -> str:
    """Flush left. dot reads escapes and entities in a label."""
    printable = ("".join(each if each.isprintable() else "?" for each in line) for line in lines)
    return "".join(line.replace("&", "&amp;").replace("\\", "\\\\") + "\\l" for line in printable)
