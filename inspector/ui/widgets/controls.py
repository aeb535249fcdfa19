"""Small controls that carry their name and tooltip from the start, and keys for a single widget."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence, QShortcut
from PySide6.QtWidgets import QComboBox, QPushButton, QToolButton, QWidget

Control = TypeVar("Control", bound=QWidget)


def described(control: Control, name: str, tooltip: str = "") -> Control:
    """`name` is for screen readers."""
    control.setAccessibleName(name)
    control.setToolTip(tooltip)
    return control


def flat_button(name: str, tooltip: str = "", text: str = "") -> QToolButton:
    button = described(QToolButton(autoRaise=True), name, tooltip)
    button.setText(text)
    return button


def narrow_box(name: str, characters: int) -> QComboBox:
    """Long choices do not widen it."""
    policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
    return described(QComboBox(minimumContentsLength=characters, sizeAdjustPolicy=policy), name)


def on_key(widget: QWidget, keys: QKeySequence.StandardKey | str, act: Callable[[], object]) -> None:
    """While `widget` has the focus."""
    QShortcut(QKeySequence(keys), widget, act, context=Qt.ShortcutContext.WidgetShortcut)


def add_to_menu(widget: QWidget, title: str, keys: QKeySequence.StandardKey, act: Callable[[], None]) -> None:
    """As `on_key`, and in the widget's context menu."""
    action = QAction(title, widget, shortcut=QKeySequence(keys))
    action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    action.triggered.connect(act)
    widget.addAction(action)
    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)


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
