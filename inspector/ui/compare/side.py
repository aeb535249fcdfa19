"""One half of a comparison: a choice of build or run, and any view of it."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QSizePolicy, QStackedWidget

from inspector.ui.lazy_views import SINGLE_VIEWS, LazyView, MakeView
from inspector.ui.panels.output import OutputPanel
from inspector.ui.session.findings import FindingsKeeper
from inspector.ui.tabs import Page
from inspector.ui.widgets.controls import narrow_box
from inspector.ui.widgets.view import View
from inspector.ui.workspace import Baseline, Workspace

SIDE_VIEWS: dict[Page, MakeView] = {**SINGLE_VIEWS, Page.OUTPUT: OutputPanel}


class Side(QStackedWidget):
    """The present build and run are shown through the window's workspace, any other through its own."""

    changed = Signal()
    page_wanted = Signal(object)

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
        self._pages: dict[tuple[Page, bool], LazyView] = {}
        self._shown: Page | None = None
        self._is_in_step = False  # it is passing a change on, which must not come back
        self.chooser.activated.connect(lambda index: self.choose(self._choices[index]))
        self._own.findings_changed.connect(self.changed)
        for signal in (self._own.function_changed, self._own.location_changed):
            signal.connect(self._lead)
        for signal in (
            window_workspace.findings_changed,
            window_workspace.build_changed,
            window_workspace.trace_changed,
            window_workspace.trace_grew,
            window_workspace.selected_range_changed,
        ):
            signal.connect(self.changed)
        for signal in (window_workspace.function_changed, window_workspace.location_changed):
            signal.connect(self._follow)
        window_workspace.time_changed.connect(self._follow_time)
        window_workspace.selected_range_changed.connect(self._follow_range)
        window_workspace.visible_range_changed.connect(self._follow_zoom)
        self._own.selected_range_changed.connect(self._lead_range)
        self._own.time_changed.connect(self._lead_time)
        self._own.visible_range_changed.connect(self._lead_zoom)
        self._own.source_wanted.connect(lambda: window_workspace.show_source(self._own.location))
        self._own.view_requested.connect(self.page_wanted)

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

    def show_view(self, page: Page) -> None:
        self._shown = page
        self.setCurrentWidget(self._page())

    def _page(self) -> LazyView:
        assert self._shown
        key = (self._shown, self.chosen is None)
        if key not in self._pages:
            self._pages[key] = LazyView(SIDE_VIEWS[self._shown], self.workspace)
            self.addWidget(self._pages[key])
        return self._pages[key]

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
            if self._shown:
                self.show_view(self._shown)
            self.changed.emit()

    def _lead(self) -> None:
        if self.isVisible() and self._own.function:
            self._pass_on(_copy_place, self._own, self._present)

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
        self._own.labels = self._present.labels
        self._pass_on(_copy_place, self._present, self._own)

    def _follow_time(self) -> None:
        self._pass_on(_copy_time, self._present, self._own)

    def _lead_time(self) -> None:
        if self.isVisible() and self.shares_time:
            self._pass_on(_copy_time, self._own, self._present)

    def _follow_zoom(self) -> None:
        if self.shares_time:
            self._pass_on(_copy_zoom, self._present, self._own)

    def _lead_zoom(self) -> None:
        if self.isVisible() and self.shares_time:
            self._pass_on(_copy_zoom, self._own, self._present)

    def _pass_on(
        self, copy: Callable[[Workspace, Workspace], None], source: Workspace, target: Workspace
    ) -> None:
        if self.chosen and not self._is_in_step:
            self._is_in_step = True
            copy(source, target)
            self._is_in_step = False


def _copy_place(source: Workspace, target: Workspace) -> None:
    target.select_location(source.location)
    target.select_function(source.function)


def _copy_time(source: Workspace, target: Workspace) -> None:
    target.set_time(target.end_time if source.time == source.end_time else source.time)


def _copy_zoom(source: Workspace, target: Workspace) -> None:
    target.set_visible_range(source.zoom)
