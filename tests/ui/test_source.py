"""The source, its marks and its editor, and what stands beside it on a small screen."""

import re
import shutil
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QFontMetricsF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QTabBar

from inspector.model.location import Location
from inspector.ui.compare.side import SIDE_VIEWS
from inspector.ui.tabs import Page
from inspector.ui.widgets.table import TableView
from inspector.ui.window.pages import VIEWS
from tests.ui.support import cells, click_row
from tests.ui.user import LEFT, shown_text

HYDRO = sorted((Path(__file__).parent / "programs" / "hydro").glob("*.cpp"))
FILE = "hourglass_control.cpp"


@pytest.fixture
def source(user):
    user.drop(*HYDRO)
    return user.window.bench.source


def click_line(user, pane, line, in_gutter=False):
    pane.scroll_to(line)
    point = pane.point_of(line)
    QTest.mouseClick(pane.viewport(), LEFT, pos=QPoint(4, point.y()) if in_gutter else point)
    user.wait()


def marked(source, field):
    styles = {line: source.pane.style_of(line) for line in range(1, len(source.pane.document.lines) + 1)}
    return {line: style for line, style in styles.items() if getattr(style, field)}


def cut_off(window):
    """The visible labels, tabs, headings and cells that have less room than their text needs."""
    for label in filter(QLabel.isVisible, window.findChildren(QLabel)):
        too_low = label.heightForWidth(label.width()) > label.height()
        if too_low if label.wordWrap() else label.sizeHint().width() > label.width() + 1:
            yield label.text()
    for bar in filter(QTabBar.isVisible, window.findChildren(QTabBar)):
        if any(bar.tabRect(index).right() > bar.width() for index in range(bar.count())):
            yield bar.accessibleName()
    for table in filter(TableView.isVisible, window.findChildren(TableView)):
        if table.horizontalScrollBar().maximum():
            yield table.accessibleName()
        for number, column in enumerate(table.model().columns):
            for text in [column.title, *map(column.text_of, table.model().shown[:60])]:
                pieces = text.split() if column.stretch and table.wordWrap() else [text]
                widest = max(map(table.fontMetrics().horizontalAdvance, pieces), default=0)
                if not table.isColumnHidden(number) and widest + 6 > table.columnWidth(number):
                    yield text


def test_every_page_leaves_the_source_80_by_25_and_cuts_nothing_off(user, source):
    user.click("Run")
    user.click("Check")
    user.page(Page.EXPLORE).count.setValue(2)
    user.click("Explore")

    def look(name):
        pane, text = source.pane, shown_text(user.window.bench.pages)
        room = pane.viewport().width() - pane.point_of(1).x()
        assert pane.isVisible() and room >= QFontMetricsF(pane.font()).horizontalAdvance("0" * 80), name
        assert pane.viewport().height() >= 25 * (pane.point_of(2).y() - pane.point_of(1).y()), name
        assert not list(cut_off(user.window)), name
        assert not re.search(r"`|outlined|_ZN", text), name

    user.pane("Functions")
    for page in VIEWS:
        user.page(page)
        look(page)
    for page in SIDE_VIEWS:
        user.window.bench.view().mode.setCurrentText(page)
        user.wait()
        look(f"Compare: {page}")
    tabs = user.page(Page.THREADS).tabs
    shown = [index for index in range(tabs.count()) if tabs.isTabVisible(index)]
    assert [*map(tabs.tabText, shown)] == ["Teams", "Barrier", "Wait-for", "Imbalance", "Backtraces"]
    for index in shown:
        QTest.mouseClick(tabs.tabBar(), LEFT, pos=tabs.tabBar().tabRect(index).center())
        user.wait()
        look(tabs.tabText(index))


def test_a_run_ends_on_its_summary_and_apply_sets_the_stack_size(user, source):
    assert not user.window.bench.output.isVisible() and not user.window.bench.time_bar.isVisible()
    user.press("F5")
    assert user.window.bench.page == Page.SUMMARY
    text = shown_text(user.summary)
    assert "Verdict: clean" in text and "not checked for races" in text
    assert f"parallel region at {FILE}:9 in" in text
    size = int(re.search(r"Safe OMP_STACKSIZE: (\d+) KiB", text)[1]) << 10
    user.click("Apply")
    user.press("F5")
    assert user.workspace.trace.threads[1].stack_limit == size and "Verdict: clean" in user.status


def test_the_gutter_marks_cost_and_the_threads_at_the_cursor(user, source):
    user.press("F5")
    user.press("Ctrl+3")
    end = user.workspace.time = user.workspace.end_time
    user.press("Left")
    assert user.window.bench.page == Page.STACK and user.workspace.time < end
    assert source.file.endswith(FILE)
    assert int(marked(source, "note")[9].note.removesuffix("%")) > 95
    # The last thread has the longest rows, and is still in the loop while the others wait for it.
    assert set(marked(source, "pointer")) == {11}
    assert set(source.pane.style_of(11).label.split("; ")) == {"threads 0-6 waiting", "thread 7 working"}


