"""Saves a view as PNG or SVG."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QPoint
from PySide6.QtGui import QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from inspector.trace.files import atomic_write


def save_picture(view: QWidget, path: Path, *, vector: bool) -> None:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    if vector:
        drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
        drawing.setOutputDevice(buffer)
        drawing.setSize(view.size())
        drawing.setViewBox(view.rect())
        drawing.setResolution(view.logicalDpiX())
        with QPainter(drawing) as painter:
            view.render(painter, QPoint())
    else:
        view.grab().save(buffer, "PNG")
    with atomic_write(path) as file:
        file.write(buffer.data().data())
