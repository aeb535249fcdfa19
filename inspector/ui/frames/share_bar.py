"""A bar that shows how a whole divides."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from inspector.ui import theme
from inspector.ui.widgets.text import draw_elided

_TEXT_MARGIN = 4
_NARROWEST_LABEL = 36
_MOST_SHARES = 200


class Share(NamedTuple):
    label: str
    size: int
    series: int  # for `theme.series_colour`


class ShareBar(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.shares: Sequence[Share] = ()
        self.setAccessibleName(name)
        self.setFixedHeight(self.fontMetrics().height() + 2 * theme.MARGIN + _TEXT_MARGIN)

    def set_shares(self, shares: Sequence[Share]) -> None:
        self.shares = shares
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(self.rect()).adjusted(theme.MARGIN, _TEXT_MARGIN, -theme.MARGIN, -theme.MARGIN)
        total, left = sum(share.size for share in self.shares) or 1, area.left()
        with QPainter(self) as painter:
            painter.fillRect(area, theme.colours().grid)
            painter.setFont(theme.small_font())
            for label, size, series in self.shares[:_MOST_SHARES]:
                width, colour = area.width() * size / total, theme.series_colour(series)
                box = QRectF(left, area.top(), max(width - 1, 1), area.height())
                painter.fillRect(box, colour)
                left += width
                if width >= _NARROWEST_LABEL:
                    painter.setPen(theme.text_on(colour))
                    draw_elided(painter, box.adjusted(_TEXT_MARGIN, 0, -_TEXT_MARGIN, 0), label)
