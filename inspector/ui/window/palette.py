"""Finds any command, function, finding, example or recent file by typing."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QCoreApplication, QEvent, QObject, QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QVBoxLayout, QWidget

from inspector.ui import theme
from inspector.ui.widgets.table import Column, DataTable

_LIST_KEYS = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


class Choice(NamedTuple):
    title: str
    detail: str  # its shortcut, or what kind of thing it is
    action: Callable[[], object]


class Palette(QFrame):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window, Qt.WindowType.Popup)
        self.setObjectName("palette")
        columns = [
            Column[Choice]("Name", lambda choice: choice.title, stretch=True),
            Column[Choice]("Detail", lambda choice: choice.detail, colour=lambda _: theme.colours().muted),
        ]
        self.table = DataTable("Commands", columns, filterable=True)
        self.table.filter.setPlaceholderText("Type a command, a function, a finding or a file")
        self.table.view.horizontalHeader().hide()
        self.table.view.setAlternatingRowColors(False)
        self.table.view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(1, 4, 1, 1)
        layout.addWidget(self.table)
        self.table.filter.installEventFilter(self)
        self.table.filter.textChanged.connect(self._select_best)
        self.table.filter.returnPressed.connect(self._choose)
        self.table.view.clicked.connect(self._choose)

    def offer(self, choices: Sequence[Choice]) -> None:
        window = self.parentWidget()
        assert window
        self.table.filter.clear()
        self.table.set_rows(choices)
        self._select_best()
        self.resize(min(640, window.width()), min(400, window.height()))
        self.move(window.mapToGlobal(QPoint((window.width() - self.width()) // 2, 64)))
        self.show()
        self.table.filter.setFocus()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.KeyPress
            and event.key() in _LIST_KEYS
        ):
            QCoreApplication.sendEvent(self.table.view, event)
            return True
        return False

    def _select_best(self) -> None:
        typed = self.table.filter.text().strip().casefold()
        self.table.select_where(lambda choice: choice.title.casefold().startswith(typed))
        if self.table.current_row is None:
            self.table.select_where(lambda _: True)

    def _choose(self) -> None:
        if choice := self.table.current_row:
            self.hide()
            choice.action()
