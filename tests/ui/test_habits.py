"""Navigation, and what people expect of any desktop application."""

import json
import shutil
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QHeaderView,
    QLineEdit,
    QMessageBox,
    QScrollBar,
    QTabBar,
    QWidget,
)

from inspector.jobs.run import run
from inspector.model.options import BuildOptions
from inspector.resource_files import resource_path
from inspector.trace import irtrace
from inspector.ui import theme
from inspector.ui.tabs import Page
from inspector.ui.theme import Scheme
from inspector.ui.window.pages import VIEWS, Pages
from tests.oracles import SAMPLES, libomp_flags, run_tool
from tests.ui.support import cells
from tests.ui.user import shown_text

Answer = QMessageBox.StandardButton


@pytest.fixture(scope="module")
def saved_run(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "heat.irtrace"
    irtrace.save(run([resource_path("examples", "heat.c")], BuildOptions(mcount=True)), path)
    return path


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "sum.c"
    path.write_bytes(b'\xef\xbb\xbf#include <stdio.h>\r\nint main(void) { printf("%d\\n", 1 + 1); }\r\n')
    return path


def test_time_keys_work_wherever_the_focus_is_and_a_range_filters_the_output(user, saved_run):
    user.drop(saved_run)
    workspace, end = user.workspace, user.workspace.end_time
    user.press("W")
    start = workspace.visible_range[0]
    user.press("A")
    assert 0 < workspace.visible_range[0] < start
    user.press("F")
    assert workspace.visible_range == (0, end)

    workspace.select_range((end - 1000, end))
    user.press("M")
    assert workspace.marks == ((end - 1000, end),) and [line[:6] for line in user.output] == ["step 4"]
    user.press("Esc")
    assert workspace.selected_range is None and len(user.output) == 4


def test_shift_with_the_cursor_keys_selects_a_range(user, saved_run):
    user.drop(saved_run)
    workspace, end = user.workspace, user.workspace.end_time
    user.window.bench.view().top.timeline.setFocus()
    user.press("Shift+Left")
    user.press("Shift+Left")
    assert workspace.selected_range == (workspace.time, end) and workspace.time == end - 2 * round(end / 100)
    user.press("Shift+Home")
    assert workspace.selected_range == (0, end)


@pytest.mark.parametrize("page", VIEWS)
def test_tab_goes_through_a_page_in_one_stretch_and_round_to_the_tabs_again(user, saved_run, page):
    user.drop(saved_run)
    user.press("Ctrl+B")
    view, start, stops = user.page(page), user.window.bench.pages.tabs, []
    start.setFocus()
    while len(stops) < 60 and start not in stops:
        user.press("Tab", wait=False)
        stops.append(focus := QApplication.focusWidget())
        assert user.window.focus_ring.isVisible() == isinstance(focus, QAbstractScrollArea)
    inside = [view.isAncestorOf(stop) for stop in stops if not isinstance(stop.parent(), Pages)]
    assert stops[-1] is start and inside == sorted(inside, reverse=True) and (inside[0] or view.hint_text)


def test_the_focus_follows_a_panel_that_is_opened_and_closed(user, source):
    user.drop(source)
    user.press("Ctrl+,")
    assert QApplication.focusWidget().accessibleName() == "Compiler"
    user.press("Ctrl+,")
    assert QApplication.focusWidget() is user.summary.parent()


def test_a_name_with_no_suffix_replaces_no_file_unasked(user, saved_run, tmp_path):
    taken = tmp_path / "run.txt"
    taken.write_text("mine")
    user.drop(saved_run)
    answers = user.will_answer(tmp_path / "run", lambda dialog: dialog.reject())
    user.command("Program Output")
    assert not answers and taken.read_text() == "mine"


def test_play_sweeps_the_selected_range_and_stops_at_its_end(user, saved_run):
    user.drop(saved_run)
    times = []
    user.workspace.time_changed.connect(lambda: times.append(user.workspace.time))
    user.workspace.select_range((1000, 200_000))
    user.window.bench.time_bar.speed.setCurrentText("10x")
    user.press("Ctrl+Space")
    user.wait(lambda: not user.button("Play").isChecked())
    assert (times[0], times[-1]) == (1000, 200_000) and times == sorted(times)


def test_the_palette_finds_a_function_and_back_and_forward_retrace_the_steps(user, saved_run):
    user.drop(saved_run)
    bench, workspace = user.window.bench, user.workspace
    user.page(Page.CODE)
    user.command("conduct")
    assert (bench.page, workspace.function) == (Page.CODE, "conductivity")
    user.press("Alt+Left")
    assert (bench.page, workspace.function) == (Page.CODE, "main")
    user.press("Alt+Left")
    assert bench.page == Page.THREADS
    user.press("Alt+Right")
    user.press("Alt+Right")
    assert workspace.function == "conductivity" and not user.button("Forward").isEnabled()


def test_slash_goes_to_the_front_views_search_box_and_f6_round_the_panels(user, saved_run):
    user.drop(saved_run)
    user.press("Ctrl+2")
    user.press("Ctrl+2")
    user.press("/")
    assert QApplication.focusWidget() is user.window.bench.view(Page.EVENTS).search
    user.press("F6")
    assert QApplication.focusWidget() is user.button("Play")


def test_call_counts_stand_beside_the_functions(user, saved_run):
    user.drop(saved_run)
    calls = {row[0]: row[2] for row in cells(user.window.bench.functions.table.view)}
    assert calls["relax"] == f"{4 * 3998:,}"


def test_every_tab_fits_the_small_screen_and_every_control_has_a_name(user, saved_run):
    user.drop(saved_run)
    user.press("Ctrl+,")
    user.press("Ctrl+B")
    controls = (QAbstractButton, QAbstractItemView, QAbstractSlider, QAbstractSpinBox, QComboBox, QLineEdit)
    nameless = set()
    for title in VIEWS:
        view = user.page(title)
        assert view.minimumSizeHint().width() <= view.parent().width(), title
        for widget in user.window.findChildren(QWidget):
            is_part = isinstance(widget, QScrollBar | QHeaderView) or isinstance(
                widget.parent(), (*controls, QTabBar)
            )
            if isinstance(widget, controls) and widget.isVisible() and not is_part:
                label = widget.text() if isinstance(widget, QAbstractButton) else ""
                if not (widget.accessibleName() or label or widget.objectName().startswith("qt_")):
                    nameless.add(f"{type(widget).__name__} in {type(widget.parent()).__name__} on {title}")
    assert not nameless and (user.window.width(), user.window.height()) == (1280, 720)


def test_every_empty_view_says_what_to_do(user, tmp_path):
    profile = tmp_path / "calls.fdata"
    profile.write_text("1 main 12 1 inc 0 0 3\n")
    user.drop(profile)
    assert cells(user.window.bench.functions.table.view)[0][:3] == ["inc", "", "3"]
    for title in set(VIEWS) - {Page.CALLS, Page.SUMMARY}:
        hint = user.page(title).hint_text.splitlines()
        assert len(hint) >= 2, f"{title} gives no advice: {hint}"


def test_the_theme_the_zoom_and_the_layout_are_remembered(user, saved_run):
    user.drop(saved_run)
    size = user.window.bench.source.pane.font().pointSizeF()
    user.command("Dark Theme")
    user.click("Hide the panes")
    user.press("Ctrl+=")
    user.quit()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # or it would save what follows
    theme.apply(dark=False)
    theme.set_zoom(0)
    user.start()
    user.drop(saved_run)
    bench = user.window.bench
    assert user.window.grab().toImage().pixelColor(1000, 5).lightness() < 60
    assert not bench.panes.isVisible() and bench.source.pane.font().pointSizeF() == size + 1
    user.command("Reset Layout")
    user.press("Ctrl+0")
    assert bench.panes.isVisible() and bench.source.pane.font().pointSizeF() == size


def test_the_theme_follows_the_system_until_one_is_chosen(user, monkeypatch):
    hints = QApplication.styleHints()

    def is_dark_when_the_system_is(scheme):
        monkeypatch.setattr(type(hints), "colorScheme", lambda _: scheme)  # the offscreen platform has none
        hints.colorSchemeChanged.emit(scheme)
        user.wait(lambda: not theme.notifier().unpolished)
        return user.window.grab().toImage().pixelColor(1000, 5).lightness() < 60

    assert is_dark_when_the_system_is(Qt.ColorScheme.Dark)
    assert not is_dark_when_the_system_is(Qt.ColorScheme.Unknown)
    user.command("Light Theme")
    assert not is_dark_when_the_system_is(Qt.ColorScheme.Dark)


def test_an_edit_keeps_the_files_form_and_compare_sets_the_two_runs_side_by_side(user, source):
    original = source.read_bytes()
    user.drop(source)
    user.click("Run")
    editor = user.window.bench.source.editor
    user.click("Edit")
    editor.find("1 + 1")
    QTest.keyClicks(editor, "2 + 3")
    user.press("Ctrl+S")
    assert source.read_bytes() == original.replace(b"1 + 1", b"2 + 3")
    assert user.output == ["2"]
    user.click("Run Again")
    assert user.output == ["5"] and not user.window.bench.staleness.isVisible()
    assert ["Run", "Output", "line 1: 2", "line 1: 5", "differs"] in cells(
        user.page(Page.COMPARE).differences.table.view
    )


def test_edits_survive_a_cancelled_close_and_a_failed_save(user, source):
    user.drop(source)
    user.click("Edit")
    editor = user.window.bench.source.editor
    QTest.keyClicks(editor, "/* new */")
    user.will_answer(Answer.Cancel)
    assert not user.window.close()
    moved = source.rename(source.with_name("away.c"))
    user.press("Ctrl+S")
    assert user.error and editor.isVisible() and "/* new */" in editor.toPlainText()
    moved.rename(source)
    user.will_answer(Answer.Save)
    user.press("Ctrl+W")
    assert b"/* new */" in source.read_bytes() and user.window.welcome.isVisible()


def test_an_edited_example_is_saved_as_a_copy(user, tmp_path):
    example = resource_path("examples", "heat.c")
    original = example.read_text()
    user.click("Heat Flow")
    user.click("Edit")
    QTest.keyClicks(user.window.bench.source.editor, " ")
    user.will_answer(tmp_path / "mine.c")
    user.click("Save", user.window.bench)
    assert example.read_text() == original != (tmp_path / "mine.c").read_text()
    assert user.window.windowTitle().startswith("mine.c")


def test_opening_another_file_asks_only_about_a_run_that_cannot_be_made_again(user, source, saved_run):
    user.drop(source)
    user.click("Run")
    assert not user.window.isWindowModified()
    user.press("Ctrl+W")
    user.drop(source)
    user.click("Run")
    source.write_text("int main(void) {}")
    user.wait(user.window.isWindowModified)
    user.will_answer(Answer.Cancel)
    user.drop(saved_run)
    assert user.output == ["2"]
    user.will_answer(Answer.Discard)
    user.drop(saved_run)
    assert len(user.output) == 4


def test_a_saved_runs_compiler_is_never_started(user, source, tmp_path):
    marker, compiler = tmp_path / "started", tmp_path / "cc"
    compiler.write_text(f"#!/bin/sh\ntouch '{marker}'\n")
    compiler.chmod(0o755)
    trace = run([source])
    trace.build = replace(trace.build, options=BuildOptions(compiler=str(compiler), mcount=True))
    irtrace.save(trace, tmp_path / "theirs.irtrace")
    user.drop(tmp_path / "theirs.irtrace")
    user.press("Ctrl+B")
    for title in VIEWS:
        user.page(title)
    user.drop(source)
    assert user.workspace.build and not marker.exists()


def test_exports(user, saved_run, tmp_path):
    user.drop(saved_run)
    for command, name in {
        "Trace as Chrome": "trace.json",
        "Findings as SARIF": "findings.sarif",
        "Program Output": "output.txt",
        "View as PNG": "view.png",
        "View as SVG": "view.svg",
    }.items():
        user.will_answer(tmp_path / name)
        user.command(command)
    assert json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert json.loads((tmp_path / "findings.sarif").read_text())["version"] == "2.1.0"
    assert (tmp_path / "output.txt").read_text().splitlines() == user.output
    assert QImage(str(tmp_path / "view.png")).size() == user.window.bench.view().size()
    assert "parallel at heat.c:26" in ElementTree.parse(tmp_path / "view.svg").getroot().itertext()


def test_record_follows_a_real_program_and_lists_its_trace_as_recent(user, tmp_path):
    shutil.copy(resource_path("examples", "nested.c"), tmp_path)
    run_tool("clang-22", "-fopenmp", "-g", *libomp_flags(), "nested.c", "-o", "nested", cwd=tmp_path)

    def fill_in(dialog):
        dialog.folder.setText(str(tmp_path))
        assert not dialog.start.isEnabled()
        QTest.keyClicks(dialog.command, "./nested")
        QTest.keyClick(dialog.command, Qt.Key.Key_Return)

    user.will_answer(fill_in)
    user.click("Record…")
    assert user.status.startswith("Exited with status 0")
    assert 4 <= len(user.workspace.trace.threads) <= 9  # libomp reuses the threads of a team that has ended
    user.press("Ctrl+W")
    user.click("recording.irtrace")
    assert "nested.c:11" in shown_text(user.page(Page.EVENTS))


def test_a_profile_gets_its_names_from_added_symbols(user):
    gmon = SAMPLES / "gmon"
    user.drop(gmon / "calls.s390x.gmon.out")
    user.will_answer(gmon / "calls.s390x.nm.txt")
    user.click("Add Symbols…")
    assert not user.window.bench.functions.add_symbols.isVisible()
    functions = {row[0]: row[2:] for row in cells(user.window.bench.functions.table.view)}
    assert functions["fib"][0] == "21,891" and functions["spin"] == ["1", "0.28 s"]  # as gprof has them
    assert "main | spin | 1 | 0.28 s" in shown_text(user.window.bench.view())


def test_the_welcome_page_works_by_keyboard_alone(user):
    for _ in range(20):
        user.press("Tab")
        if QApplication.focusWidget().accessibleName() == "Heat Flow":
            break
    user.press("Return")
    assert user.window.windowTitle().startswith("heat.c")


def test_recent_files_that_are_gone_are_not_offered(user, source):
    user.drop(source)
    user.press("Ctrl+W")
    assert "sum.c" in shown_text(user.window.welcome)
    user.click("sum.c")
    source.unlink()
    user.press("Ctrl+W")
    assert "sum.c" not in shown_text(user.window.welcome)


def test_a_change_of_theme_leaves_every_tab_as_a_start_in_that_theme_does(user, saved_run):
    def visit():
        user.drop(saved_run)
        return pictures()

    def pictures():
        """The colours in each, as columns may have other widths."""
        images = {title: user.page(title) and user.window.grab().toImage() for title in VIEWS}
        return {title: set(image.constBits().cast("I")) for title, image in images.items()}

    light = visit()
    user.window.set_scheme(Scheme.DARK)
    user.wait(lambda: not theme.notifier().unpolished)
    changed = pictures()
    user.quit()
    user.start()
    visit()
    fresh = pictures()
    assert [
        title for title in VIEWS if changed[title] != fresh[title] or changed[title] == light[title]
    ] == []
