"""The Events tab."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from inspector.jobs.open import open_trace
from inspector.model.options import Fault
from inspector.trace.records import Clock
from inspector.trace.trace import Trace
from inspector.ui.events.model import HEADINGS
from inspector.ui.events.view import EventsView
from tests.oracles import SAMPLES
from tests.teams.runs import sample
from tests.teams.synthetic import ROUND, barrier_round_batches, barrier_rounds
from tests.ui.support import cells, click_row, settle


@pytest.fixture
def view(qtbot, show, workspace):
    view = show(EventsView(workspace))
    workspace.set_trace(barrier_rounds(4, 3))
    settle(qtbot, workspace)
    return view


def test_words_kinds_thread_and_range_all_narrow_the_table(qtbot, view, workspace):
    assert view.count.text() == "57 events"
    QTest.keyClicks(view.search, "sync begin")
    settle(qtbot, workspace)
    assert view.count.text() == "12 of 57 events"
    view.one_thread.setChecked(True)
    workspace.select_thread(3)
    workspace.select_range((ROUND, 2 * ROUND))
    settle(qtbot, workspace)
    assert cells(view.table) == [
        ["1,900,000", "3", "sync begin", "barrier explicit", "0x2000", "solve.c:14", "region 1", "main"]
    ]
    view.kinds.setCurrentText("Locks")
    settle(qtbot, workspace)
    assert view.count.text() == "0 of 57 events, in the selected range"


@pytest.mark.parametrize("column", [0, 1, 2, 3, 5, 7])
def test_a_click_on_a_heading_sorts_and_a_second_reverses(qtbot, view, workspace, column):
    def key(row):
        return int(row[column].replace(",", "")) if column < 2 else row[column]

    in_time, header = cells(view.table), view.table.horizontalHeader()
    for _ in range(2):
        middle = QPoint(header.sectionViewportPosition(column) + 15, header.height() // 2)
        QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=middle)
        settle(qtbot, workspace)
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        expected = sorted(in_time, key=key, reverse=descending)
        assert cells(view.table) == (expected if column or not descending else in_time[::-1])
    click_row(view.table, 3)
    assert f"{workspace.time:,}" == cells(view.table)[3][0]


def test_a_click_goes_to_the_time_and_a_double_click_to_the_source(qtbot, view, workspace):
    with qtbot.waitSignal(workspace.source_wanted):
        click_row(view.table, 15, double=True)
    assert (workspace.time, workspace.thread_id, workspace.location.line) == (900_000, 3, 14)


def test_the_table_follows_the_cursor_without_moving_it(qtbot, view, workspace):
    workspace.set_time(900_001)
    settle(qtbot, workspace)
    assert (view.table.currentIndex().row(), workspace.time) == (16, 900_001)


def test_a_filter_keeps_up_with_a_growing_trace(qtbot, view, workspace):
    trace = Trace(Clock.TICKS, "synthetic")
    workspace.set_trace(trace, live=True)
    view.search.setText("wait_end thread 1")
    for batch in barrier_round_batches(4, 3, events_per_batch=16):
        trace.extend(batch)
        workspace.note_growth()
        settle(qtbot, workspace)
    assert [row[0] for row in cells(view.table)] == ["999,997", "1,999,997", "2,999,997"]


def test_only_wrong_return_addresses_are_coloured(qtbot, view, workspace):
    workspace.set_trace(sample("sections.c", "gcc", (Fault.GOMP_RETURN_ADDRESS,)))
    settle(qtbot, workspace)
    rows = enumerate(cells(view.table))
    coloured = [row for n, row in rows if view.model.index(n, 0).data(Qt.ItemDataRole.BackgroundRole)]
    assert {(row[2], row[HEADINGS.index("codeptr_ra")].split()[0]) for row in coloured} == {
        ("work begin", "null"),
        ("work begin", "runtime"),
        ("work end", "runtime"),
    }


def test_a_file_with_no_openmp_events_says_how_to_get_them(qtbot, view, workspace):
    workspace.set_trace(open_trace(SAMPLES / "time-trace/task_deps.time-trace.json"))
    settle(qtbot, workspace)
    assert "no OpenMP events" in view.hint_text
