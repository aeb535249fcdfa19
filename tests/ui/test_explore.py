from PySide6.QtCore import Qt

from inspector.model.options import BuildOptions, RunOptions
from inspector.ui.explore.view import ExploreView
from inspector.ui.session.session import Session
from tests.races.support import PROGRAMS, lines_of, marked_races
from tests.ui.support import cells, click_row, settle

LUCKY = PROGRAMS / "lucky.c"


def test_without_a_program_it_says_what_it_needs(workspace, show):
    assert "needs a program" in show(ExploreView(workspace)).hint_text


def test_one_click_opens_the_run_of_a_finding(qtbot, workspace, show):
    session = Session(workspace)
    session.open_program((str(LUCKY),), (BuildOptions(), RunOptions()))
    view = show(ExploreView(workspace))
    view.count.setValue(8)
    qtbot.mouseClick(view.hint.button, Qt.MouseButton.LeftButton)
    settle(qtbot, workspace)
    assert len(cells(view.schedules.view)) == 8
    assert view.status.text().startswith("8 checked")

    row = next(n for n, texts in enumerate(cells(view.findings.view)) if "slots[" in texts[1])
    assert cells(view.findings.view)[row][3] == "seed 7, 37 threads"
    click_row(view.findings.view, row, column=3)
    qtbot.waitUntil(lambda: workspace.finding is not None, timeout=120_000)
    settle(qtbot, workspace)
    assert (workspace.trace.run_options.seed, len(workspace.trace.threads)) == (7, 37)
    assert lines_of(workspace.finding) == marked_races(LUCKY)["crowded"]

    session.close()
    settle(qtbot, workspace)
    assert cells(view.findings.view) == []
