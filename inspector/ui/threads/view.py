"""The timeline above, and below it what holds at the cursor."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from inspector.model.finding import FindingKind
from inspector.ui.threads.barrier_panel import BarrierPanel
from inspector.ui.threads.counters_panel import CountersPanel
from inspector.ui.threads.focus import TeamFocus
from inspector.ui.threads.imbalance_panel import ImbalancePanel
from inspector.ui.threads.outlines import locks_panel, stacks_panel, tasks_panel, teams_panel
from inspector.ui.threads.timeline_panel import TimelinePanel
from inspector.ui.threads.waits_panel import WaitsPanel
from inspector.ui.widgets.panel import HOW_TO_RECORD
from inspector.ui.widgets.view import View, splitter, stacked, tabbed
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
        self.tabs = tabbed(
            "At the cursor",
            {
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
        self._bottom = splitter("threads-below", (self._left, 2), (self.tabs, 3))
        stacked(splitter("threads", (self.top, 1), (self._bottom, 1), vertical=True), into=self.body)
        self.top.runtime_fields.toggled.connect(self._arrange)
        for panel in (self.teams, self._teams_as_tab):
            panel.tree.line_chosen.connect(focus.choose_line)
        self.refresh_on(self._refresh, workspace.trace_changed, workspace.trace_grew, workspace.build_changed)
        self.refresh_on(self._follow_finding, workspace.finding_changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """In a narrow view, the teams are one more tab."""
        narrow, has_fields = self.width() < NARROW, self.top.runtime_fields.isChecked()
        self._left.setVisible(not narrow)
        for panel, wanted in ((self._teams_as_tab, narrow), (self.counters, has_fields)):
            if wanted != self.tabs.isTabVisible(index := self.tabs.indexOf(panel)):
                self.tabs.setTabVisible(index, wanted)
        for teams in (self.teams, self._teams_as_tab):
            teams.tree.setColumnHidden(2, not has_fields)

    def _refresh(self) -> None:
        trace = self.workspace.trace
        self._arrange()
        self._bottom.setVisible(self.workspace.live or bool(trace and len(trace.events)))
        if trace is None:
            self.show_hint(
                "No run yet", "Run the program to watch its threads, or open a trace.", offer_run=True
            )
        elif not self.workspace.live and not trace.threads and not trace.counters:
            self.show_hint("This file says nothing about threads", HOW_TO_RECORD)
        else:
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
