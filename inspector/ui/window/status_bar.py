"""How the run stands, and the progress of whatever job is under way."""

from pathlib import PurePath

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from inspector.model.build import Language
from inspector.model.options import TOOL_FACT
from inspector.trace.times import format_time
from inspector.ui.session.names import describe_ending
from inspector.ui.session.session import Session
from inspector.ui.widgets.controls import described, flat_button
from inspector.ui.widgets.icons import ThemedIcon
from inspector.ui.widgets.text import plain_label, plain_tooltip
from inspector.wording import counted

MESSAGE_MS = 6000
FLICKER_MS = 150  # a job that is quicker than this is never shown
PROGRESS_STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session, workspace = session, session.workspace
        self.state = plain_label()
        self.state.setIndent(6)
        self.range = flat_button("Clear the range", "Views keep to this range. Click to clear it (Esc).")
        self.range.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        ThemedIcon(self.range, "close", "accent")
        self.activity = plain_label(muted=True)
        self.progress = described(QProgressBar(textVisible=False), "Progress")
        self.progress.setFixedWidth(140)
        self.cancel = flat_button("Cancel", text="Cancel")
        for button in (self.range, self.cancel):
            button.setFixedHeight(self.fontMetrics().height() + 4)
        self.setMinimumHeight(self.fontMetrics().height() + 10)
        self.addWidget(self.state, 1)
        for widget in (self.range, self.activity, self.progress, self.cancel):
            self.addPermanentWidget(widget)
        self._delay = QTimer(self, singleShot=True, interval=FLICKER_MS)
        self._delay.timeout.connect(self._show_jobs)
        self.cancel.clicked.connect(workspace.jobs.cancel_shown)
        workspace.jobs.changed.connect(self._note_jobs)
        workspace.status_requested.connect(lambda message: self.showMessage(message, MESSAGE_MS))
        for signal in (
            session.changed,
            workspace.trace_grew,
            workspace.trace_changed,
            workspace.assessment_changed,
            workspace.build_changed,
        ):
            signal.connect(self._show_state)
        self.range.clicked.connect(lambda: workspace.select_range(None))
        workspace.selected_range_changed.connect(self._show_range)
        self._show_range()
        self._show_jobs()

    def _show_range(self) -> None:
        trace, span = self._session.workspace.trace, self._session.workspace.selected_range
        self.range.setVisible(span is not None)
        if trace and span:
            start, end = (format_time(trace.clock, time) for time in span)
            self.range.setText(f"Selected: {start} to {end}")

    def _show_state(self) -> None:
        workspace, trace = self._session.workspace, self._session.workspace.trace
        parts: list[str] = []
        if trace:
            live = "Paused" if self._session.runner.paused else "Running"
            events = trace.intake.events if trace.intake else len(trace.events)
            threads = sum(not thread.lane for thread in trace.threads)
            parts = [live if workspace.live else describe_ending(trace), counted(events, "event")]
            parts += [counted(threads, "thread")] if threads else []
            parts += [f"OMPT tool: {PurePath(tool).name}"] if (tool := trace.facts.get(TOOL_FACT)) else []
            skipped = sum(trace.intake.skipped.values()) if trace.intake else 0
            parts += [f"{counted(skipped, 'record')} not shown"] if skipped else []
            parts += [f"Verdict: {workspace.assessment.verdict}"] if workspace.assessment else []
        elif workspace.build:
            code = (unit for unit in workspace.build.units if unit.language is not Language.STACK_USAGE)
            parts = [f"Code for {unit.triple}" for unit in code][:1]
        reasons = trace.intake.skipped if trace and trace.intake else {}
        self.state.setToolTip(plain_tooltip("\n".join(f"{count:,}: {why}" for why, count in reasons.items())))
        self.state.setText("  ·  ".join(parts))

    def _note_jobs(self) -> None:
        if self.progress.isVisibleTo(self):
            self._show_jobs()
        elif not self._delay.isActive():
            self._delay.start()

    def _show_jobs(self) -> None:
        tasks = self._session.workspace.jobs.shown
        for widget in (self.activity, self.progress, self.cancel):
            widget.setVisible(bool(tasks))
        if tasks:
            task = tasks[-1]
            activity = self.fontMetrics().elidedText(task.activity, Qt.TextElideMode.ElideMiddle, 520)
            self.activity.setText(activity)
            self.progress.setMaximum(0 if task.fraction is None else PROGRESS_STEPS)
            self.progress.setValue(round((task.fraction or 0) * PROGRESS_STEPS))
