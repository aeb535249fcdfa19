"""The row above a pane."""

from PySide6.QtWidgets import QWidget

from inspector.ui import theme
from inspector.ui.widgets.text import heading
from inspector.ui.widgets.view import control_bar


def title_bar(title: str, *controls: QWidget | None) -> QWidget:
    """All have one height, whatever they hold, so that the panes' lines are level."""
    bar = control_bar(heading(title), *controls)
    bar.setFixedHeight(bar.fontMetrics().height() + 2 * theme.MARGIN)
    return bar
