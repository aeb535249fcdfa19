"""Regenerates docs/images/ from the examples:

xvfb-run -a -s '-screen 0 1600x1000x24' .venv/bin/python packaging/screenshots.py
"""

import sys
import tempfile
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from inspector.ui.application import start
from inspector.ui.session.examples import load_examples
from inspector.ui.theme import Scheme
from inspector.ui.window.main_window import MainWindow

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
SIZE = (1400, 780)
QUIET_TURNS = 8


def settle(window: MainWindow) -> None:
    quiet = 0
    while quiet < QUIET_TURNS:
        loop = QEventLoop()
        QTimer.singleShot(40, loop.quit)
        loop.exec()
        quiet = 0 if window.workspace.jobs.busy else quiet + 1
    if window.session.problem:
        sys.exit(str(window.session.problem))


def capture(window: MainWindow, name: str, tab: str = "") -> None:
    if tab:
        window.bench.show_tab(tab)
    settle(window)
    window.grab().save(str(IMAGES / f"{name}.png"), "PNG", 0)  # 0 compresses most


def play(window: MainWindow, example: str) -> None:
    window.documents.open_example(next(each for each in load_examples() if each.title == example))
    settle(window)


def tour(window: MainWindow) -> None:
    workspace = window.workspace
    window.set_scheme(Scheme.LIGHT)
    capture(window, "welcome")

    play(window, "Heat Flow")
    window.bench.explanation.hide()
    capture(window, "code")
    capture(window, "prologue", "Prologue")
    window.session.run()
    settle(window)
    window.bench.view("Threads").tabs.setCurrentIndex(0)
    window.docks.by_tab["Findings"].hide()
    window.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, window.docks.by_tab["Output"])
    window.resizeDocks([window.docks.by_tab["Output"]], [220], Qt.Orientation.Horizontal)
    workspace.set_time(int(workspace.end_time * 0.715))
    capture(window, "threads")

    window.docks.reset()
    play(window, "A Hang")
    capture(window, "hang")
    play(window, "mcount After the Prologue")
    capture(window, "compare")
    window.set_scheme(Scheme.DARK)
    play(window, "A Stack Overflow")
    capture(window, "stack")


def main() -> None:
    IMAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as settings:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
        application = QApplication([])
        font = application.font()
        font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)  # fringes double the files' size
        application.setFont(font)
        window = start([])
        window.showNormal()
        window.resize(*SIZE)
        try:
            tour(window)
        finally:
            window.workspace.jobs.close()
            application.quit()


if __name__ == "__main__":
    main()
