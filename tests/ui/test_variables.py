"""The Variables page, by mouse and key."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import inspector
from inspector.ui.tabs import Page
from tests.oracles import SAMPLES
from tests.support import child_processes, write
from tests.ui.support import cells, click_row
from tests.ui.test_source import click_line
from tests.ui.user import shown_text
from tests.values.support import PROGRAMS, line

LEFT = Qt.MouseButton.LeftButton


def _run(user, name, key="F5", optimisation=0, arguments=()):
    user.drop(PROGRAMS / name)
    user.workspace.set_option("optimisation", optimisation)
    user.workspace.set_option("arguments", arguments)
    user.press(key)
    return user.page(Page.VARIABLES) if key == "F5" else None


def _values(view):
    return {name: (value, kind) for name, value, kind, _ in cells(view.tree)}


def _choose(user, view, name):
    click_row(view.tree, [*_values(view)].index(name), 1)
    user.wait()


def _detail(user, view, title):
    bar = view.details.tabBar()
    QTest.mouseClick(
        bar, LEFT, pos=bar.tabRect([*map(bar.tabText, range(bar.count()))].index(title)).center()
    )
    user.wait()


def _type(user, box, text):
    QTest.keyClicks(box, text)
    QTest.keyClick(box, Qt.Key.Key_Return)
    user.wait()


def _click_line(user, number):
    click_line(user, user.window.bench.source.pane, number)


def _go_to_visit(user, view, number, row):
    _click_line(user, number)
    click_row(view.visits.table.view, row)
    user.wait()


def _line(user):
    return user.workspace.stop[1].line


def test_visits_steps_threads_and_writes(user):
    view = _run(user, "team.c")
    assert "The run has ended" in shown_text(view) and _values(view)["calls"][0] == "10"
    _click_line(user, line("team.c", "sum"))
    _type(user, view.visits.expressions, "i, cells[i]")
    rows = cells(view.visits.table.view)
    assert sorted((row[0], row[3], row[4]) for row in rows) == [
        (f"{i // 2}", f"{i}", f"{2 * i + 3.0}") for i in range(8)
    ]
    click_row(view.visits.table.view, [row[3] for row in rows].index("5"))
    user.wait()
    values = _values(view)
    assert (values["i"], values["sum"], values["n"]) == (
        ("5", "private"),
        ("4", "reduction"),
        ("8", "shared"),
    )
    assert (user.workspace.thread_id, user.workspace.time) == (2, user.workspace.stop[0].time)

    user.press("Shift+F11")
    assert _line(user) == user.window.bench.source.pane.current_line == line("team.c", "heap")
    user.click("Previous Line")
    user.click("Previous Line")
    assert _line(user) == line("team.c", "twice") and _values(view)["value"][0] == "5"
    QTest.keyClick(view.frames, Qt.Key.Key_Down)
    user.wait()
    assert _values(view)["me"][0] == "2" and _line(user) == line("team.c", "cell") - 1
    user.press("F11")
    assert _line(user) == line("team.c", "cell")

    _choose(user, view, "me")
    _detail(user, view, "All threads")
    assert [row[3] for row in cells(view.across.table.view)] == ["0", "1", "2", "3"]
    _choose(user, view, "scratch")
    user.click("Who wrote this?")
    assert _line(user) == line("team.c", "cell") - 1
    assert [row[3] for row in cells(view.writes.table.view)] == ["8", "10"]
    click_row(view.writes.table.view, 0)
    user.wait()
    assert _values(view)["i"][0] == "4"

    QTest.keyClick(view.threads, Qt.Key.Key_Down)
    user.wait()
    assert user.workspace.stop[0].thread == 3 and _values(view)["own"][0] == "30"
    user.window.bench.time_bar.slider.setValue(0)
    user.wait()
    assert "in none of the program's functions" in shown_text(view)


def test_expanding_typing_and_plotting(user):
    view = _run(user, "kinds.c")
    _go_to_visit(user, view, line("kinds.c", "print"), 0)
    _choose(user, view, "list")
    QTest.keyClick(view.tree, Qt.Key.Key_Right)
    user.wait()
    assert "at | {x = 1.0, y = -1e+300}" in shown_text(view.tree.parent())
    _choose(user, view, "grid")
    _detail(user, view, "Plot")
    assert view.plot.picture.values.shape == (3, 4) and "from 0 to 125.625" in view.plot.note.text()
    _type(user, view.expression, "squares[0:6]")
    assert view.plot.picture.values.tolist() == [0, 0, 0, 0, 16, 25]
    _type(user, view.expression, "<b>oops")
    assert "cannot read the expression" in _values(view)["<b>oops"][0]
    view.tree.setFocus()
    user.press("Del")
    assert "<b>oops" not in _values(view) and "squares[0:6]" in _values(view)


def test_a_race_opens_at_its_moment_and_one_click_rebuilds(user):
    _run(user, "troubles.c", "F7", None, ("race",))
    race = user.workspace.finding
    report = user.summary.details
    cursor = report.document().find("Show variables")
    cursor.setPosition(cursor.position() - 2)
    QTest.mouseClick(report.viewport(), LEFT, pos=report.cursorRect(cursor).center())
    user.wait()
    view = user.window.bench.view()
    assert (_line(user), user.workspace.thread_id) == (line("troubles.c", "race"), race.evidence[0].thread)
    user.click("Other Access")
    assert user.workspace.thread_id == race.evidence[1].thread
    user.click("Rebuild Without Optimisation")
    index, thread = race.evidence[1].iteration["i"], race.evidence[1].thread
    assert user.window.bench.page == Page.VARIABLES and not view.optimised.isVisible()
    assert (_values(view)["i"][0], _values(view)["step"][0]) == (f"{index}", f"{3 * index + thread}")


@pytest.mark.parametrize(
    ("argument", "mark", "name"), [("crash", "crash", "index"), ("deadlock", "wait", "other")]
)
def test_a_crash_and_a_deadlock_open_at_their_moments(user, argument, mark, name):
    view = _run(user, "troubles.c", arguments=(argument,))
    assert _line(user) == line("troubles.c", mark) and _values(view)[name][0].isdecimal()


def test_a_saved_trace_waits_for_replay_and_refuses_a_changed_program(user, tmp_path):
    source = write(tmp_path, "kinds.c", (PROGRAMS / "kinds.c").read_text())
    inspector.save(inspector.run(source, optimisation=0), tmp_path / "run.irtrace")
    user.drop(tmp_path / "run.irtrace")
    before = child_processes()
    view = user.page(Page.VARIABLES)
    user.press("F11")
    assert view.hint_text.startswith("Replay this run") and child_processes() == before
    user.click("Replay")
    assert _values(view)["total"][0] == "41"
    source.write_text("int main(void) {}\n")
    user.press("Ctrl+Shift+R")
    user.page(Page.VARIABLES)
    user.click("Replay")
    assert "this file of its program has changed" in view.hint_text and str(source) in view.hint_text
    user.drop(SAMPLES / "version1.irtrace")
    assert "does not hold what the program read" in user.page(Page.VARIABLES).hint_text
