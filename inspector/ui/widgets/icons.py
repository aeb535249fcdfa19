"""Line icons in the theme's colours."""

from functools import lru_cache

from PySide6.QtCore import QObject, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton

from inspector.model.finding import Severity
from inspector.resource_files import resource_path
from inspector.ui import theme

SIZES = (16, 24, 32, 48)  # for screens of each density


class ThemedIcon(QObject):
    """Gives `target` the icon, and again whenever the theme changes. `ink` names one of its colours."""

    def __init__(self, target: QAbstractButton | QAction, name: str, ink: str = "muted") -> None:
        super().__init__(target)
        self._target, self._name, self._ink = target, name, ink
        theme.notifier().changed.connect(self._paint)
        self._paint()

    def _paint(self) -> None:
        self._target.setIcon(icon(self._name, getattr(theme.colours(), self._ink)))


def icon(name: str, colour: QColor | None = None) -> QIcon:
    return _icon(name, (colour or theme.colours().text).name(), theme.colours().border.name())


def severity_icon(severity: Severity) -> QIcon:
    """Each has its own shape as well as its own colour."""
    return icon(severity.value, theme.severity_colour(severity))


def swatch(colour: QColor) -> QIcon:
    """The key to a colour in a chart."""
    return icon("swatch", colour)


def application_icon() -> QIcon:
    return QIcon(str(resource_path("icons", "ir-inspector.svg")))


@lru_cache(maxsize=128)
def _icon(name: str, colour: str, disabled: str) -> QIcon:
    drawing = resource_path("icons", f"{name}.svg").read_text()
    result = QIcon()
    for mode, ink in (
        (QIcon.Mode.Normal, colour),
        (QIcon.Mode.Selected, colour),
        (QIcon.Mode.Disabled, disabled),
    ):
        renderer = QSvgRenderer(drawing.replace("currentColor", ink).encode())
        for size in SIZES:
            pixmap = QPixmap(size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                renderer.render(painter)
            result.addPixmap(pixmap, mode)
    return result
