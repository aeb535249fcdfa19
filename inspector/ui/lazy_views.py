"""The views. Each is imported and made when first shown, so that the window is up at once."""

from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from inspector.ui.tabs import Page
from inspector.ui.widgets.focus import tab_stops
from inspector.ui.widgets.view import View, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.ui.code.view
    import inspector.ui.events.view
    import inspector.ui.frames.view
    import inspector.ui.graph.view
    import inspector.ui.passes.view
    import inspector.ui.profile.view
    import inspector.ui.prologue.view
    import inspector.ui.stack.calls_view
    import inspector.ui.stack.view
    import inspector.ui.summary.view
    import inspector.ui.threads.view
else:
    from inspector.late import package as inspector

MakeView = Callable[[Workspace], View]
# Those that show one build or run. The window adds the two that show several.
SINGLE_VIEWS: dict[Page, MakeView] = {
    Page.SUMMARY: inspector.ui.summary.view.SummaryView,
    Page.THREADS: inspector.ui.threads.view.ThreadsView,
    Page.CALLS: inspector.ui.stack.calls_view.CallsView,
    Page.EVENTS: inspector.ui.events.view.EventsView,
    Page.PROFILE: inspector.ui.profile.view.ProfileView,
    Page.STACK: inspector.ui.stack.view.StackView,
    Page.FRAMES: inspector.ui.frames.view.FramesView,
    Page.CODE: inspector.ui.code.view.CodeView,
    Page.PASSES: inspector.ui.passes.view.PassesView,
    Page.GRAPH: inspector.ui.graph.view.GraphView,
    Page.PROLOGUE: inspector.ui.prologue.view.PrologueView,
}


class LazyView(QWidget):
    made = Signal(QWidget)

    def __init__(self, make: MakeView, workspace: Workspace) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # it passes every key on to the window
        self._make, self._workspace = make, workspace
        self._view: View | None = None

    @property
    def view(self) -> View:
        if self._view is None:
            self._view = view = self._make(self._workspace)
            stops = [self, *tab_stops(view)]
            stacked(view, into=self)
            for first, second in pairwise(stops):
                self.setTabOrder(first, second)
            self.made.emit(view)
        return self._view

    @property
    def is_made(self) -> bool:
        return self._view is not None

    def showEvent(self, event: QShowEvent) -> None:
        self.view.show()
