"""The views by title. Each is imported and made when first shown, so that the window is up at once."""

import pkgutil
from itertools import pairwise

from PySide6.QtCore import Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from inspector.ui.widgets.view import View, stacked
from inspector.ui.window.focus import tab_stops
from inspector.ui.workspace import Workspace

VIEWS = {
    "Code": "inspector.ui.code.view:CodeView",
    "Prologue": "inspector.ui.prologue.view:PrologueView",
    "Threads": "inspector.ui.threads.view:ThreadsView",
    "Stack": "inspector.ui.stack.view:StackView",
    "Events": "inspector.ui.events.view:EventsView",
    "Frames": "inspector.ui.frames.view:FramesView",
    "Explore": "inspector.ui.explore.view:ExploreView",
    "Compare": "inspector.ui.compare.view:CompareView",
}


class LazyView(QWidget):
    made = Signal(QWidget)

    def __init__(self, name: str, workspace: Workspace, after: QWidget) -> None:
        """`name` is the view's `module:Class`. The Tab key leads into it from `after`."""
        super().__init__()
        self._name, self._workspace, self._after = name, workspace, after
        self._view: View | None = None

    @property
    def view(self) -> View:
        if self._view is None:
            self._view = view = pkgutil.resolve_name(self._name)(self._workspace)
            stops = [self._after, *tab_stops(view)]
            stacked(view, into=self)
            for first, second in pairwise(stops):
                self.setTabOrder(first, second)
            self.made.emit(view)
        assert self._view
        return self._view

    @property
    def is_made(self) -> bool:
        return self._view is not None

    @property
    def edited_file(self) -> str:
        return self._view.edited_file if self._view else ""

    def showEvent(self, event: QShowEvent) -> None:
        self.view.show()
