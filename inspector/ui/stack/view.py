"""Each thread's measured depth, and what fills its stack."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QPushButton

from inspector.analysis.stack.advice import StackAdvice
from inspector.analysis.stack.usage import shares, usage_tree
from inspector.trace.records import DepthUnit
from inspector.trace.times import format_time
from inspector.ui import theme
from inspector.ui.stack import tables
from inspector.ui.stack.icicle import Icicle
from inspector.ui.stack.labels import HOW_TO_RECORD_CALLS, depth_text
from inspector.ui.stack.plot import AXIS_WIDTH, MOST_CURVES, DepthPlot
from inspector.ui.stack.reader import StackReader
from inspector.ui.widgets.text import ElidingLabel, heading, plain_label, plain_tooltip, unquoted
from inspector.ui.widgets.time_axis import TimeRuler
from inspector.ui.widgets.view import Refresher, View, control_bar, scrolled, splitter, stacked
from inspector.ui.workspace import Workspace

_WIDTH_FOR_CALL_SITES = 900


class StackView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.reader = StackReader(workspace, self)
        self.summary = plain_label(wrap=True)
        self.go_to_peak = QPushButton("Go to peak")
        self.go_to_peak.setToolTip("The deepest moment of the selected thread, or of all")
        self.keep = QPushButton("Keep to compare")
        self.keep.setToolTip("Draw this run under the next one")
        self.to_limit = QCheckBox("Scale to limit")
        self.plot = DepthPlot(workspace)
        self.icicle = Icicle(workspace)
        self.icicle_title = heading("")
        self.threads = tables.thread_table()
        self.call_stack = tables.call_stack_table(workspace.name_of)
        self.call_stack_title = ElidingLabel()
        self.call_stack_title.setFont(theme.heading_font())
        self._at_peak: tuple[int, int, int] | None = None  # thread, time and row, as rows may share a time
        self._lay_out()
        self._connect()

    def resizeEvent(self, event: QResizeEvent) -> None:
        for part in (self._tables, self._bar):
            part.setVisible(not self.is_low)
        self.call_stack.view.setColumnHidden(2, self.width() < _WIDTH_FOR_CALL_SITES)

    def _lay_out(self) -> None:
        icicle = stacked(control_bar(self.icicle_title), scrolled(self.icicle))
        plot = stacked(TimeRuler(self.workspace, lambda: (AXIS_WIDTH, 0)), self.plot)
        frames = stacked(control_bar(self.call_stack_title), self.call_stack)
        self._tables = splitter("stack-tables", (self.threads, 9), (frames, 11))
        self._bar = control_bar(self.go_to_peak, self.keep, self.to_limit, None)
        parts = splitter("stack", (plot, 5), (icicle, 3), (self._tables, 4), vertical=True)
        stacked(control_bar(self.summary), self._bar, parts, into=self.body)

    def _connect(self) -> None:
        workspace, reader = self.workspace, self.reader
        content = (reader.changed, workspace.thread_changed, theme.notifier().changed)
        self.refresh_on(self._read, workspace.trace_changed, workspace.trace_grew, workspace.baseline_changed)
        self.refresh_on(self._show_overview, *content, workspace.selected_range_changed)
        self.refresh_on(self._show_call_stack, *content, workspace.time_changed)
        Refresher(self.plot, self._show_plot, (*content, self.to_limit.toggled))
        Refresher(self.icicle, self._show_icicle, (*content, workspace.selected_range_changed))
        self.go_to_peak.clicked.connect(self._go_to_peak)
        self.keep.clicked.connect(self._keep)
        self.threads.row_selected.connect(lambda row: workspace.select_thread(row.info.id))
        self.threads.row_activated.connect(self._go_to_peak)
        self.call_stack.row_selected.connect(lambda share: workspace.show_function(share.function))

    def _read(self) -> None:
        if self.reader.depths is None or self.reader.depths.trace is not self.workspace.trace:
            self._at_peak = None
        self.reader.read()

    @property
    def _focus(self) -> int | None:
        """The selected thread, or else the deepest."""
        depths, selected = self.reader.depths, self.workspace.thread_id
        if depths is None:
            return None
        if selected is not None and selected < len(depths.threads):
            return selected
        return next(iter(depths.peaks()), None)

    def _show_overview(self) -> None:
        trace, depths, workspace = self.workspace.trace, self.reader.depths, self.workspace
        if trace is None or depths is None:
            self.plot.drop_depths()
            advice = "Run the program to see how deep each thread's stack goes."
            return self.show_hint("No run yet", advice, offer_run=True)
        rows = tables.thread_rows(depths, self.reader.baseline, workspace.selected_range)
        if not depths.peaks():
            if workspace.live or self.reader.busy:
                return self.show_hint("Waiting for the first calls")
            return self.show_hint("This trace has no stack depths", HOW_TO_RECORD_CALLS)
        self.show_body()
        in_bytes = trace.depth_unit is DepthUnit.BYTES
        self.to_limit.setEnabled(in_bytes and any(row.info.stack_limit for row in rows))
        self.threads.view.setColumnHidden(2, not in_bytes)
        self.threads.view.setColumnHidden(3, self.reader.baseline is None)
        self.threads.set_rows(rows, refit=True)
        self.threads.select_where(lambda row: row.info.id == workspace.thread_id)
        self.call_stack.view.setColumnHidden(1, not in_bytes)
        self.keep.setText("Stop comparing" if workspace.baseline else "Keep to compare")
        return self._show_summary(rows, in_bytes)

    def _show_summary(self, rows: list[tables.ThreadRow], in_bytes: bool) -> None:
        advice, baseline = self.reader.advice, self.workspace.baseline
        safe, parts = unquoted(str(advice or "")), []
        if deepest := max(rows, key=lambda row: row.peak, default=None):
            parts.append(f"Deepest: {deepest.info.name}, {depth_text(deepest.unit, deepest.peak)}")
        if not in_bytes:
            parts.append("Add the binary or a .su file for bytes")
        if baseline and self.reader.baseline:
            parts.append(f"Drawn as an outline: {baseline.name}")
        if len(rows) > MOST_CURVES:
            parts.append(f"The {MOST_CURVES} deepest threads are drawn")
        self.summary.setText("\n".join(filter(None, (safe, "  \N{MIDDLE DOT}  ".join(parts)))))
        if advice:
            self.summary.setToolTip(plain_tooltip(f"{self.summary.text()}\n\n{_explained(advice)}"))

    def _show_plot(self) -> None:
        if self.reader.depths and (focus := self._focus) is not None:
            self.plot.show_depths(self.reader.depths, self.reader.baseline, focus, self.to_limit.isChecked())

    def _show_icicle(self) -> None:
        depths, span = self.reader.depths, self.workspace.selected_range
        if depths:
            peaks, selected = depths.peaks(span), self.workspace.thread_id
            thread = selected if selected in peaks else next(iter(peaks), None)
            stacks = [] if thread is None else [self.reader.shares(thread, peaks[thread].row)]
            whose = "a thread" if thread is None else depths.trace.threads[thread].name
            self.icicle_title.setText(f"What fills the stack of {whose} at its peak")
            self.icicle.show_usage(usage_tree(stacks), depths.trace.depth_unit)

    def _show_call_stack(self) -> None:
        depths, thread, time = self.reader.depths, self._focus, self.workspace.time
        if depths is None or thread is None:
            return
        trace, row = depths.trace, depths.threads[thread].row_at(time)
        if self._at_peak and self._at_peak[:2] == (thread, time):
            row = self._at_peak[2]
        stack, moment = shares(trace, thread, row), format_time(trace.clock, time)
        if not stack and time == trace.end_time and (peak := depths.threads[thread].peak):
            stack, moment = shares(trace, thread, peak.row), "its peak"  # once it has ended, that says more
        self.call_stack_title.setText(f"{trace.threads[thread].name} at {moment}")
        self.call_stack.set_rows(stack[::-1], refit=True)

    def _go_to_peak(self) -> None:
        workspace = self.workspace
        peaks = self.reader.depths.peaks(workspace.selected_range) if self.reader.depths else {}
        thread = workspace.thread_id if workspace.thread_id in peaks else next(iter(peaks), None)
        if thread is not None:
            self._at_peak = (thread, peaks[thread].time, peaks[thread].row)
            workspace.select_thread(thread)
            workspace.reveal_time(peaks[thread].time)
            self._show_call_stack()

    def _keep(self) -> None:
        if self.workspace.baseline:
            self.workspace.set_baseline(None)
        else:
            self.workspace.keep_as_baseline("the kept run")


def _explained(advice: StackAdvice) -> str:
    lines = [f"{size:,} B: {cause}" for cause, size in advice.parts.items() if size]
    if advice.team_sizes:
        lines += (
            "",
            "Depth can depend on the team's size, so run with the number of threads that you will use.",
        )
    return "\n".join(lines)
