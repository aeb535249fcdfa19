"""Drives the main window by clicks and keys, and reads what it shows."""

from PySide6.QtCore import QMimeData, QModelIndex, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QHeaderView,
    QLabel,
    QLineEdit,
    QMessageBox,
    QTextEdit,
    QWidget,
)

from inspector.ui.tabs import TABS, Page
from inspector.ui.tasks import InternalError
from inspector.ui.window.main_window import MainWindow
from tests.ui.support import PATIENCE_MS, cells, settle

LEFT, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
MOST_ROWS_READ = 500


class User:
    def __init__(self, qtbot, check_models):
        self._qtbot, self._check_models = qtbot, check_models
        self.start()

    def start(self):
        self.window = MainWindow()
        self.workspace, self.session = self.window.workspace, self.window.session
        self._faults = []
        self.session.changed.connect(self._note_fault)
        self.window.showNormal()
        self.window.resize(1280, 720)
        self._activate()

    def quit(self):
        self._check_models(self.window)
        self.session.unsaved = False
        self.window.bench.source.end_editing()
        self.window.close()
        self.window.deleteLater()
        assert not self._faults

    def wait(self, condition=None):
        """Until `condition` holds, or else until the window has nothing left to do."""
        if condition:
            self._qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)
        else:
            settle(self._qtbot, self.workspace)
            self._check_models(self.window)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = (Qt.DropAction.CopyAction, data, LEFT, NO_MODIFIER)
        QApplication.sendEvent(self.window, QDragEnterEvent(QPoint(9, 9), *rest))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(9, 9), *rest))
        self.wait()

    def button(self, name, inside=None):
        buttons = (inside or self.window).findChildren(QAbstractButton)
        return next(
            each for each in buttons if each.isVisible() and name in (each.text(), each.accessibleName())
        )

    def click(self, name, inside=None, wait=True):
        button = self.button(name, inside)
        assert button.isEnabled(), f"{name} is disabled"
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.wait()

    def press(self, keys, wait=True):
        self._activate()
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))
        if wait:
            self.wait()

    def command(self, title):
        """Through the command palette."""
        self.press("Ctrl+Shift+P", wait=False)
        box = self.window.command_palette.table.filter
        QTest.keyClicks(box, title)
        QTest.keyClick(box, Qt.Key.Key_Return)
        self.wait()

    def set_option(self, field, text):
        if not self.window.bench.options.isVisible():
            self.click("Options")
        line = self.window.bench.options.findChild(QLineEdit, field)
        line.selectAll()
        QTest.keyClicks(line, text)
        QTest.keyClick(line, Qt.Key.Key_Return)
        self.wait()

    def page(self, page):
        """By a click on its tab, and another on its title."""
        pages = self.window.bench.pages
        if self.window.bench.options.isVisible():
            self.click("Options")
        tab = next(index for index, tab in enumerate(TABS) if page in tab.pages)
        for bar, index in ((pages.tabs, tab), (pages.page_bars[tab], TABS[tab].pages.index(page))):
            QTest.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
        self.wait()
        return pages.view(page)

    def pane(self, title):
        bar = self.window.bench.panes.bar
        index = next(index for index in range(bar.count()) if bar.tabText(index) == title)
        QTest.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
        self.wait()

    def will_answer(self, *answers):
        """For the next dialogs in turn: a path, a message box's button, or a function of the dialog."""
        waiting, timer = list(answers), QTimer(self.window, interval=5)

        def answer():
            if dialog := QApplication.activeModalWidget():
                reply = waiting.pop(0)
                if not waiting:
                    timer.stop()
                if callable(reply):
                    reply(dialog)
                elif isinstance(dialog, QMessageBox):
                    dialog.button(reply).click()
                else:
                    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(reply))
                    dialog.accept()

        timer.timeout.connect(answer)
        timer.start()
        return waiting

    @property
    def summary(self):
        return self.window.bench.view(Page.SUMMARY)

    @property
    def findings(self):
        """Kind, place and message of each row."""
        return cells(self.summary.table.view)

    @property
    def output(self):
        return [line for (line,) in cells(self.window.bench.output.table)]

    @property
    def status(self):
        return self.window.status.state.text()

    @property
    def error(self):
        return self.window.problem.text if self.window.problem.isVisible() else ""

    def _activate(self):
        """There is no window manager to give the focus back after a dialog."""
        self.window.activateWindow()
        self.wait(lambda: QApplication.focusWindow() is self.window.windowHandle())

    def _note_fault(self):
        if isinstance(self.session.problem, InternalError):
            self._faults.append(str(self.session.problem))


def shown_text(widget):
    """What the visible labels, tables, trees and text boxes under `widget` hold."""
    lines = []
    for child in widget.findChildren(QWidget):
        if not child.isVisible() or isinstance(child, QHeaderView):
            continue
        if isinstance(child, QLabel):
            lines.append(child.text())
        elif child.accessibleDescription():
            lines.append(child.accessibleDescription())
        elif isinstance(child, QTextEdit):
            lines.append(child.toPlainText())
        elif isinstance(child, QAbstractItemView):
            lines += _rows(child, QModelIndex())
    return "\n".join(lines)


def _rows(view, parent):
    model, is_hidden = view.model(), getattr(view, "isColumnHidden", lambda _: False)
    for row in range(min(model.rowCount(parent), MOST_ROWS_READ)):
        indexes = [
            model.index(row, column, parent)
            for column in range(model.columnCount(parent))
            if not is_hidden(column)
        ]
        yield " | ".join(str(index.data() or "") for index in indexes)
        yield from _rows(view, model.index(row, 0, parent))
