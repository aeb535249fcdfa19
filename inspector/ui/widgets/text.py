"""Text for people. Qt guesses at rich text, so whatever may hold a user's words goes through here."""

import re
from html import escape

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import QLabel, QSizePolicy

from inspector.ui import theme

_QUOTED = re.compile(r"`([^`\n]+)`")


def unquoted(message: str) -> str:
    """Messages put code between backticks, for terminals and for SARIF."""
    return _QUOTED.sub(r"\1", message)


def message_html(message: str) -> str:
    return _QUOTED.sub(
        rf'<span style="font-family: \'{theme.code_font().family()}\'">\1</span>', escape(message)
    )


def plain_label(text: str = "", *, muted: bool = False, wrap: bool = False) -> QLabel:
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if wrap:
        label.setMinimumWidth(1)
    if muted:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def heading(text: str, scale: float = 1.0) -> QLabel:
    label = plain_label(text)
    label.setFont(theme.heading_font(scale))
    return label


def plain_tooltip(text: str) -> str:
    return f'<p style="white-space: pre-wrap">{escape(text)}</p>' if text else ""


def draw_elided(painter: QPainter, box: QRect | QRectF, text: str) -> None:
    """On one line, at the left of `box`."""
    text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(box.width()))
    painter.drawText(box, Qt.AlignmentFlag.AlignVCenter, text)


class ElidingLabel(QLabel):
    """Takes the spare width, and never widens its window. The tooltip has the whole text."""

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHorizontalStretch(1)
        self.setSizePolicy(policy)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(plain_tooltip(text))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_elided(painter, self.rect(), self.text())
