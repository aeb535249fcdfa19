import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QGuiApplication, QHelpEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from inspector.model.finding import Severity
from inspector.trace.records import Clock
from inspector.trace.times import format_tick, format_time
from inspector.trace.trace import Trace
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.time_axis import TimeRuler
from inspector.ui.widgets.tooltips import Tooltips
from inspector.ui.widgets.view import View
from tests.ui.support import cells, click_row, settle

LEFT = Qt.MouseButton.LeftButton


@pytest.fixture
def table(show):
    columns = [Column("Name", lambda row: row[0]), Column("Bytes", lambda row: row[1], numeric=True)]
    table = show(DataTable("Frames", columns, filterable=True))
    table.set_rows([("main", 9), ("<b>solve</b>", 10_000), ("extern", None)])
    return table


@pytest.fixture
def ruler(show, workspace):
    trace = Trace(Clock.TICKS, "test")
    trace.end_time = 10_000
    workspace.set_trace(trace)
    return show(TimeRuler(workspace, lambda: (100, 100)))  # ten ticks a pixel


def test_a_table_sorts_by_value_and_filters_by_text(qtbot, table):
    table.view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    assert cells(table.view) == [["<b>solve</b>", "10,000"], ["main", "9"], ["extern", ""]]
    qtbot.keyClicks(table.filter, "MAI")
    assert cells(table.view) == [["main", "9"]]


def test_sorting_keeps_the_current_row(table):
    click_row(table.view, 0)
    table.view.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    assert table.current_row == ("main", 9) and table.view.currentIndex().row() == 1


def test_a_table_copies_its_selection_under_the_headings(table):
    table.view.selectAll()
    table.view.actions()[0].trigger()
    assert QGuiApplication.clipboard().text() == "Name\tBytes\nmain\t9\n<b>solve</b>\t10,000\nextern\t"


def test_a_copy_says_how_many_rows_it_left_out(table, monkeypatch):
    monkeypatch.setattr("inspector.ui.widgets.table.MOST_ROWS_COPIED", 1)
    table.view.selectAll()
    table.view.actions()[0].trigger()
    assert QGuiApplication.clipboard().text().startswith("main\t9\n(2 more rows were not copied.")


def test_markup_in_a_cell_stays_text_in_its_tooltip(table):
    assert "&lt;b&gt;solve" in table.model.index(1, 0).data(Qt.ItemDataRole.ToolTipRole)


def test_only_the_user_selecting_a_row_signals(table):
    selected = []
    table.row_selected.connect(selected.append)
    table.select_where(lambda row: row[0] == "extern")
    assert table.current_row == ("extern", None)
    click_row(table.view, 1)
    assert selected[-1:] == [("<b>solve</b>", 10_000)] and ("extern", None) not in selected


def test_a_hidden_view_refreshes_once_when_shown_again(qtbot, show, workspace):
    view, calls = View(workspace), []
    view.refresh_on(lambda: calls.append(workspace.function), workspace.function_changed)
    show(view).hide()
    for name in "fg":
        workspace.select_function(name)
        settle(qtbot, workspace)
    view.show()
    assert calls == [None, "g"]


def test_a_click_sets_the_cursor_and_a_drag_selects(qtbot, ruler, workspace):
    qtbot.mouseClick(ruler, LEFT, pos=QPoint(350, 5))
    qtbot.mousePress(ruler, LEFT, pos=QPoint(600, 5))
    qtbot.mouseMove(ruler, QPoint(200, 5))
    qtbot.mouseRelease(ruler, LEFT, pos=QPoint(200, 5))
    assert (workspace.time, workspace.selected_range) == (2500, (1000, 5000))
    qtbot.keyClick(ruler, "f")
    assert workspace.visible_range == (1000, 5000)
    qtbot.keyClicks(ruler, "dm")
    assert (workspace.visible_range, workspace.marks) == ((1400, 5400), ((1000, 5000),))


def test_the_wheel_zooms_at_the_pointer(qapp, ruler, workspace):
    at, none = QPointF(300, 5), Qt.KeyboardModifier.NoModifier
    phase = Qt.ScrollPhase.NoScrollPhase
    qapp.sendEvent(
        ruler, QWheelEvent(at, at, QPoint(), QPoint(0, 360), Qt.MouseButton.NoButton, none, phase, False)
    )
    start, end = workspace.visible_range
    assert end - start < 5000 and ruler.navigation.time_at(300) == 2000


def test_zooming_out_recovers_from_the_deepest_zoom(qtbot, ruler, workspace):
    qtbot.keyClicks(ruler, "w" * 60 + "s" * 60)
    assert workspace.visible_range == (0, 10_000)


def test_a_painted_widgets_tooltip_stays_text(qapp, show):
    widget = show(QWidget())
    Tooltips(widget, lambda point: f"<b>{point.x():g}")
    qapp.sendEvent(widget, QHelpEvent(QEvent.Type.ToolTip, QPoint(7, 7), QPoint(7, 7)))
    assert "&lt;b&gt;7" in QToolTip.text()
    QToolTip.hideText()


def test_a_banner_with_nothing_to_offer_has_no_button(show):
    banner = show(Banner(Severity.WARNING))
    banner.button.offer("", print)
    assert not banner.button.isVisible()


def test_ticks_are_never_shown_as_seconds():
    assert format_time(Clock.TICKS, 1_204_000) == "1,204,000 ticks"
    assert format_time(Clock.NANOSECONDS, 1_204_000) == "1.204 ms"
    assert format_tick(Clock.TICKS, 1_250_000, 50_000) == "1.25 M"
