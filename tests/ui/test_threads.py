"""The Threads tab, by clicks and keys."""

import json

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

from inspector.analysis.findings import trace_findings
from inspector.jobs.open import open_trace
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.trace.events import State
from inspector.trace.records import Clock
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.panels.options import OptionsPanel
from inspector.ui.threads.view import ThreadsView
from tests.oracles import SAMPLES
from tests.teams.runs import case, line, sample
from tests.teams.synthetic import ROUND, barrier_round_batches, barrier_rounds
from tests.ui.support import cells, click_row, settle

LEFT = Qt.MouseButton.LeftButton
LATE = ROUND * 8 // 10  # in a round, all but the last thread wait by then


@pytest.fixture
def view(show, workspace):
    view = show(ThreadsView(workspace))
    view.top.runtime_fields.setChecked(True)
    return view


@pytest.fixture
def load(qtbot, view, workspace):
    def load(trace, time=None, panel=None):
        workspace.set_trace(trace)
        settle(qtbot, workspace)
        workspace.set_time(trace.end_time if time is None else time)
        view.tabs.setCurrentWidget(panel or view.barrier)
        settle(qtbot, workspace)
        return view.top.timeline

    return load


def point(timeline, row, time):
    """Near the bottom of the row, clear of its caption."""
    band = timeline.row_area(row)
    return QPoint(round(timeline.navigation.x_of(time)), int(band.top() + band.height() * 0.85) - 1)


def colour_at(timeline, row, time):
    return timeline.viewport().grab().toImage().pixelColor(point(timeline, row, time))


def tree_lines(tree):
    def lines(item):
        for child in map(item.child, range(item.childCount())):
            yield child.text(0), child.text(1)
            yield from lines(child)

    return list(lines(tree.invisibleRootItem()))


@pytest.mark.parametrize("dark", [False, True])
def test_each_thread_has_a_row_coloured_by_its_state(load, dark):
    timeline = load(barrier_rounds(4, 3))
    theme.apply(dark)
    assert [row.label for row in timeline.rows] == ["Regions", *(f"Thread {n}" for n in range(4))]
    assert colour_at(timeline, 1, ROUND + LATE) == theme.state_colour(State.BARRIER)
    assert colour_at(timeline, 4, ROUND + LATE) == theme.state_colour(State.WORKING)


def test_a_click_moves_the_cursor_and_shows_who_is_awaited(qtbot, load, view, workspace):
    timeline = load(barrier_rounds(4, 3))
    QTest.mouseClick(timeline.viewport(), LEFT, pos=point(timeline, 2, ROUND + LATE))
    settle(qtbot, workspace)
    assert workspace.thread_id == 1
    assert view.barrier.title.text() == "Barrier at solve.c:14"
    assert view.barrier.progress.text() == "3 of 4 arrived, waiting for thread 3"
    assert cells(view.barrier.table.view)[0][:2] == ["3", "awaited; working"]
    assert (set(view.barrier.gather.filling.fills), view.barrier.release.filling.fills) == ({0, 1, 2}, {})
    assert tree_lines(view.teams.tree)[2:] == [
        ("Region 1 at solve.c:10", "3 of 4 at a barrier"),
        *((f"Thread {n}", "waiting at solve.c:14 in a barrier") for n in range(3)),
        ("Thread 3", "working"),
    ]


