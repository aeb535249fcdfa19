from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from inspector.jobs.build import build
from inspector.model.options import BuildOptions, RunOptions
from inspector.ui.frames.view import FramesView
from inspector.ui.widgets import dialogs
from tests.frames.support import PROGRAMS, source
from tests.oracles import SAMPLES
from tests.ui.support import cells, click_row, settle

RECURSION = SAMPLES / "programs" / "recursion.c"


def opened(qtbot, workspace, show, path):
    workspace.paths = (str(path),)
    workspace.set_build(build([path]))
    view = show(FramesView(workspace))
    settle(qtbot, workspace)
    return view


def row_of(table, text, column=0):
    return [row[column] for row in cells(table.view)].index(text)


def test_with_nothing_open_it_says_what_to_open(qtbot, workspace, show):
    assert "Open source, IR" in show(FramesView(workspace)).hint_text


def test_a_click_explains_a_frame_and_the_path_leads_on(qtbot, workspace, show):
    view = opened(qtbot, workspace, show, RECURSION)
    assert cells(view.functions.view)[0][0] == "main"
    assert "Recursion: descend calls descend" in view.details.causes.text()
    click_row(view.details.path.view, row_of(view.details.path, "descend", column=2), double=True)
    settle(qtbot, workspace)
    assert workspace.function == view.functions.current_row.name == "descend"
    assert cells(view.details.parts.view)[0] == ["1,024", "variable: pad"]
    click_row(view.functions.view, row_of(view.functions, "leaf"))
    settle(qtbot, workspace)
    assert (view.details.bound_summary.text(), view.details.pages.isTabVisible(2)) == ("8 bytes", False)


def test_one_click_tries_noinline_and_another_keeps_it(qtbot, workspace, show):
    view = opened(qtbot, workspace, show, PROGRAMS / "inflation.c")
    assert "inlined from give_up" in view.trial.banner.text
    QTest.mouseClick(view.trial.banner.button, Qt.MouseButton.LeftButton)
    settle(qtbot, workspace)
    _, before, after, *_ = cells(view.trial.changes.view)[row_of(view.trial.changes, "inflated_by_abort")]
    assert (before, after) == ("20,008", "8")
    QTest.mouseClick(view.trial.keep, Qt.MouseButton.LeftButton)
    assert set(workspace.build_options.noinline) == {"give_up", "note", "rebuild"}


def test_it_compares_with_an_earlier_build_and_states_assumptions(
    qtbot, workspace, show, tmp_path, monkeypatch
):
    text = "int f(int n) {{ volatile char pad[{0}]; __builtin_memset((char *)pad, 1, n); return pad[n]; }}"
    earlier, later = (source(tmp_path, text.format(size), f"{size}.c") for size in (1000, 5000))
    view = opened(qtbot, workspace, show, later)
    assert "allowance, as for memset" in view.details.assumptions.text()
    monkeypatch.setattr(dialogs, "ask_files", lambda *_: [str(earlier)])
    QTest.mouseClick(view.comparison.button, Qt.MouseButton.LeftButton)
    settle(qtbot, workspace)
    ((name, *figures),) = cells(view.comparison.changes.view)
    assert (name, [int(each.replace(",", "")) // 1000 for each in figures]) == ("f", [1, 5, 1, 5])


def test_a_smaller_stack_size_brings_an_overflow(qtbot, workspace, show):
    opened(qtbot, workspace, show, RECURSION)
    assert "stack-overflow" not in [finding.kind for finding in workspace.frame_findings]
    workspace.set_options(run=RunOptions(stack_size=1024))
    settle(qtbot, workspace)
    assert workspace.frame_findings[0].kind == "stack-overflow"


def test_a_saved_runs_compiler_is_never_started(qtbot, workspace, show, tmp_path):
    script = source(tmp_path, f"#!/bin/sh\ntouch {tmp_path}/started\n", "cc")
    script.chmod(0o755)
    workspace.set_build(replace(build([RECURSION]), paths=(), options=BuildOptions(compiler=str(script))))
    view = show(FramesView(workspace))
    settle(qtbot, workspace)
    assert "descend" in [row[0] for row in cells(view.functions.view)]
    assert not (tmp_path / "started").exists()
