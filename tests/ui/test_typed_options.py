"""What a field shows is what the next action uses, whether or not Enter was pressed."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QWidget

from inspector.ui.tabs import Page

PROGRAMS = Path(__file__).parent / "programs"


@pytest.fixture
def echo(user):
    user.drop(PROGRAMS / "echo.c")
    user.click("Options")
    return user


def type_into(user, field, text):
    control = user.window.findChild(QWidget, field)
    control.setFocus()
    QTest.keyClick(control, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(control, Qt.Key.Key_Delete)
    QTest.keyClicks(control, text)
    return control


@pytest.mark.parametrize(
    ("field", "text", "line", "start"),
    [
        ("arguments", "one two", "last argument two", lambda user: user.press("F5")),
        ("defines", "GREETING=7", "greeting 7", lambda user: user.click("Run")),
        ("environment", "COLOUR=red", "colour red", lambda user: user.press("F7")),
        ("defines", "GREETING=8", "greeting 8", lambda user: user.command("Check")),
        ("threads", "3", "threads 3", lambda user: user.press("F5")),
    ],
)
def test_a_run_takes_typed_text(echo, field, text, line, start):
    type_into(echo, field, text)
    start(echo)
    assert line in echo.output and not echo.error


def test_reload_takes_a_typed_target(echo):
    type_into(echo, "target", "aarch64-linux-gnu")
    echo.press("Ctrl+Shift+R")
    assert echo.workspace.build.units[0].triple.startswith("aarch64")


@pytest.mark.parametrize(
    ("field", "text", "name"), [("stack_size", "lots", "Stack size"), ("threads", "", "Threads")]
)
def test_unusable_text_starts_nothing_until_it_is_mended(echo, field, text, name):
    type_into(echo, field, text)
    for key in ("F5", "F7", "F10"):
        echo.session.report(None)
        echo.press(key)
        assert f"{name} was not changed" in echo.error and echo.workspace.trace is None
    type_into(echo, field, "256")
    echo.press("F5")
    assert echo.output and not echo.error


def test_unusable_text_that_the_focus_has_left_still_holds_until_other_files_are_opened(echo):
    control = type_into(echo, "arguments", "'open")
    echo.page(Page.THREADS)
    echo.click("Run", inside=echo.window.bench)
    assert "Arguments" in echo.error and echo.workspace.trace is None
    echo.drop(PROGRAMS / "endless.c")
    assert not control.text() and echo.workspace.confirm_options()
