"""Tooltips for widgets that paint their own contents."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, QPointF
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QToolTip, QWidget

from inspector.ui.widgets.text import plain_tooltip


class Tooltips(QObject):
    def __init__(self, surface: QWidget, describe: Callable[[QPointF], str]) -> None:
        """`describe` gives the text for a point of `surface`."""
        super().__init__(surface)
        self._surface, self._describe = surface, describe
        surface.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip):
            return False
        text = self._describe(QPointF(event.pos()))
        QToolTip.showText(event.globalPos(), plain_tooltip(text), self._surface)
        return True
