"""A line above a table that says how far it keeps to the selected range."""

from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QLabel

from inspector.ui import theme


def marked(text: str, untimed: bool) -> str:
    """For a figure that the range cannot filter."""
    return f"* {text}" if untimed else text


class RangeNote(QLabel):
    def __init__(self) -> None:
        super().__init__(wordWrap=True, margin=theme.MARGIN // 2, indent=theme.MARGIN // 2)
        self.setForegroundRole(QPalette.ColorRole.Accent)
        self.hide()

    def explain(self, has_range: bool, untimed: bool) -> None:
        """`untimed` is whether anything is `marked`."""
        self.setText("In the selected range." + " * Has no times, so is of the whole run." * untimed)
        self.setVisible(has_range)
