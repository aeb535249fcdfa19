"""One half of a comparison: a choice of build or run, and any view of it."""

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QTabWidget, QWidget

from inspector.ui.lazy_views import SINGLE_VIEWS, LazyView, MakeView
from inspector.ui.panels.findings import NarrowFindingsPanel
from inspector.ui.panels.output import OutputPanel
from inspector.ui.session.findings import FindingsKeeper
from inspector.ui.tabs import Tab
from inspector.ui.widgets.controls import narrow_box
from inspector.ui.widgets.view import View
from inspector.ui.workspace import Baseline, Workspace

SIDE_VIEWS: dict[Tab, MakeView] = {**SINGLE_VIEWS, Tab.FINDINGS: NarrowFindingsPanel, Tab.OUTPUT: OutputPanel}


class Side(QStackedWidget):
    """The present build and run are shown through the window's workspace, any other through its own."""

    changed = Signal()
    page_lost = Signal()
    page_turned = Signal(str, int)  # a tab widget of the view, by its accessible name, and the page's index

    def __init__(self, window_workspace: Workspace, name: str) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.chooser = narrow_box(name, 8)
        self.chooser.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.chosen: Baseline | None = None  # None is the present
        self._choices: list[Baseline | None] = [None]
        self._present = window_workspace
        self._own = Workspace(self, window_workspace.jobs)
        self._keeper = FindingsKeeper(self._own)
        self._pages: dict[tuple[Tab, bool], LazyView] = {}
        self._tab: Tab | None = None
        self.chooser.activated.connect(lambda index: self.choose(self._choices[index]))
        self._own.findings_changed.connect(self.changed)
        self._own.function_changed.connect(self._lead)
        for signal in (
            window_workspace.findings_changed,
            window_workspace.build_changed,
            window_workspace.trace_changed,
            window_workspace.trace_grew,
            window_workspace.selected_range_changed,
        ):
            signal.connect(self.changed)
        window_workspace.function_changed.connect(self._follow)
        window_workspace.time_changed.connect(self._follow_time)
        window_workspace.selected_range_changed.connect(self._follow_range)
        self._own.selected_range_changed.connect(self._lead_range)

    @property
    def workspace(self) -> Workspace:
        return self._own if self.chosen else self._present

    @property
    def view(self) -> View:
        return self._page().view

    def offer(self, present_name: str, others: list[Baseline], chosen: Baseline | None) -> None:
        self._choices = [None, *others]
        self.chooser.clear()
        self.chooser.addItems([present_name, *(other.name for other in others)])
        self.chooser.setCurrentIndex(self._choices.index(chosen))
        self.choose(chosen)

    def forget(self) -> None:
        self._choices = [None]
        self.choose(None)

    def show_view(self, tab: Tab) -> None:
        self._tab = tab
        self.setCurrentWidget(self._page())

    def announce_pages(self) -> None:
        if self.chosen is None and self._tab:
            for tabs in self.view.findChildren(QTabWidget):
                self.page_turned.emit(tabs.accessibleName(), tabs.currentIndex())

    def turn_page(self, name: str, index: int) -> None:
        for tabs in self.view.findChildren(QTabWidget):
            if tabs.accessibleName() == name and tabs.isTabVisible(index):
                tabs.setCurrentIndex(index)

    def _page(self) -> LazyView:
        assert self._tab
        key = (self._tab, self.chosen is None)
        if key not in self._pages:
            self._pages[key] = LazyView(SIDE_VIEWS[self._tab], self.workspace, self.chooser)
            self._pages[key].made.connect(self._watch_pages)
            self.addWidget(self._pages[key])
        return self._pages[key]

    def _watch_pages(self, view: QWidget) -> None:
        for tabs in view.findChildren(QTabWidget):
            tabs.currentChanged.connect(self._note_page)

    def _note_page(self, index: int) -> None:
        """The user's choice leads, and so does the present. Any other view turned its page by itself."""
        tabs = self.sender()
        assert isinstance(tabs, QTabWidget)
        if self.chosen is None or tabs.tabBar().underMouse() or tabs.tabBar().hasFocus():
            self.page_turned.emit(tabs.accessibleName(), index)
        else:
            self.page_lost.emit()

    def choose(self, chosen: Baseline | None) -> None:
        if chosen is not self.chosen:
            self.chosen = None  # until it has its range, which would otherwise lead the window's
            self._own.paths = chosen.paths if chosen else ()
            self._own.set_build(
                replace(chosen.build, paths=chosen.paths) if chosen and chosen.build else None
            )
            self._own.set_trace(chosen.trace if chosen else None)
            self.chosen = chosen
            self._follow_range()
            self._follow()
            self._follow_time()
            if self._tab:
                self.show_view(self._tab)
            self.changed.emit()

    def _lead(self) -> None:
        if self.isVisible() and self._own.function:
            self._present.select_function(self._own.function)

    @property
    def shares_time(self) -> bool:
        """Whether the window's selected range means anything here."""
        ours, present = self.workspace.trace, self._present.trace
        return bool(ours and present and ours.clock is present.clock)

    def _lead_range(self) -> None:
        if self.chosen and self.shares_time:
            self._present.select_range(self._own.selected_range)

    def _follow_range(self) -> None:
        self._own.select_range(self._present.selected_range if self.chosen and self.shares_time else None)

    def _follow(self) -> None:
        self._own.select_function(self._present.function)

    def _follow_time(self) -> None:
        at_end = self._present.time == self._present.end_time
        self._own.set_time(self._own.end_time if at_end else self._present.time)
