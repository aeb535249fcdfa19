"""Regenerates docs/images/ from the examples:

    xvfb-run -a -s '-screen 0 1920x1080x24' .venv/bin/python packaging/screenshots.py

With a folder and the files of a program or a saved run, it draws every page there, in each theme and size.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from inspector.model.location import Location
from inspector.model.options import BuildOptions
from inspector.ui.application import start
from inspector.ui.passes.view import PassesView
from inspector.ui.session.examples import load_examples
from inspector.ui.tabs import Page
from inspector.ui.theme import Scheme
from inspector.ui.values.view import VariablesView
from inspector.ui.window.main_window import MainWindow
from inspector.ui.window.pages import VIEWS

ROOT = Path(__file__).resolve().parents[1]
IMAGES = ROOT / "docs" / "images"
SIZES = ((1280, 720), (1920, 1080))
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


def capture(window: MainWindow, name: str, page: Page | None = None, folder: Path = IMAGES) -> None:
    if page:
        window.bench.show_page(page)
    settle(window)
    window.grab().save(str(folder / f"{name}.png"), "PNG", 0)  # 0 compresses most


def play(window: MainWindow, example: str) -> None:
    window.documents.open_example(next(each for each in load_examples() if each.title == example))
    settle(window)


def tour(window: MainWindow) -> None:
    window.set_scheme(Scheme.LIGHT)
    capture(window, "welcome")
    for name, example, scheme in (
        ("race", "A Data Race", Scheme.LIGHT),
        ("code", "Heat Flow", Scheme.LIGHT),
        ("prologue", "SystemZ Prologue", Scheme.LIGHT),
        ("threads", "Barriers and Teams", Scheme.LIGHT),
        ("hang", "A Hang", Scheme.LIGHT),
        ("compare", "mcount After the Prologue", Scheme.LIGHT),
        ("stack", "A Stack Overflow", Scheme.DARK),
    ):
        window.set_scheme(scheme)
        play(window, example)
        window.bench.explanation.hide()
        window.bench.arrangement.source_switch.setChecked(name != "compare")
        capture(window, name)
    values(window)
    compiler(window)


def compiler(window: MainWindow) -> None:
    window.documents.open([str(ROOT / "tests/pipeline/programs/total.c")])
    settle(window)
    window.workspace.select_function("total")
    window.bench.show_page(Page.PASSES)
    settle(window)
    view = window.bench.view()
    assert isinstance(view, PassesView)
    view.steps.view.selectRow(next(number for number, step in enumerate(view.steps.rows) if step.inlining))
    capture(window, "passes")
    window.documents.open([str(ROOT / "tests/pipeline/programs/branches.c")])
    settle(window)
    window.workspace.set_options(BuildOptions(optimisation=0, counters=True))
    window.session.run()
    settle(window)
    window.workspace.show_function(Location(window.workspace.paths[0], 6, "classify"))
    capture(window, "graph", Page.GRAPH)


def values(window: MainWindow) -> None:
    window.set_scheme(Scheme.LIGHT)
    play(window, "Heat Flow")
    window.bench.explanation.hide()
    window.workspace.set_option("optimisation", 0)
    window.session.run()
    settle(window)
    window.bench.show_page(Page.VARIABLES)
    view = window.bench.view()
    assert isinstance(view, VariablesView)
    settle(window)
    view.debugger.jump(lambda replay, _: replay.find("heat.c:36", {"step": 2, "cell": 1700}, 3), "Not found")
    view.tree.want("first")
    view.details.setCurrentWidget(view.plot)
    capture(window, "values")


def survey(window: MainWindow, folder: Path, files: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    window.documents.open(files)
    settle(window)
    window.session.keep_as_baseline()
    window.session.run()
    settle(window)
    window.workspace.set_time(window.workspace.end_time // 2)
    for (width, height), scheme, page in product(SIZES, (Scheme.LIGHT, Scheme.DARK), VIEWS):
        window.resize(width, height)
        window.set_scheme(scheme)
        capture(window, f"{width}-{scheme}-{page.name.lower()}", page, folder)


def main() -> None:
    with tempfile.TemporaryDirectory() as settings:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
        application = QApplication([])
        font = application.font()
        font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)  # fringes double the files' size
        application.setFont(font)
        window = start([])
        window.showNormal()
        window.resize(*SIZES[0])
        try:
            if len(sys.argv) > 2:
                survey(window, Path(sys.argv[1]), sys.argv[2:])
            else:
                tour(window)
        finally:
            window.workspace.jobs.close()
            application.quit()


if __name__ == "__main__":
    main()
