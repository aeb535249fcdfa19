"""The panes under the source. One that has nothing to show has no tab, and with no tab they take no room."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal, SignalInstance
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QWidget

from inspector.ui.widgets.controls import described, flat_button
from inspector.ui.widgets.icons import ThemedIcon
from inspector.ui.widgets.view import control_bar, stacked


class Panes(QWidget):
    changed = Signal()
    close_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.bar = described(QTabBar(expanding=False, usesScrollButtons=False), "Panes")
        self._stack = QStackedWidget()
        self._controls = control_bar(self.bar, None)
        self._controls_of: list[QWidget | None] = []
        close = flat_button("Hide the panes", "Hide. View > Panes brings them back.")
        ThemedIcon(close, "close")
        self._add_control(close)
        stacked(self._controls, self._stack, into=self)
        close.clicked.connect(self.close_wanted)
        self.bar.currentChanged.connect(self._turn)

    def add(
        self,
        title: str,
        pane: QWidget,
        has_content: Callable[[], bool],
        *signals: SignalInstance,
        controls: QWidget | None = None,
    ) -> None:
        """`has_content` is asked after each of `signals`. `controls` stand beside its tab."""
        self._stack.addWidget(pane)
        self._controls_of.append(controls)
        if controls:
            self._add_control(controls)
        index = self.bar.addTab(title)
        self.bar.setTabVisible(index, False)
        for signal in signals:
            signal.connect(partial(self._review, index, has_content))

    @property
    def is_empty(self) -> bool:
        return not self._filled()

    def show_pane(self, pane: QWidget) -> None:
        if (index := self._stack.indexOf(pane)) in self._filled():
            self.bar.setCurrentIndex(index)

    def _add_control(self, control: QWidget) -> None:
        layout = self._controls.layout()
        assert isinstance(layout, QHBoxLayout)
        layout.setContentsMargins(0, 0, 4, 0)
        layout.insertWidget(2, control)

    def _filled(self) -> list[int]:
        return [index for index in range(self.bar.count()) if self.bar.isTabVisible(index)]

    def _review(self, index: int, has_content: Callable[[], bool]) -> None:
        """Of those that have just filled, the later added comes to the front."""
        if has_content() != self.bar.isTabVisible(index):
            self.bar.setTabVisible(index, has_content())
            if (filled := self._filled()) and (index == filled[-1] or self.bar.currentIndex() not in filled):
                self.bar.setCurrentIndex(filled[-1])
            self.bar.updateGeometry()
            self._turn()
            self.changed.emit()

    def _turn(self) -> None:
        self._stack.setCurrentIndex(self.bar.currentIndex())
        for index, controls in enumerate(self._controls_of):
            if controls:
                controls.setVisible(index == self.bar.currentIndex())
