import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt

from inspector.analysis.stack.advice import stack_advice
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.trace.events import STACK_ROW
from inspector.trace.records import CallCount, DepthUnit
from inspector.trace.trace import Batch
from inspector.ui.stack.calls_view import CallsView
from inspector.ui.stack.view import StackView
from tests.stack.test_any_thread import measured
from tests.stack.traces import add_stacks, empty_trace, random_calls
from tests.teams.test_rolling import replayed
from tests.ui.support import cells, click_row, settle


@pytest.fixture
def view(show, workspace):
    return show(StackView(workspace))


@pytest.fixture
def opened(qtbot, workspace, view):
    def opened(trace, live=False):
        workspace.set_trace(trace, live)
        settle(qtbot, workspace)
        return trace

    return opened


def two_threads(limit=2048):
    trace = empty_trace(threads=2, limit=limit)
    add_stacks(trace, 0, {0: "main", 100: "main parse", 300: "main", 1000: "main"})
    return add_stacks(trace, 1, {50: "walk", 400: "walk walk leaf", 401: "walk", 900: ""})


def highest(curve):
    return curve.getData()[1].max()


def test_empty_views_say_what_to_do(view, opened):
    assert "Run the program" in view.hint_text
    opened(empty_trace())
    assert "-finstrument-functions" in view.hint_text


def test_each_thread_has_a_curve_under_its_limit(view, opened):
    opened(two_threads())
    assert {thread: highest(curve) for thread, curve in view.plot.curves.items()} == {0: 116, 1: 1096}
    assert view.plot.limit_lines[2048].value() == 2048
    assert [row[1:3] for row in cells(view.threads.view)] == [["116 B", "2 KiB"], ["1,096 B", "2 KiB"]]


def test_a_far_limit_is_named_until_the_user_scales_to_it(qtbot, workspace, view, opened):
    opened(two_threads(limit=8 << 20))
    assert view.plot.top < 2000
    assert "8 MiB" in view.plot.limit_lines[8 << 20].label.toPlainText()
    view.to_limit.click()
    settle(qtbot, workspace)
    assert view.plot.limit_lines[8 << 20].value() == 8 << 20


def test_go_to_peak_moves_the_cursor_and_shows_the_frames(qtbot, workspace, view, opened):
    opened(two_threads())
    qtbot.mouseClick(view.go_to_peak, Qt.MouseButton.LeftButton)
    settle(qtbot, workspace)
    assert (workspace.thread_id, workspace.time) == (1, 400)
    assert [row[:2] for row in cells(view.call_stack.view)] == [["leaf", "1,000"], ["walk \u00d72", "96"]]
    click_row(view.threads.view, 0)
    qtbot.mouseClick(view.go_to_peak, Qt.MouseButton.LeftButton)
    assert workspace.time == 100


def test_an_overflow_selects_the_thread_that_passes_the_limit_at_its_moment(workspace, opened):
    opened(two_threads())
    passing = Evidence("Thread 1 passed the limit here", (), 1, 400)
    workspace.select_finding(
        Finding(FindingKind.STACK_OVERFLOW, Severity.ERROR, "", (), (0, 1), 400, (passing,))
    )
    assert (workspace.thread_id, workspace.time) == (1, 400)


def test_hovering_near_a_spike_gives_its_stack(view, opened):
    opened(two_threads())
    x = view.plot.navigation.x_of(400) - 2
    assert view.plot.describe(QPointF(x, view.plot.height() - 10)).endswith("16 B\nmain: 16 B")
    text = view.plot.describe(QPointF(x, 20))
    assert text.split("\n") == [
        "Thread 1 at 400 ticks: 1,096 B",
        "leaf: 1,000 B",
        "walk \u00d72: 96 B, 48 B a frame",
    ]


def test_the_icicle_is_of_one_thread_and_like_the_peaks_keeps_to_the_selected_range(
    qtbot, workspace, view, opened
):
    def widths(total):
        return {node.function.function: round(width * total) for node, _, _, width in view.icicle.bars}

    opened(two_threads())
    assert widths(1096) == {"walk": 1096, "leaf": 1000} and "Thread 1" in view.icicle_title.text()
    click_row(view.threads.view, 0)
    settle(qtbot, workspace)
    assert widths(116) == {"main": 116, "parse": 100} and "Thread 0" in view.icicle_title.text()
    workspace.select_range((500, 600))
    settle(qtbot, workspace)
    assert widths(16) == {"main": 16}
    assert [row[1] for row in cells(view.threads.view)] == ["16 B", "48 B"]


def test_a_live_trace_grows_and_keeps_a_spike_of_one_row(qtbot, workspace, view, opened):
    rows = random_calls(300_000)
    rows["depth"][250_001] = 99_999
    trace = opened(empty_trace(), live=True)
    for part, peak in ((rows[:200_000], 1600), (rows[200_000:], 99_999)):
        trace.extend(Batch(time=int(part["time"][-1]), stacks={0: np.asarray(part, STACK_ROW).tobytes()}))
        workspace.note_growth()
        settle(qtbot, workspace)
        assert highest(view.plot.curves[0]) == peak


def test_a_kept_run_lies_under_the_next(qtbot, view, opened):
    opened(two_threads())
    qtbot.mouseClick(view.keep, Qt.MouseButton.LeftButton)
    opened(add_stacks(two_threads(), 1, {950: "leaf leaf", 960: ""}))
    assert (highest(view.plot.baseline_curves[1]), highest(view.plot.curves[1])) == (1096, 2000)
    assert [row[3] for row in cells(view.threads.view)] == ["+0", "+904"]


def test_a_trace_without_sizes_shows_its_calls_and_counts_frames(qtbot, show, workspace, view, opened):
    trace = two_threads(limit=0)
    trace.depth_unit = DepthUnit.FRAMES
    for track in trace.tracks:
        track.stack["depth"][:] = track.stack["level"]
    opened(trace)
    assert [row[1] for row in cells(view.threads.view)] == ["2 frames", "3 frames"]
    view = show(CallsView(workspace))
    settle(qtbot, workspace)
    second_row = QPointF(view.flame.navigation.x_of(200), 1.5 * (view.flame.fontMetrics().height() + 3))
    assert view.flame.describe(second_row) == "parse\n200 ticks, from 100 ticks"
    picture = view.flame.viewport().grab().toImage()
    after = QPointF(view.flame.navigation.x_of(600), second_row.y())
    assert picture.pixel(second_row.toPoint()) != picture.pixel(after.toPoint())


def test_a_profile_without_threads_opens_on_its_call_graph(show, workspace, opened):
    view = show(CallsView(workspace))
    trace = empty_trace(threads=0)
    trace.call_counts = [CallCount(1, 2, 5), CallCount(1, 2, 7), CallCount(0, 1, 1), CallCount(2, 5, 3000)]
    opened(trace)
    assert [row[:3] for row in cells(view.call_graph.view)] == [
        ["parse", "leaf", "3,000"],
        ["main", "parse", "12"],
        ["(unknown caller)", "main", "1"],
    ]
    click_row(view.call_graph.view, 0)
    assert workspace.function == "leaf"


def test_the_advice_is_for_the_whole_run_when_only_its_beginning_was_kept(view, opened, monkeypatch):
    whole = measured("lock_later")
    monkeypatch.setattr("inspector.analysis.keeping.EVENT_LIMIT", 40)
    cut = opened(replayed(whole, 20, keeps_events=True))
    assert len(cut.events) < len(whole.events) // 4
    assert view.summary.text().startswith(str(stack_advice(whole)))
