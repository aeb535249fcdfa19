"""The timeline above, and below it what holds at the cursor."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from inspector.analysis.teams.index import kinds_between
from inspector.model.finding import FindingKind
from inspector.trace.events import Kind
from inspector.trace.trace import Trace
from inspector.ui.tasks import JobSlot
from inspector.ui.threads.barrier_panel import BarrierPanel
from inspector.ui.threads.counters_panel import CountersPanel
from inspector.ui.threads.focus import TeamFocus
from inspector.ui.threads.imbalance_panel import ImbalancePanel
from inspector.ui.threads.outlines import locks_panel, stacks_panel, tasks_panel, teams_panel
from inspector.ui.threads.timeline_panel import TimelinePanel
from inspector.ui.threads.waits_panel import WaitsPanel
from inspector.ui.widgets.panel import HOW_TO_RECORD
from inspector.ui.widgets.view import ANY_SIZE, View, splitter, stacked, tabbed
from inspector.ui.workspace import Workspace

NARROW = 1000


class ThreadsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        focus = TeamFocus(workspace, self)
        self.top = TimelinePanel(workspace)
        self.teams = teams_panel(workspace)
        self.barrier = BarrierPanel(workspace, focus)
        self.waits = WaitsPanel(workspace)
        self.locks = locks_panel(workspace)
        self.imbalance = ImbalancePanel(workspace)
        self.counters = CountersPanel(workspace, focus)
        self.stacks = stacks_panel(workspace)
        self.tasks = tasks_panel(workspace)
        self._teams_as_tab = teams_panel(workspace)
        self._timeline_as_tab = QWidget()  # it stays empty, and the timeline above takes its room
        self._unused: set[QWidget] = set()
        self._searched = 0  # events
        self._job = JobSlot(workspace.jobs)
        self.tabs = tabbed(
            "At the cursor",
            {
                "Timeline": self._timeline_as_tab,
                "Teams": self._teams_as_tab,
                "Barrier": self.barrier,
                "Wait-for": self.waits,
                "Locks": self.locks,
                "Imbalance": self.imbalance,
                "Backtraces": self.stacks,
                "Tasks": self.tasks,
                "b_arrived": self.counters,
            },
        )
        self.tabs.setCurrentWidget(self.barrier)
        self._left = tabbed("Teams", {"Teams": self.teams})
        self._bottom = stacked(splitter("threads-below", (self._left, 2), (self.tabs, 3)))
        stacked(splitter("threads", (self.top, 1), (self._bottom, 1), vertical=True), into=self.body)
        self.top.runtime_fields.toggled.connect(self._arrange)
        self.tabs.currentChanged.connect(self._share_height)
        workspace.cleared.connect(lambda: self.tabs.setCurrentWidget(self.barrier))
        workspace.trace_changed.connect(self._forget_trace)
        self._forget_trace()
        for panel in (self.teams, self._teams_as_tab):
            panel.tree.line_chosen.connect(focus.choose_line)
        self.refresh_on(self._refresh, workspace.trace_changed, workspace.trace_grew, workspace.build_changed)
        self.refresh_on(self._follow_finding, workspace.finding_changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        had_tab = self.tabs.isTabVisible(0)
        self._arrange()
        if self.is_low and not had_tab:
            self.tabs.setCurrentWidget(self._timeline_as_tab)
            self._follow_finding()

    def _arrange(self) -> None:
        """In a narrow view the teams are one more tab, and in a low one the timeline is."""
        narrow, has_fields = self.width() < NARROW, self.top.runtime_fields.isChecked()
        narrow |= self.is_low
        self._left.setVisible(not narrow)
        shown = {self._timeline_as_tab: self.is_low, self._teams_as_tab: narrow, self.counters: has_fields}
        shown |= {panel: panel not in self._unused for panel in (self.locks, self.tasks)}
        for panel, wanted in shown.items():
            if wanted != self.tabs.isTabVisible(index := self.tabs.indexOf(panel)):
                self.tabs.setTabVisible(index, wanted)
        for teams in (self.teams, self._teams_as_tab):
            teams.tree.setColumnHidden(2, not has_fields)
        self._share_height()

    def _share_height(self) -> None:
        is_alone = self.tabs.currentWidget() is self._timeline_as_tab
        self.top.setVisible(is_alone or not self.is_low or self._bottom.isHidden())
        self._bottom.setMaximumHeight(self.tabs.tabBar().sizeHint().height() if is_alone else ANY_SIZE)

    def _forget_trace(self) -> None:
        self._job.cancel()
        self._unused, self._searched = {self.locks, self.tasks}, 0

    def _find_used(self, trace: Trace) -> None:
        """A program without locks or tasks has no tab for them."""
        first, end = self._searched, len(trace.events)

        def take(kinds: set[int]) -> None:
            self._searched = end
            needs: dict[QWidget, set[int]] = {
                self.locks: {Kind.MUTEX_ACQUIRE, Kind.MUTEX_ACQUIRED},
                self.tasks: {Kind.TASK_CREATE},
            }
            self._unused = {panel for panel in self._unused if not needs[panel] & kinds}
            self._arrange()

        if self._unused and end > first:
            self._job.in_thread(kinds_between, trace, first, end - 1, done=take)

    def _refresh(self) -> None:
        trace = self.workspace.trace
        self._bottom.setVisible(self.workspace.live or bool(trace and len(trace.events)))
        self._arrange()
        if trace is None:
            self.show_hint(
                "No run yet", "Run the program to watch its threads, or open a trace.", offer_run=True
            )
        elif not self.workspace.live and not trace.threads and not trace.counters:
            self.show_hint("This file says nothing about threads", HOW_TO_RECORD)
        else:
            self._find_used(trace)
            self.show_body()

    def _follow_finding(self) -> None:
        finding = self.workspace.finding
        panels: dict[FindingKind, QWidget] = {
            FindingKind.DEADLOCK: self.waits,
            FindingKind.LOCK_ORDER: self.waits,
            FindingKind.BARRIER_MISMATCH: self.barrier,
            FindingKind.LOAD_IMBALANCE: self.imbalance,
            FindingKind.BARRIER_COUNTERS: self.counters,
        }
        if finding and finding.kind in panels:
            if panels[finding.kind] is self.counters:
                self.top.runtime_fields.setChecked(True)
            self.tabs.setCurrentWidget(panels[finding.kind])