def test_hovering_names_the_wait_and_its_length(load):
    timeline = load(barrier_rounds(4, 3))
    text = timeline.tooltip_at(QPointF(point(timeline, 4, ROUND * 95 // 100)))
    assert text.split("\n") == [
        "Thread 3: waiting at a barrier",
        "barrier at solve.c:14",
        "99,999 ticks, from 900,000 ticks to 999,999 ticks",
    ]


def test_keys_choose_a_thread_step_through_arrivals_and_open_the_source(qtbot, load, view, workspace):
    timeline = load(barrier_rounds(4, 3), 0)
    view.activateWindow()
    timeline.setFocus()
    qtbot.waitUntil(timeline.hasFocus)
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, *[Qt.Key.Key_BracketRight] * 4, Qt.Key.Key_BracketLeft):
        QTest.keyClick(timeline, key)
    settle(qtbot, workspace)
    assert (workspace.thread_id, view.barrier.progress.text()) == (1, "3 of 4 arrived, waiting for thread 3")
    with qtbot.waitSignal(workspace.source_wanted):
        QTest.keyClick(timeline, Qt.Key.Key_Return)
    assert workspace.location.line == 14
    QTest.keyClick(timeline, Qt.Key.Key_Period)
    assert workspace.time == ROUND - 3


def test_the_view_follows_a_growing_trace(qtbot, view, workspace):
    trace = Trace(Clock.TICKS, "synthetic")
    workspace.set_trace(trace, live=True)
    view.tabs.setCurrentWidget(view.imbalance)
    for batch in barrier_round_batches(4, 3, events_per_batch=16):
        trace.extend(batch)
        workspace.note_growth()
        settle(qtbot, workspace)
        view.tabs.setCurrentWidget(view.imbalance)
    assert colour_at(view.top.timeline, 1, 2 * ROUND + LATE) == theme.state_colour(State.BARRIER)
    assert cells(view.imbalance.barriers.view)[0][:2] == ["solve.c:14, barrier", "3"]


def test_the_last_of_1024_threads_can_be_brought_into_view(qtbot, load, view, workspace):
    view.tabs.setCurrentWidget(view.waits)
    timeline = load(barrier_rounds(1024, 2), 0, view.waits)
    workspace.select_thread(1023)
    assert timeline.viewport().rect().contains(point(timeline, 1024, LATE))
    assert colour_at(timeline, 1024, LATE) == theme.state_colour(State.WORKING)
    assert colour_at(timeline, 1023, LATE) == theme.state_colour(State.BARRIER)


def test_a_deadlock_opens_the_wait_for_graph_and_marks_its_evidence(qtbot, load, view, workspace):
    trace = case("lock_cycle")
    timeline = load(trace)
    (finding,) = trace_findings(trace)
    workspace.select_finding(finding)
    settle(qtbot, workspace)
    assert view.tabs.currentWidget() is view.waits
    assert [node.threads for node in view.waits.diagram.graph.nodes] == [(0,), (1,), (2,)]
    marks = timeline.evidence_marks()
    assert [evidence for _, evidence in marks] == list(finding.evidence)
    assert "thread 1 took lock b" in timeline.tooltip_at(marks[1][0])
    QTest.mouseClick(view.waits.diagram, LEFT, pos=view.waits.diagram.boxes()[2].center().toPoint())
    assert workspace.thread_id == 2
    view.tabs.setCurrentWidget(view.locks)
    settle(qtbot, workspace)
    assert ("lock a", "held by thread 0") in tree_lines(view.locks.tree)


def test_marks_of_one_moment_stand_apart(load, workspace):
    timeline = load(case("lock_cycle"))
    evidence = tuple(Evidence(f"fact {number}", thread=number % 2, time=1) for number in range(6))
    workspace.select_finding(Finding(FindingKind.DEADLOCK, Severity.ERROR, "", evidence=evidence))
    assert [timeline.tooltip_at(centre) for centre, _ in timeline.evidence_marks()] == [
        each.text for each in evidence
    ]


def test_the_selected_range_filters_the_barriers(qtbot, load, view, workspace):
    trace = case("two_imbalances")
    load(trace, panel=view.imbalance)
    names = [f"cases.c:{line(name)}, barrier" for name in ("costlier", "cheaper")]
    assert [(row[0], row[3]) for row in cells(view.imbalance.barriers.view)[:2]] == [
        (names[0], "2"),
        (names[1], "1"),
    ]
    workspace.select_range((0, trace.end_time // 2))
    settle(qtbot, workspace)
    assert [row[0] for row in cells(view.imbalance.barriers.view)] == [names[1]]
    assert cells(view.imbalance.threads.view)[1] == ["1", "0 ticks", "1"]


def test_counters_show_who_waits_for_each_barrier_type(qtbot, load, view, workspace):
    load(sample("hang.c"), panel=view.counters)
    assert [row[1] for row in cells(view.counters.table.view)] == ["waiting", "not waiting"] * 2
    assert view.counters.team.text().startswith("b_team_arrived 1,")
    QTest.keyClick(view.counters.barrier_type, Qt.Key.Key_Down)
    settle(qtbot, workspace)
    assert [row[1:3] for row in cells(view.counters.table.view)[1:3]] == [
        ["not counted", "4"],
        ["not counted", "0"],
    ]


def test_tasks_and_stacks_follow_the_cursor(qtbot, load, view, workspace):
    trace = case("task_family")
    load(trace, trace.end_time // 4, view.tasks)
    assert any(state.startswith("awaits dependences") for _, state in tree_lines(view.tasks.tree))
    view.tabs.setCurrentWidget(view.stacks)
    settle(qtbot, workspace)
    assert [name for name, _ in tree_lines(view.stacks.tree)].count("work") == 2


def test_rules_are_checked_added_reordered_and_removed(show, workspace):
    view = show(OptionsPanel(workspace))
    rules = view.rules.overrides
    for text in ("a.c:10-40=4", "@relax = 2", "a.c=many"):
        QTest.keyClicks(rules.entry, text + "\r")
    assert workspace.run_options.team_overrides == ("a.c:10-40=4", "*@relax=2")
    assert "expected a place" in rules.note.text() and rules.entry.text() == "a.c=many"
    click_row(rules.list, 1)
    QTest.mouseClick(rules.up, LEFT)
    assert workspace.run_options.team_overrides == ("*@relax=2", "a.c:10-40=4")
    QTest.mouseClick(rules.remove, LEFT)
    QTest.keyClicks(view.rules.breakpoints.entry, "a.c:7\r")
    assert (workspace.run_options.team_overrides, workspace.run_options.breakpoints) == (
        ("a.c:10-40=4",),
        ("call a.c:7",),
    )


def test_a_log_shows_order_and_says_what_it_lacks(load, view):
    load(open_trace(SAMPLES / "ompt/llvm22/hang.clang.log"), panel=view.counters)
    assert view.top.order_note.isVisible()
    assert "no barrier counters" in view.counters.hint_text


def test_a_profile_with_no_threads_says_how_to_get_them(load, view):
    load(open_trace(SAMPLES / "bolt/calls.prof.fdata"))
    assert "File > Record" in view.hint_text


def test_chrome_spans_instants_counters_and_async_events_get_lanes(load, tmp_path):
    events = [
        {"ph": "X", "name": "<b>outer", "ts": 0, "dur": 100},
        {"ph": "X", "name": "inner", "ts": 20, "dur": 30},
        {"ph": "i", "name": "ping", "ts": 70, "args": {"host": "a"}},
        {"ph": "b", "name": "fetch", "ts": 10, "id": 1, "cat": "net"},
        {"ph": "e", "name": "fetch", "ts": 90, "id": 1, "cat": "net"},
        {"ph": "C", "name": "heap", "ts": 40, "args": {"bytes": 4096}},
    ]
    path = tmp_path / "trace.json"
    path.write_text(json.dumps([event | {"pid": 1, "tid": 1} for event in events]))
    timeline = load(open_trace(path))
    tips = [[row.tooltip(time, 500).split("\n")[0] for time in (30_000, 70_000)] for row in timeline.rows]
    assert tips[:3] == [["<b>outer", "<b>outer"], ["inner", "ping"], ["fetch", "fetch"]]
    assert timeline.rows[1].tooltip(70_000, 500).endswith("µs\nhost: a")
    assert tips[3][0] == "" and tips[3][1].endswith(": 4,096")
    assert timeline.rows[1].tooltip(30_000, 0).endswith("30.000 µs, from 20.000 µs to 50.000 µs")
    assert colour_at(timeline, 1, 30_000) != colour_at(timeline, 1, 60_000) == theme.colours().base
