"""Has Graphviz's dot place a control-flow graph's blocks and route its edges."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import Struct

from inspector.analysis.pipeline.graph import FlowBlock, FlowEdge, FlowGraph, times
from inspector.ir.names import demangle, short_name
from inspector.wording import counted

Point = tuple[float, float]  # y grows downwards

CHARACTER_WIDTH, LINE_HEIGHT, PADDING = 7.2, 15, 5  # of a 12-point fixed font
_POINTS_PER_INCH = 72
_LONGEST_CAPTION = 26
_LONGEST_LINE = 100
_MOST_EDGES_FOR_FULL_EFFORT = 300
# dot's searches for fewer crossings and straighter edges take minutes on a thousand edges.
_LESS_EFFORT = {"nslimit": "0.5", "nslimit1": "0.5", "mclimit": "0.2", "searchsize": "10"}


class Box(Struct, frozen=True):
    left: float
    top: float
    width: float
    height: float
    lines: list[str]


class Route(Struct, frozen=True):
    curve: list[Point]  # a start, and three more points for each cubic Bézier segment
    tip: Point  # of the arrow, which begins at the curve's end
    caption_centre: Point


class Drawing(Struct, frozen=True):
    graph: FlowGraph
    width: float
    height: float
    boxes: list[Box]  # one for each block
    routes: list[Route]  # and for each edge


def lay_out(graph: FlowGraph) -> Drawing:
    """Each block is a few words, for a window that shows the IR beside it."""
    dot = _skeleton(graph)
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
    for edge in graph.edges:
        source, target = _ends(edge)
        found = dot.get_edge(source, target).attr
        if found["pos"]:
            tip, *curve = map(point, found["pos"].partition(";")[0].split())
        else:  # dot gives up on an edge now and then
            start, tip = (point(dot.get_node(end).attr["pos"]) for end in (source, target))
            curve = [start, start, tip, tip]
        routes.append(Route(curve, tip, point(found["lp"]) if found.get("lp") else curve[len(curve) // 2]))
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
    dot = _skeleton(graph)
    dot.graph_attr.update(label=_label([demangle(graph.function)]), labelloc="t", fontname="Courier")
    for number, block in enumerate(graph.blocks):
        lines = [_shortened(line, _LONGEST_LINE) for line in block.code]
        dot.get_node(number).attr["label"] = _label([" ".join(_caption(block)[:2]), *lines])
    for edge in graph.edges:
        if edge.has_counter:
            dot.get_edge(*_ends(edge)).attr.update(color="#0069a8", penwidth=2)
    return dot


def _skeleton(graph: FlowGraph) -> Any:
    from pygraphviz import AGraph

    effort = _LESS_EFFORT if len(graph.edges) > _MOST_EDGES_FOR_FULL_EFFORT else {}
    dot = AGraph(directed=True, strict=False, ranksep="0.3", nodesep="0.25", **effort)
    dot.node_attr.update(shape="box", fontname="Courier", fontsize="12")
    dot.edge_attr.update(fontname="Courier", fontsize="12", arrowsize="0.7")
    dot.add_node("caller", shape="point", label="")
    dot.add_nodes_from(range(len(graph.blocks)))
    for edge in graph.edges:
        source, target = _ends(edge)
        if edge.target is None:
            dot.add_node(target, shape="point", label="")
        dot.add_edge(source, target, label=f" {edge.caption}" if edge.caption else "")
    return dot


def _ends(edge: FlowEdge) -> tuple[str, str]:
    """Each return has a point of its own, or long edges would run to a common one."""
    source = "caller" if edge.source is None else str(edge.source)
    return source, f"after {source}" if edge.target is None else str(edge.target)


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
