"""Helpers for tests that drive widgets."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

PATIENCE_MS = 240_000  # a cold toolchain on a busy machine


def settle(qtbot, workspace):
    """Returns once views have refreshed and no job is left."""

    def idle():
        for _ in range(3):
            QApplication.processEvents()
            if workspace.jobs.busy:
                return False
        return True

    qtbot.waitUntil(idle, timeout=PATIENCE_MS)


def cells(view):
    """The text of a table, or of a tree's top level, row by row."""
    model = view.model()
    columns = range(model.columnCount())
    return [[model.index(row, column).data() for column in columns] for row in range(model.rowCount())]


def click_row(view, row, column=0, double=False):
    index = view.model().index(row, column)
    view.scrollTo(index)
    centre = view.visualRect(index).center()
    QTest.mouseClick(view.viewport(), Qt.MouseButton.LeftButton, pos=centre)
    if double:
        QTest.mouseDClick(view.viewport(), Qt.MouseButton.LeftButton, pos=centre)
