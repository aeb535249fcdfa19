"""For those who use the keyboard alone: where the focus goes, and showing where it is."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QPoint, QRect, Qt
from PySide6.QtWidgets import QAbstractScrollArea, QApplication, QFrame, QWidget


def takes_tab(widget: QWidget) -> bool:
    return bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)


def first_stop(panel: QWidget) -> QWidget | None:
    """The control nearest to the top left corner."""
    takers = filter(takes_tab, panel.findChildren(QWidget))
    usable = (child for child in takers if child.isVisible() and child.isEnabled())
    return min(usable, key=lambda child: child.mapTo(panel, QPoint()).manhattanLength(), default=None)


def enter(panel: QWidget) -> None:
    if first := first_stop(panel):
        first.setFocus(Qt.FocusReason.TabFocusReason)


def enter_next(panels: Sequence[QWidget]) -> None:
    """The one after that which has the focus, round and round."""
    usable, focus = [panel for panel in panels if first_stop(panel)], QApplication.focusWidget()
    here = next((index for index, panel in enumerate(usable) if focus and panel.isAncestorOf(focus)), -1)
    enter(usable[(here + 1) % len(usable)])


def tab_stops(widget: QWidget) -> list[QWidget]:
    """In order, of a widget that has no parent yet."""
    stops, each = [], widget.nextInFocusChain()
    while each and each is not widget:
        if takes_tab(each) and not each.focusProxy():
            stops.append(each)
        each = each.nextInFocusChain()
    return stops


class FocusRing(QFrame):
    """Outlines a table, pane or chart that a key has given the focus. Controls show that themselves."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setObjectName("focus-ring")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hide()
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Move, QEvent.Type.Resize) and isinstance(watched, QWidget):
            self._surround(watched)
        return False

    def _follow(self, old: QWidget | None, new: QWidget | None) -> None:
        if old:
            old.removeEventFilter(self)
        self.hide()
        by_key = QApplication.mouseButtons() == Qt.MouseButton.NoButton
        if by_key and isinstance(new, QAbstractScrollArea) and new.window() is self.window():
            new.installEventFilter(self)
            self._surround(new)
            self.show()
            self.raise_()

    def _surround(self, widget: QWidget) -> None:
        self.setGeometry(QRect(widget.mapTo(self.window(), QPoint()), widget.size()))