def test_a_races_marks_lead_to_both_accesses(user, source):
    user.press("F7")
    assert source.file.endswith(FILE) and set(marked(source, "icon")) >= {6, 7} <= set(source.overview.ticks)
    assert set(marked(source, "pointer")) & {6, 7}
    user.press("Ctrl+2")
    user.press("Home")
    assert source.file.endswith("main.cpp")
    assert user.page(Page.PROLOGUE).title.text() == f"loop at {FILE}:4" and source.file.endswith(FILE)
    click_line(user, source.pane, 7, in_gutter=True)
    assert user.window.bench.page == Page.SUMMARY
    text = user.summary.details.toPlainText()
    assert text.count("forces[element] += 1;") == text.count("forces[element + 1] = element;") == 2
    assert len(re.findall(r"element = \d+; value", text)) >= 2 and "main.cpp:15" in text
    user.click("Measure")
    assert "Safe OMP_STACKSIZE" in shown_text(user.summary)


def test_the_function_list_has_constructs_under_their_function_and_finds_inlined_ones(user, source):
    functions = user.window.bench.functions
    names = [row[0] for row in cells(functions.table.view)]
    first = names.index("hydro::CalculateHourglassForceForElements") + 1
    assert names[first : first + 2] == [f"      loop at {FILE}:4", f"      parallel region at {FILE}:9"]
    click_row(functions.table.view, first)
    assert source.pane.current_text == "#pragma omp parallel for"
    QTest.keyClicks(functions.filter, "boundary")
    QTest.keyClick(functions.filter, Qt.Key.Key_Return)
    assert cells(functions.table.view)[0][:2] == ["SumForcesOnTheBoundary", "main.cpp:10, inlined"]
    assert source.file.endswith("main.cpp") and source.pane.current_line == 10


@pytest.mark.parametrize(
    ("symbol", "file", "label"),
    [
        ("__grid_MOD_smooth", "grid.f90", "grid::smooth"),
        ("MAIN__", "grid.f90", "main program"),
        ("daxpy_", "blas.F", "daxpy"),
        ("daxpy_", "blas.c", "daxpy_"),
    ],
)
def test_fortrans_functions_have_their_names_in_the_source(workspace, symbol, file, label):
    assert workspace.name_of(Location(file, 3, symbol)) == label


def test_ir_is_tidy_until_the_user_asks_for_all_of_it(user, source):
    code = user.page(Page.CODE)

    def ir():
        return "\n".join(map(code.ir.document.shown, code.ir.document.rows))

    assert "hydro::CalculateHourglass" in ir() and not re.search("#dbg_|!dbg|@_ZN", ir())
    user.click("Debug info")
    user.click("Demangle")
    assert "#dbg_value" in ir() and "@_ZN5hydro" in ir()
    user.click("IR")
    assert not code.ir.isVisible() and code.assembly.isVisible()


def test_the_editor_keeps_colours_and_marks_and_indents(user, tmp_path):
    user.drop(*(shutil.copy(path, tmp_path) for path in HYDRO))
    user.press("F7")
    source = user.window.bench.source
    click_line(user, source.pane, 5)
    user.click("Edit")
    editor = source.editor
    QTest.keyClick(editor, Qt.Key.Key_End)
    for line in ("if (element % 2 == 0) {", "continue;", "}"):
        QTest.keyClick(editor, Qt.Key.Key_Return)
        QTest.keyClicks(editor, line)
    editor.repaint()
    assert editor.text.split("\n")[5:8] == ["    if (element % 2 == 0) {", "      continue;", "    }"]
    assert editor.document().findBlockByNumber(6).layout().formats()
    assert {line for line, style in editor.marks.items() if style.icon} >= {9, 10}
    user.press("Ctrl+S")
    user.press("F7")
    assert "data-race" not in [row[0] for row in user.findings]


def test_compares_sides_show_the_same_line_and_scroll_and_step_together(user, source):
    user.press("F5")
    user.click("mcount")
    user.press("F5")
    compare = user.page(Page.COMPARE)
    compare.mode.setCurrentText(Page.CODE)
    user.workspace.show_source(user.workspace.build.directives[0].location)
    click_line(user, source.pane, 6)
    panes = [side.view.ir for side in (compare.left, compare.right)]
    assert all(pane.selection_at(pane.current_line).source_place[1] == 6 for pane in panes)
    assert all(len(pane.visible_lines) > 8 for pane in panes)
    tops = [pane.verticalScrollBar().value() for pane in panes]
    bar = panes[0].verticalScrollBar()
    QTest.keyClick(bar, Qt.Key.Key_Down)
    assert [pane.verticalScrollBar().value() for pane in panes] == [top + 1 for top in tops]

    compare.mode.setCurrentText(Page.PROLOGUE)
    user.wait()
    bar = compare.left.view.pages.tabBar()
    QTest.mouseClick(bar, LEFT, pos=bar.tabRect(2).center())
    user.wait()
    user.click("Next", compare.right)
    user.click("Next", compare.left)
    assert [side.view.stepper.position for side in (compare.left, compare.right)] == [2, 2]


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("SystemZ Prologue", "stmg"),
        ("Barriers and Teams", "of 8 arrived"),
        ("Stack Depth", "Safe OMP_STACKSIZE"),
    ],
)
def test_a_core_view_is_one_click_from_the_welcome_page(user, title, shown):
    user.click(title)
    assert shown in shown_text(user.window.bench.view())
