"""The window while something is open: banners, the source, the pages and the time bar."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QLineEdit, QStackedWidget, QWidget

from inspector.model.build import Language
from inspector.model.finding import Severity
from inspector.trace.records import Ending
from inspector.ui.panels.build_log import BuildLog
from inspector.ui.panels.functions import FunctionsPanel
from inspector.ui.panels.options import OptionsPanel
from inspector.ui.panels.output import OutputPanel
from inspector.ui.session.examples import BEFORE_THE_FIX, ExamplePlayer
from inspector.ui.session.names import was_checked
from inspector.ui.session.remarks import RemarkFinder
from inspector.ui.session.session import Session
from inspector.ui.settings import Settings
from inspector.ui.source.view import SourceView
from inspector.ui.tabs import Page
from inspector.ui.widgets import focus
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.view import View, stacked
from inspector.ui.window.arrangement import Arrangement
from inspector.ui.window.history import History
from inspector.ui.window.pages import Pages
from inspector.ui.window.panes import Panes
from inspector.ui.window.project_bar import ProjectBar
from inspector.ui.window.time_bar import TimeBar

_RESULT_PAGES = (Page.COMPARE, Page.VARIABLES, Page.PROFILE, Page.GRAPH)  # a run leaves these in front
_REMARK_PAGES = (Page.CODE, Page.PASSES)
_LIVE_PAGES = (Page.THREADS, Page.CALLS, Page.EVENTS, Page.STACK, Page.COMPARE)


class Workbench(QWidget):
    def __init__(self, session: Session, settings: Settings) -> None:
        super().__init__()
        self._session = session
        self.examples = examples = ExamplePlayer(session)
        self._workspace = workspace = session.workspace
        self._steering = False  # the user has not chosen a page since the trace came
        self.explanation, self.staleness = Banner(Severity.NOTE), Banner(Severity.WARNING)
        self.staleness.button.offer("Run Again", self._run_again)
        self.source, self.panes, self.pages = SourceView(workspace), Panes(), Pages(workspace)
        self.functions, self.output = functions, output = FunctionsPanel(workspace), OutputPanel(workspace)
        self.panes.add(
            "Functions", functions, functions.has_content, functions.listed, controls=functions.filter
        )
        self.project_bar, self.build_log = ProjectBar(session, settings), BuildLog(session.project)
        self.panes.add(
            "Build", self.build_log, lambda: bool(session.project.log), session.project.log_changed
        )
        session.project.log_changed.connect(lambda: self.panes.show_pane(self.build_log))
        session.runner.finished.connect(lambda: self.panes.show_pane(output) if workspace.project else None)
        self.panes.add(Page.OUTPUT, output, output.has_content, workspace.trace_changed, workspace.trace_grew)
        self.options = OptionsPanel(workspace)
        self.options_switch = QAction("Options", self, checkable=True)
        self._right = QStackedWidget()
        self._right.addWidget(self.pages)
        self._right.addWidget(self.options)
        self.arrangement = Arrangement(self.source, self.panes, self._right, settings)
        self.history = History(workspace, self.pages)
        self._remarks = RemarkFinder(workspace, self)
        self.time_bar = TimeBar(workspace)
        self.time_bar.hide()
        stacked(
            self.project_bar,
            self.explanation,
            self.staleness,
            self.arrangement,
            self.time_bar,
            into=self,
            stretch=self.arrangement,
        )

        self.pages.made.connect(self.arrangement.remember_splitters)
        self.options_switch.toggled.connect(self._show_options)
        self.options.close_wanted.connect(self.options_switch.toggle)
        workspace.view_requested.connect(self.show_page)
        examples.comparison_requested.connect(self._compare)
        session.changed.connect(self._show_notices)
        examples.changed.connect(self._show_notices)
        session.opened.connect(self._start_over)
        workspace.build_changed.connect(self._go_to_first_view)
        session.run_started.connect(self._watch_run)
        session.findings.analysed.connect(self._go_to_answer)
        self.pages.chosen.connect(self._note_choice)
        self.pages.changed.connect(self._match_source)
        self.pages.changed.connect(lambda: self._remarks.want(self.page in _REMARK_PAGES))

    @property
    def page(self) -> Page:
        return self.pages.page

    def view(self, page: Page | None = None) -> View:
        """The default is the one in front."""
        return self.pages.view(page)

    def show_page(self, page: Page) -> None:
        self.pages.show_page(page)
        self.options_switch.setChecked(False)

    def step_line(self, forward: bool) -> None:
        from inspector.ui.values.view import VariablesView

        self.pages.chosen.emit()
        self.show_page(Page.VARIABLES)
        view = self.view()
        assert isinstance(view, VariablesView)
        view.step(forward)

    def nearest_search_box(self) -> QLineEdit | None:
        """The visible search box closest to the focus, looking in the front page before the rest."""
        scopes: list[QWidget] = []
        widget = QApplication.focusWidget()
        while widget and not widget.isAncestorOf(self.pages):
            scopes.append(widget)
            widget = widget.parentWidget()
        for scope in (*scopes, self.pages, self):
            for box in scope.findChildren(QLineEdit, "search"):
                if box.isVisible():
                    return box
        return None

    def _show_options(self, shown: bool) -> None:
        self._right.setCurrentWidget(self.options if shown else self.pages)
        if shown:
            focus.enter(self.options)
        else:
            self.pages.take_focus()

    def _compare(self, page: Page) -> None:
        from inspector.ui.compare.view import CompareView

        self.show_page(Page.COMPARE)
        view = self.view()
        assert isinstance(view, CompareView)
        view.show_beside_baseline(page, BEFORE_THE_FIX)

    def _run_again(self) -> None:
        """Run or Check, whichever made the present trace."""
        if self._workspace.confirm_options():
            trace = self._workspace.trace
            self._session.run(check=was_checked(trace), profiled=bool(trace and trace.measures))

    def _show_notices(self) -> None:
        example = self.examples.current
        self.explanation.set_text(example.explanation if example else "")
        stale = self._session.run_is_stale and not self._session.running
        self.staleness.set_text("The run shown was made from an earlier build." if stale else "")

    def _start_over(self) -> None:
        trace = self._workspace.trace
        self._steering = True
        if trace and len(trace.events):
            self.show_page(Page.THREADS)
        elif trace and (trace.call_counts or any(len(track.stack) for track in trace.tracks)):
            self.show_page(Page.CALLS)
        else:
            self.show_page(Page.THREADS if trace and trace.counters else Page.SUMMARY)
        self.history.clear()

    def _go_to_first_view(self) -> None:
        """IR and machine code are opened to be read: SystemZ's for its prologues, binaries for frames."""
        build, is_fresh = self._workspace.build, self._steering and not self._session.running
        if not (build and is_fresh and self._workspace.paths and self.page == Page.SUMMARY):
            return
        if all(not unit.stages and unit.triple.startswith("s390x") for unit in build.units):
            self.show_page(Page.PROLOGUE)
        elif all(not unit.stages and not unit.assembly for unit in build.units):
            self.show_page(Page.FRAMES)
        elif all(unit.language in (Language.IR, Language.ASSEMBLY) for unit in build.units):
            self.show_page(Page.CODE)
        if self.page != Page.SUMMARY:
            self.history.clear()

    def _watch_run(self) -> None:
        self._steering = self.page not in _RESULT_PAGES and not self.examples.is_playing
        if self._steering and not self._workspace.project:  # its threads come only at its end
            self.show_page(self.page if self.page in _LIVE_PAGES else Page.THREADS)

    def _match_source(self) -> None:
        """The other pages are about the selected line, not about the threads at the cursor."""
        if self.page not in _LIVE_PAGES:
            self.source.return_to_selection()

    def _note_choice(self) -> None:
        self._steering = False
        self.options_switch.setChecked(False)

    def _go_to_answer(self) -> None:
        """The summary, unless the user stopped the run or chose a page. For a file, only if it has errors."""
        workspace, trace = self._workspace, self._workspace.trace
        first = workspace.findings[0] if workspace.findings else None
        if first and first.severity is not Severity.NOTE and workspace.finding is None:
            workspace.select_finding(first)
        has_ended = (
            workspace.can_run and trace and trace.outcome and trace.outcome.ending is not Ending.STOPPED
        )
        if self._steering and (has_ended or (first and first.severity is Severity.ERROR)):
            self.pages.show_page(Page.SUMMARY)
        self._steering = False
