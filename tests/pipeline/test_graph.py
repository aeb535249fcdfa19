"""The graph is the one that opt-22 draws, and its counts are those of the run."""

import json
import re
from functools import cache
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import inspector
from inspector.analysis.pipeline.layout import lay_out
from tests.oracles import run_tool
from tests.support import run_inspector, write

PROGRAMS = Path(__file__).parent / "programs"
BRANCHES, WORK = PROGRAMS / "branches.c", PROGRAMS / "work.cpp"


@cache
def counted_run():
    return inspector.run(BRANCHES, counters=True, optimisation=0)


def test_the_edges_are_those_that_opt_draws(tmp_path):
    built = inspector.build(WORK)
    graph = inspector.graph(built, function="work")
    flags = ["-passes=dot-cfg-only", f"-cfg-dot-filename-prefix={tmp_path}/cfg", "-disable-output"]
    run_tool("opt-22", *flags, input=built.units[0].stages[-1].ir)
    dot = (tmp_path / f"cfg.{graph.function}.dot").read_text()
    labels = {node: f"%{name}" for node, name in re.findall(r'(Node\w+) \[.*label="\{([^|}]*)', dot)}
    theirs = {(labels[a], labels[b]) for a, b in re.findall(r"(Node\w+)(?::s\d+)? -> (Node\w+)", dot)}
    inner = [edge for edge in graph.edges if None not in (edge.source, edge.target)]
    assert {(graph.blocks[e.source].label, graph.blocks[e.target].label) for e in inner} == theirs
    assert {"true", "false", "unwind", "default", "case 7"} <= {edge.condition for edge in inner}


def test_each_edge_has_its_count_and_the_counters_are_those_of_the_pass():
    trace = counted_run()
    graph = inspector.graph(trace, function="classify")
    cases = {edge.condition: edge.count for edge in graph.edges if edge.source == 0}
    assert cases == {"case 0": 4, "case 1, 3": 8, "default": 8}
    for number, block in enumerate(graph.blocks):
        for end in ("source", "target"):
            assert sum(edge.count for edge in graph.edges if getattr(edge, end) == number) == block.count
    remarks = [each for each in trace.build.remarks if each.function == "classify"]
    placed = {each.reason.partition(":")[0] for each in remarks if each.action == "edge counted"}

    def label(block, outside):
        return outside if block is None else graph.blocks[block].label

    marked = {
        f"{label(e.source, 'entry')} to {label(e.target, 'return')}" for e in graph.edges if e.has_counter
    }
    assert marked == placed != set()


def test_blocks_do_not_overlap_and_each_edge_joins_its_blocks():
    drawing = lay_out(inspector.graph(counted_run()))

    def is_near(box, x, y):
        return box.left - 3 <= x <= box.left + box.width + 3 and box.top - 3 <= y <= box.top + box.height + 3

    for one, other in combinations(drawing.boxes, 2):
        assert not is_near(one, other.left, other.top)
    for edge, route in zip(drawing.graph.edges, drawing.routes, strict=True):
        assert edge.source is None or is_near(drawing.boxes[edge.source], *route.curve[0])
        assert edge.target is None or is_near(drawing.boxes[edge.target], *route.tip)
    assert drawing.boxes[0].top == min(box.top for box in drawing.boxes)


def test_names_stay_text_in_a_picture(tmp_path):
    label = r'"<b>&lt;\22\5CN"'
    path = write(
        tmp_path, "a.ll", f'define void @"<f>"() {{\n  br label %{label}\n{label}:\n  ret void\n}}\n'
    )
    inspector.save_graph(inspector.graph(path, function="<f>"), tmp_path / "a.svg")
    texts = [each.text for each in ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")]
    assert "<f>" in texts and any(text.startswith('%"<b>&lt;\\22\\') for text in texts)


def test_the_command_draws_a_saved_run(tmp_path):
    inspector.save(counted_run(), saved := tmp_path / "run.irtrace")
    result = run_inspector("graph", saved, "--function", "classify", "--json", "-o", tmp_path / "a.svg")
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(result.stdout)["blocks"][0]["count"] == 20
    assert "case 1, 3 \N{MULTIPLICATION SIGN}8" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({"function": "clasify"}, "did you mean classify"), ({"tsan": True}, "drawn as it was built")],
)
def test_what_cannot_be_drawn_is_an_error(keywords, message):
    with pytest.raises(inspector.InputError, match=message):
        inspector.graph(counted_run(), **keywords)


def test_in_a_large_graph_the_longest_edges_name_their_target(tmp_path):
    tests = "".join(f"if (p[{n}]) goto fail;\n" for n in range(40))
    path = write(tmp_path, "a.c", f"int main(int n, char **p) {{ {tests} return 0; fail: return 1; }}")
    drawing = lay_out(inspector.graph(path, optimisation=0))
    cut = [route.caption for route in drawing.routes if route.is_cut]
    assert set(cut) == {"to %fail"} and len(cut) < 40
