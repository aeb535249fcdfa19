"""The Threads tab: the timeline above, and below it what holds at the cursor."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from inspector.model.finding import FindingKind
from inspector.ui.threads.barrier_panel import BarrierPanel
from inspector.ui.threads.counters_panel import CountersPanel
from inspector.ui.threads.focus import TeamFocus
from inspector.ui.threads.imbalance_panel import ImbalancePanel
from inspector.ui.threads.outlines import stacks_panel, tasks_panel, teams_panel
from inspector.ui.threads.rules import RulesPanel
from inspector.ui.threads.timeline_panel import TimelinePanel
from inspector.ui.threads.waits_panel import WaitsPanel
from inspector.ui.widgets.panel import HOW_TO_RECORD
from inspector.ui.widgets.view import View, splitter, stacked, tabbed
from inspector.ui.workspace import Workspace

NARROW = 800


class ThreadsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        focus = TeamFocus(workspace, self)
        self.top = TimelinePanel(workspace)
        self.teams = teams_panel(workspace)
        self.barrier = BarrierPanel(workspace, focus)
        self.waits = WaitsPanel(workspace)
        self.imbalance = ImbalancePanel(workspace)
        self.counters = CountersPanel(workspace, focus)
        self.stacks = stacks_panel(workspace)
        self.tasks = tasks_panel(workspace)
        self.rules = RulesPanel(workspace)
        self.tabs = tabbed(
            "At the cursor",
            {
                "Barrier": self.barrier,
                "Wait-for": self.waits,
                "Imbalance": self.imbalance,
                "Counters": self.counters,
                "Stacks": self.stacks,
                "Tasks": self.tasks,
                "Breakpoints": self.rules,
            },
        )
        self._teams_as_tab = teams_panel(workspace)
        self.tabs.addTab(self._teams_as_tab, "Teams")
        self._left = tabbed("Teams", {"Teams": self.teams})
        self._bottom = splitter("threads-below", (self._left, 2), (self.tabs, 3))
        stacked(splitter("threads", (self.top, 1), (self._bottom, 1), vertical=True), into=self.body)
        self._had_trace = False
        for panel in (self.teams, self._teams_as_tab):
            panel.tree.line_chosen.connect(focus.choose_line)
        self.refresh_on(self._refresh, workspace.trace_changed, workspace.trace_grew, workspace.build_changed)
        self.refresh_on(self._follow_finding, workspace.finding_changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """Before a run only the breakpoints have a use. In a narrow view, the teams are one more tab."""
        has_trace, narrow = self.workspace.trace is not None, self.width() < NARROW
        self._left.setVisible(has_trace and not narrow)
        for number in range(self.tabs.count()):
            page = self.tabs.widget(number)
            wanted = page is self.rules or (has_trace and (narrow or page is not self._teams_as_tab))
            if wanted != self.tabs.isTabVisible(number):
                self.tabs.setTabVisible(number, wanted)
        if has_trace != self._had_trace:
            self._had_trace = has_trace
            self.tabs.setCurrentWidget(self.barrier if has_trace else self.rules)

    def _refresh(self) -> None:
        trace = self.workspace.trace
        self._arrange()
        self._bottom.setVisible(trace is None or self.workspace.live or len(trace.events) > 0)
        if trace is None and not self.workspace.paths:
            self.show_hint("No run yet", "Open a program and press Run, or open a trace.")
        elif trace and not self.workspace.live and not trace.threads and not trace.counters:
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
            self._arrange()
            self.tabs.setCurrentWidget(panels[finding.kind])
