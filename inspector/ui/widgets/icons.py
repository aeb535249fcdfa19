"""Line icons in the theme's colours."""

from functools import lru_cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

from inspector.model.finding import Severity
from inspector.model.resources import resource_path
from inspector.ui import theme

SIZES = (16, 24, 32, 48)  # for screens of each density


def icon(name: str, colour: QColor | None = None) -> QIcon:
    return _icon(name, (colour or theme.colours().text).name(), theme.colours().border.name())


def severity_icon(severity: Severity) -> QIcon:
    """Each has its own shape as well as its own colour."""
    return icon(severity.value, theme.severity_colour(severity))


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
