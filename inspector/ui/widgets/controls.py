"""Small controls that carry their name and tooltip from the start."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QPushButton, QToolButton, QWidget

Control = TypeVar("Control", bound=QWidget)


def described(control: Control, name: str, tooltip: str = "") -> Control:
    """`name` is for screen readers."""
    control.setAccessibleName(name)
    control.setToolTip(tooltip)
    return control


def flat_button(name: str, tooltip: str = "") -> QToolButton:
    return described(QToolButton(autoRaise=True), name, tooltip)


class OfferButton(QPushButton):
    """Hidden while it has nothing to offer."""

    def __init__(self) -> None:
        super().__init__()
        self.offer("", lambda: None)
        self.clicked.connect(self._act)

    def offer(self, label: str, action: Callable[[], object]) -> None:
        self._action = action
        self.setText(label)
        self.setVisible(bool(label))

    def _act(self) -> None:
        self._action()
