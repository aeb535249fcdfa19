"""Every window test checks each item model with Qt's tester, and fails on a leaked thread or process."""

import gc
import threading

import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtTest import QAbstractItemModelTester
from PySide6.QtWidgets import QAbstractItemView, QApplication

from inspector.ui import theme
from inspector.ui.tasks import InternalError
from inspector.ui.workspace import Workspace
from tests.support import child_processes

MOST_ROWS_TESTED = 2000  # the tester walks every cell at every change


@pytest.fixture(autouse=True)
def clean_desktop(qapp, qtlog, tmp_path):
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "settings"))
    if qapp.palette().base().color() != theme.colours().base or theme.colours().dark:
        theme.apply(dark=False)
    threads, children = set(threading.enumerate()), child_processes()
    gc.collect()  # now, as the application does, and never in the middle of a Qt call
    gc.disable()
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    leaked = [t for t in set(threading.enumerate()) - threads if not isinstance(t, threading._DummyThread)]
    assert not leaked, "a thread was left running"
    assert not child_processes() - children, "a child process was left"
    assert not [record.message for record in qtlog.records if "FAIL!" in record.message]


@pytest.fixture
def check_models():
    """Attaches Qt's model tester to our models under a widget. `show` and `user` do it for you."""
    testers = {}

    def check(widget):
        for view in widget.findChildren(QAbstractItemView):
            model = view.model()
            ours = type(model).__module__.startswith("inspector.")
            if ours and model not in testers and model.rowCount() <= MOST_ROWS_TESTED:
                mode = QAbstractItemModelTester.FailureReportingMode.Warning
                testers[model] = QAbstractItemModelTester(model, mode, view)

    return check


@pytest.fixture
def workspace(clean_desktop):
    """Fails the test if one of its jobs met an exception that is not an `InputError`."""
    workspace = Workspace()
    errors = []
    workspace.jobs.failed.connect(errors.append)
    yield workspace
    workspace.jobs.close()
    assert not [str(error) for error in errors if isinstance(error, InternalError)]


@pytest.fixture
def show(qtbot, workspace, check_models):
    """`view = show(SomeView(workspace))`."""
    shown = []

    def show(widget, size=(1200, 700)):
        shown.append(widget)
        widget.setStyleSheet(theme.style_sheet())
        widget.resize(*size)
        widget.show()
        qtbot.waitExposed(widget)
        check_models(widget)
        return widget

    yield show
    workspace.jobs.close()
    for widget in shown:
        check_models(widget)
        widget.close()
        widget.deleteLater()


@pytest.fixture
def user(qtbot, clean_desktop, check_models):
    """Someone at a fresh main window, at the smallest screen size that we support."""
    from tests.ui.user import User

    user = User(qtbot, check_models)
    yield user
    user.quit()
