"""The pages Passes and Control flow, by clicks and keys."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from inspector.ui.tabs import Page
from tests.ui.support import cells, click_row

PROGRAMS = Path(__file__).parents[1] / "pipeline" / "programs"
LEFT = Qt.MouseButton.LeftButton


def click(user, pane, text):
    line = next(number for number, each in enumerate(pane.document.lines, 1) if text in each)
    pane.scroll_to(line)
    QTest.mouseClick(pane.viewport(), LEFT, pos=pane.point_of(line))
    user.wait()


def test_from_an_instruction_to_its_pass_and_from_the_frame_to_the_inlined_call(user):
    user.drop(PROGRAMS / "total.c")
    source = user.window.bench.source
    click(user, source.pane, "int s = 0")
    view = user.page(Page.PASSES)
    rows = cells(view.steps.view)
    inliner = [row[1] for row in rows].index("InlinerPass")
    assert rows[inliner][3] == "4,196 (+4,196)"
    assert rows[inliner + 1][1:] == ["    report, line 9, brings buffer", "", "(+4,096)"]
    click_row(view.steps.view, inliner + 1)
    assert source.pane.current_line == 9 and "threshold=" in view.origin.text()

    click_row(view.steps.view, len(rows) - 1)
    click(user, view.diff, "use@PLT")
    assert view.origin.text().endswith("InlinerPass")
    assert (source.pane.current_line, user.workspace.function) == (2, "total")
    user.click("Go to that pass")
    assert (
        view.steps.current_row.title == "InlinerPass"
        and "@use(ptr noundef nonnull %buffer" in view.diff.current_text
    )

    assert "inlined" in source.pane.style_of(9).label and "'report' inlined into" in source.pane.tooltip_of(9)
    user.click("TSan")
    assert view.steps.current_row.title == "InlinerPass"
    assert {"unrolled:", "write"} <= set(source.pane.tooltip_of(8).split())
    assert {"inline", "tsan"} <= {row.pass_name for row in user.page(Page.CODE).remarks.remarks.rows}
    user.page(Page.SUMMARY)
    assert not source.pane.style_of(9).label


def test_the_graph_is_counted_and_linked_to_the_ir_and_the_source(user):
    user.drop(PROGRAMS / "branches.c")
    user.workspace.set_option("optimisation", 0)
    user.wait()
    source = user.window.bench.source
    click(user, source.pane, "switch")
    view = user.page(Page.GRAPH)
    assert view.graph.function == "classify" and view.graph.blocks[0].count is None
    user.click("Count")
    user.wait(lambda: view.graph.blocks[0].count == 20)
    user.wait()
    assert view.isVisible() and not view.count_button.isVisible()

    user.click("Fit")
    QTest.mouseClick(view.canvas.viewport(), LEFT, pos=view.canvas.centre_of(2).toPoint())
    user.wait()
    assert (view.ir.current_line, source.pane.current_line) == (view.graph.blocks[2].first, 6)
    QTest.keyClick(view.canvas, Qt.Key.Key_Down)
    assert view.graph.blocks[view.canvas.current].label == "%return"
    click(user, view.ir, "call void @note")
    assert view.graph.blocks[view.canvas.current].calls == ["note"]
    click(user, source.pane, "default:")
    assert view.graph.blocks[view.canvas.current].label == "%sw.default"
    click(user, source.pane, "sum < 0")
    assert view.graph.function == "main"
