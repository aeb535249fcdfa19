"""Starts the window."""

import gc
import linecache
import os
import signal
import sys
import traceback
from types import TracebackType
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from inspector.model.errors import InputError
from inspector.processes.background import Function, load
from inspector.ui.collector import Collector, keep_one_heap
from inspector.ui.tasks import InternalError, JobSlot
from inspector.ui.widgets.icons import application_icon
from inspector.ui.window.main_window import MainWindow
from inspector.ui.window.pages import VIEWS

if TYPE_CHECKING:
    import inspector.analysis.findings
    import inspector.analysis.functions
    import inspector.jobs.build
    import inspector.jobs.open
    import inspector.jobs.prologue
    import inspector.jobs.run
else:
    from inspector.late import package as inspector

DESKTOP_ID = "org.ir_inspector.Inspector"
# Qt gives up the interpreter at many calls in a repaint, and a busy thread then keeps it for this long.
SWITCH_SECONDS = 0.0002
_NEEDED_SOON = (inspector.jobs.open.open_trace, inspector.jobs.run.Run, inspector.analysis.findings.assess)
_NEEDED_IN_CHILD = (
    inspector.jobs.build.build,
    inspector.analysis.functions.defined_functions,
    inspector.jobs.prologue.prologues,
)


def main(paths: list[str]) -> int:
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        raise InputError("there is no display for the window; `inspector --help` lists the commands")
    keep_one_heap()
    application = QApplication([sys.argv[0], *_platform_theme()])
    window = start(paths)
    for number in (signal.SIGINT, signal.SIGTERM):
        # The collector's timer gives Python its turn to run this.
        signal.signal(number, lambda number, _: QApplication.exit(128 + number))
    try:
        return application.exec()
    finally:
        window.workspace.jobs.close()


def start(paths: list[str]) -> MainWindow:
    """Shows the window, then loads behind it what its first jobs and views will need."""
    QApplication.setApplicationName("IR Inspector")
    QApplication.setDesktopFileName(DESKTOP_ID)
    QApplication.setWindowIcon(application_icon())
    sys.setswitchinterval(SWITCH_SECONDS)
    window = MainWindow()
    _report_own_faults(window)
    window.workspace.trace_changed.connect(Collector(window).collect_everything_soon)
    window.show()
    jobs = window.workspace.jobs
    if paths:
        window.documents.open(paths)
    else:
        JobSlot(jobs).in_process(load, _NEEDED_IN_CHILD)
    names: list[Function] = [*_NEEDED_SOON, *VIEWS.values()]

    def loaded(_: None) -> None:
        linecache.clearcache()  # PySide reads the source of every module that is imported
        gc.freeze()  # the modules' objects would slow every full collection
        window.bench.pages.make_views()

    QTimer.singleShot(0, window, lambda: JobSlot(jobs).in_thread(load, names, done=loaded))
    return window


def _platform_theme() -> list[str]:
    """Only the portal's knows at once that the desktop is dark. It takes the rest from the desktop's own."""
    wanted = "XDG_CURRENT_DESKTOP" in os.environ and "QT_QPA_PLATFORMTHEME" not in os.environ
    return ["-platformtheme", "xdgdesktopportal"] if wanted else []


def _report_own_faults(window: MainWindow) -> None:
    """An exception in a slot would otherwise go to a terminal that nobody sees."""

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        if not isinstance(error, InputError):
            traceback.print_exception(error)
            error = InternalError.of("".join(traceback.format_exception(error)))
        window.workspace.jobs.failed.emit(error)

    sys.excepthook = report
