"""The middle of the window while something is open: banners, the tabs of views, and the time bar."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QLineEdit, QSizePolicy, QSplitter, QTabWidget, QWidget

from inspector.model.finding import Severity
from inspector.ui import theme
from inspector.ui.lazy_views import SINGLE_VIEWS, LazyView, MakeView
from inspector.ui.panels.findings import go_to_finding
from inspector.ui.session.examples import BEFORE_THE_FIX, ExamplePlayer
from inspector.ui.session.names import was_checked
from inspector.ui.session.session import Session
from inspector.ui.settings import Settings
from inspector.ui.tabs import Tab
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.view import View, stacked
from inspector.ui.window.history import History
from inspector.ui.window.time_bar import TimeBar

if TYPE_CHECKING:
    import inspector.ui.compare.view
    import inspector.ui.explore.view
else:
    from inspector.late import package as inspector

VIEWS: dict[Tab, MakeView] = {
    **SINGLE_VIEWS,
    Tab.EXPLORE: inspector.ui.explore.view.ExploreView,
    Tab.COMPARE: inspector.ui.compare.view.CompareView,
}
MAKING_PAUSE_MS = 30
NARROWEST_TIME_BAR = 280
_TIME_TABS = (Tab.THREADS, Tab.STACK, Tab.EVENTS, Tab.COMPARE)


class Workbench(QWidget):
    def __init__(self, session: Session, settings: Settings) -> None:
        super().__init__()
        self._session, self._settings = session, settings
        self.examples = examples = ExamplePlayer(session)
        self._workspace = workspace = session.workspace
        self._steering = False  # the user has not chosen a tab since the trace came
        self.explanation, self.staleness = Banner(Severity.NOTE), Banner(Severity.WARNING)
        self.staleness.button.offer("Run Again", self._run_again)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Views")
        self.tabs.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._pages = {tab: LazyView(make, workspace, self.tabs.tabBar()) for tab, make in VIEWS.items()}
        for tab, page in self._pages.items():
            self.tabs.addTab(page, tab)
            page.made.connect(self.restore_splitters)
        self.history = History(workspace, self.tabs)
        self.time_bar = TimeBar(workspace)
        self.tabs.setCornerWidget(self.time_bar)
        self.time_bar.hide()
        stacked(self.explanation, self.staleness, self.tabs, into=self)

        workspace.view_requested.connect(self.show_tab)
        examples.comparison_requested.connect(self._compare)
        session.changed.connect(self._show_notices)
        examples.changed.connect(self._show_notices)
        session.opened.connect(self._start_over)
        workspace.build_changed.connect(self._go_to_first_view)
        session.run_started.connect(self._watch_run)
        session.findings.analysed.connect(self._go_to_answer)
        self.tabs.tabBarClicked.connect(self._stop_steering)

    @property
    def tab(self) -> Tab:
        return list(VIEWS)[self.tabs.currentIndex()]

    def view(self, tab: Tab | None = None) -> View:
        """The default is the one in front."""
        return self._pages[tab or self.tab].view

    def make_views(self) -> None:
        """One at each turn of the event loop, so that none has to be made during a run."""
        if unmade := [page for page in self._pages.values() if not page.is_made]:
            unmade[0].view.ensurePolished()
            QTimer.singleShot(MAKING_PAUSE_MS, self, self.make_views)

    def editing_view(self) -> View | None:
        return next((view for view in self.findChildren(View) if view.edited_file), None)

    def show_tab(self, tab: Tab) -> None:
        self.tabs.setCurrentWidget(self._pages[tab])

    def choose_tab(self, tab: Tab) -> None:
        """As the user's own choice."""
        self._stop_steering()
        self.show_tab(tab)
        self.tabs.tabBar().setFocus(Qt.FocusReason.ShortcutFocusReason)

    def nearest_search_box(self) -> QLineEdit | None:
        """The visible search box closest to the focus, looking in the front view before the docks."""
        scopes: list[QWidget] = []
        widget = QApplication.focusWidget()
        while widget and not widget.isAncestorOf(self.tabs.currentWidget()):
            scopes.append(widget)
            widget = widget.parentWidget()
        for scope in (*scopes, self.tabs.currentWidget(), self.window()):
            for box in scope.findChildren(QLineEdit, "search"):
                if box.isVisible():
                    return box
        return None

    def restore_splitters(self, inside: QWidget) -> None:
        for splitter in inside.findChildren(QSplitter):
            if splitter.objectName():
                splitter.restoreState(self._settings.state(f"splitters/{splitter.objectName()}"))
                splitter.splitterMoved.connect(self._save_splitter)

    def resizeEvent(self, event: QResizeEvent) -> None:
        spare = self.width() - self.tabs.tabBar().sizeHint().width() - theme.MARGIN
        self.time_bar.setFixedWidth(max(spare, NARROWEST_TIME_BAR))

    def _save_splitter(self) -> None:
        splitter = self.sender()
        assert isinstance(splitter, QSplitter)
        self._settings.set_state(f"splitters/{splitter.objectName()}", splitter.saveState())

    def _compare(self, tab: Tab) -> None:
        from inspector.ui.compare.view import CompareView

        self.show_tab(Tab.COMPARE)
        view = self.view()
        assert isinstance(view, CompareView)
        view.show_beside_baseline(tab, BEFORE_THE_FIX)

    def _run_again(self) -> None:
        """Run or Check, whichever made the present trace."""
        if self._workspace.confirm_options():
            self._session.run(check=was_checked(self._workspace.trace))

    def _show_notices(self) -> None:
        example = self.examples.current
        self.explanation.set_text(example.explanation if example else "")
        stale = self._session.run_is_stale and not self._session.running
        self.staleness.set_text("The run shown was made from an earlier build." if stale else "")

    def _start_over(self) -> None:
        trace = self._workspace.trace
        self._steering = True
        if trace and len(trace.events):
            self.show_tab(Tab.THREADS)
        elif trace and (trace.call_counts or any(len(track.stack) for track in trace.tracks)):
            self.show_tab(Tab.STACK)
        else:
            self.show_tab(Tab.THREADS if trace and trace.counters else Tab.CODE)
        self.history.clear()

    def _go_to_first_view(self) -> None:
        """Machine code alone has nothing for the Code tab. SystemZ's is opened for its prologues."""
        build = self._workspace.build
        if build and self._steering and self._workspace.paths and self.tab == Tab.CODE:
            if all(not unit.stages and unit.triple.startswith("s390x") for unit in build.units):
                self.show_tab(Tab.PROLOGUE)
            elif all(not unit.stages and not unit.assembly for unit in build.units):
                self.show_tab(Tab.FRAMES)
            if self.tab != Tab.CODE:
                self.history.clear()

    def _watch_run(self) -> None:
        self._steering = self.tab != Tab.COMPARE and not self.examples.is_playing
        if self._steering and self.tab not in _TIME_TABS:
            self.show_tab(Tab.THREADS)

    def _stop_steering(self) -> None:
        self._steering = False

    def _go_to_answer(self) -> None:
        """Goes to the gravest finding of a run, but leaves in front a tab that the user has chosen."""
        workspace = self._workspace
        first = workspace.findings[0] if workspace.findings else None
        if first and first.severity is not Severity.NOTE and workspace.finding is None:
            if self._steering and first.severity is Severity.ERROR:
                go_to_finding(workspace, first)
            else:
                workspace.select_finding(first)
        self._steering = False
