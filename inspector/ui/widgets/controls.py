"""Small controls that carry their name and tooltip from the start."""

from typing import TypeVar

from PySide6.QtWidgets import QToolButton, QWidget

Control = TypeVar("Control", bound=QWidget)


def described(control: Control, name: str, tooltip: str = "") -> Control:
    """`name` is for screen readers."""
    control.setAccessibleName(name)
    control.setToolTip(tooltip)
    return control


def flat_button(name: str, tooltip: str = "") -> QToolButton:
    return described(QToolButton(autoRaise=True), name, tooltip)
