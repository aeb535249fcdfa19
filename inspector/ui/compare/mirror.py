"""Keeps two views of one kind alike, so that the sides of a comparison stay level and step together."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, SignalInstance
from PySide6.QtWidgets import QAbstractScrollArea, QCheckBox, QSplitter, QTabBar, QWidget

from inspector.ui.code.pane import CodePane
from inspector.ui.prologue.stepper import StepperPane

Part = TypeVar("Part", bound=QWidget)


class Mirror(QObject):
    def __init__(self, leader: QWidget, other: QWidget) -> None:
        """`other` begins as `leader` is. From then on, either follows the other."""
        super().__init__(other)
        self._views, self._is_copying = (leader, other), False
        self._join(QSplitter, lambda split: split.splitterMoved, lambda one, twin: twin.setSizes(one.sizes()))
        self._join(QCheckBox, lambda box: box.toggled, lambda one, twin: twin.setChecked(one.isChecked()))
        self._join(QTabBar, lambda bar: bar.currentChanged, _turn)
        self._join(StepperPane, lambda pane: pane.moved, lambda one, twin: twin.go_to(one.position))
        # Only the user's scrolling, or a side that shows its selection would pull the other's out of sight.
        self._join(QAbstractScrollArea, lambda area: area.verticalScrollBar().actionTriggered, _scroll)
        self._join(QAbstractScrollArea, lambda area: area.horizontalScrollBar().actionTriggered, _scroll)

    def _join(
        self,
        kind: type[Part],
        signal_of: Callable[[Part], SignalInstance],
        copy: Callable[[Part, Part], object],
    ) -> None:
        for first, second in self._twins(kind):
            if kind in (QCheckBox, QTabBar):
                copy(first, second)
            for one, twin in ((first, second), (second, first)):
                signal_of(one).connect(partial(self._copy, partial(copy, one, twin)))

    def _twins(self, kind: type[Part]) -> Iterator[tuple[Part, Part]]:
        """By name and text, as the order of children changes when one is raised."""
        parts = (sorted(view.findChildren(kind), key=_identity) for view in self._views)
        return ((one, twin) for one, twin in zip(*parts, strict=False) if _identity(one) == _identity(twin))

    def _copy(self, copy: Callable[[], object], *_: object) -> None:
        if not self._is_copying and all(view.isVisible() for view in self._views):
            self._is_copying = True
            try:
                copy()
            finally:
                self._is_copying = False


def _identity(part: QWidget) -> tuple[str, str, str]:
    name = part.accessibleName() or (part.text() if isinstance(part, QCheckBox) else "")
    return type(part).__name__, part.objectName(), name


def _turn(one: QTabBar, twin: QTabBar) -> None:
    if twin.isTabVisible(one.currentIndex()) and twin.isTabEnabled(one.currentIndex()):
        twin.setCurrentIndex(one.currentIndex())


def _scroll(one: QAbstractScrollArea, twin: QAbstractScrollArea) -> None:
    """Code moves by the same number of lines, as a function begins at another line on each side."""
    bar, other = one.verticalScrollBar(), twin.verticalScrollBar()
    other.setValue(bar.sliderPosition() + (other.value() - bar.value() if isinstance(one, CodePane) else 0))
    twin.horizontalScrollBar().setValue(one.horizontalScrollBar().sliderPosition())
