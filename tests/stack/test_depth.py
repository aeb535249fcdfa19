import numpy as np
import pytest

from inspector.analysis.stack.calls import Call, Calls
from inspector.analysis.stack.depth import Depths, slice_edges
from inspector.analysis.stack.usage import shares, usage_tree
from inspector.trace.events import STACK_ROW
from inspector.trace.stacks import call_stack
from inspector.trace.table import Table
from tests.stack.traces import NAMES, add_stacks, empty_trace, random_calls


def depths_during(rows, start, end, closed):
    """The plain way."""
    times = rows["time"]
    inside = rows["depth"][(times >= start) & ((times <= end) if closed else (times < end))]
    earlier = rows["depth"][times <= start]
    return np.append(inside, earlier[-1:]) if len(earlier) or len(inside) else np.zeros(1)


def test_no_spike_or_dip_is_lost_at_any_zoom_while_the_trace_grows():
    generator = np.random.default_rng(1)
    rows = random_calls(700_000)
    rows["time"] += 1000
    rows["depth"] += 5000
    odd = generator.integers(0, len(rows), 200)
    rows["depth"][odd] = generator.integers(1, 20_000, len(odd))
    stack = Table(STACK_ROW)
    depths = Depths(stack)
    for end in (5, 70_001, 70_002, 530_003, len(rows)):
        stack.extend(rows[len(stack) : end])
        depths.catch_up()
        known, last = rows[:end], int(rows["time"][end - 1])
        assert depths.peak.row == known["depth"].argmax()
        for span in [(0, last), sorted(generator.integers(0, last, 2).tolist())]:
            edges = slice_edges(span, 23)
            parts = [depths_during(known, *edges[at : at + 2], at == 22) for at in range(23)]
            assert depths.highest(edges).tolist() == [part.max() for part in parts]
            assert depths.lowest(edges).tolist() == [part.min() for part in parts]
            if peak := depths.peak_in(span):
                assert peak.depth == depths_during(known, *span, True).max() == known["depth"][peak.row]


def test_recursion_is_folded_and_the_bytes_add_up():
    trace = add_stacks(
        empty_trace(), 0, {1: "main parse walk walk walk leaf", 2: "main" + " walk visit" * 50}
    )

    def folded(row):
        return [(share.function.function, share.frames, share.size) for share in shares(trace, 0, row)]

    assert folded(5) == [("main", 1, 16), ("parse", 1, 100), ("walk", 3, 144), ("leaf", 1, 1000)]
    assert folded(len(trace.tracks[0].stack) - 1) == [
        ("main", 1, 16),
        ("walk", 50, 2400),
        ("visit", 50, 1600),
    ]
    assert folded(-1) == []


def test_the_usage_tree_sums_threads_by_their_common_callers():
    trace = empty_trace(threads=2)
    add_stacks(trace, 0, {1: "main walk leaf"})
    add_stacks(trace, 1, {1: "main walk visit"})
    (main,) = usage_tree([shares(trace, 0, 2), shares(trace, 1, 2)]).children.values()
    (walk,) = main.children.values()
    assert [(node.own, node.total) for node in (main, walk, *walk.children.values())] == [
        (32, 1160),
        (96, 1128),
        (1000, 1000),
        (32, 32),
    ]


def test_a_call_lasts_from_its_entry_to_its_return():
    stacks = {0: "main", 10: "main walk", 12: "main walk leaf", 15: "main walk", 20: "main", 30: "main walk"}
    calls = Calls(add_stacks(empty_trace(), 0, stacks).tracks[0].stack)
    calls.catch_up()
    walk = NAMES.index("walk") + 1
    assert [calls.call_at(time, 2) for time in (5, 13, 17, 30)] == [
        None,
        Call(walk, 10, 20, 1),
        Call(walk, 10, 20, 1),
        Call(walk, 30, None, 5),
    ]


@pytest.mark.parametrize("level", [1, 2, 7])
def test_sampled_functions_equal_the_call_stack(level):
    trace, rows = empty_trace(), random_calls(5000, seed=level)
    stack = trace.tracks[0].stack
    calls = Calls(stack)
    for part in np.array_split(rows, 3):
        stack.extend(part)
        calls.catch_up()
    edges = slice_edges((0, int(rows["time"][-1])), 200)
    sites, _ = calls.functions(calls.sample(edges), level)
    stacks = [call_stack(trace, 0, time)[::-1] for time in (edges[:-1] + edges[1:]) // 2]
    assert sites.tolist() == [frames[level - 1].site if len(frames) >= level else -1 for frames in stacks]
