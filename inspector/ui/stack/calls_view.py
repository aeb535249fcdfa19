"""The calls of a run or a profile: over time, and by caller and callee."""

from inspector.analysis.stack.call_graph import Arc, arcs
from inspector.ui import theme
from inspector.ui.stack.flame import FlameChart
from inspector.ui.stack.labels import HOW_TO_RECORD_CALLS
from inspector.ui.stack.reader import StackReader
from inspector.ui.stack.tables import call_graph_table
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.range_note import RangeNote
from inspector.ui.widgets.time_axis import TimeRuler
from inspector.ui.widgets.view import Refresher, View, splitter, stacked
from inspector.ui.workspace import Workspace


class CallsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.reader = reader = StackReader(workspace, self)
        self.flame = FlameChart(workspace)
        self.call_graph = call_graph_table(workspace.name_of)
        self.note = RangeNote()
        self._counting = JobSlot(workspace.jobs)
        self._chart = stacked(TimeRuler(workspace, self.flame.margins), self.flame)
        self._table = stacked(self.note, self.call_graph)
        stacked(splitter("calls", (self._chart, 3), (self._table, 2), vertical=True), into=self.body)
        self.refresh_on(reader.read, workspace.trace_changed, workspace.trace_grew)
        self.refresh_on(self._show, reader.changed, workspace.thread_changed, theme.notifier().changed)
        Refresher(self.call_graph, self._count_calls, (reader.changed, workspace.selected_range_changed))
        self.call_graph.row_selected.connect(lambda arc: workspace.show_function(arc.callee))

    def _show(self) -> None:
        trace, depths = self.workspace.trace, self.reader.depths
        if trace is None or depths is None:
            self.flame.drop_calls()
            return self.show_hint("No run yet", "Run the program to see its calls.", offer_run=True)
        has_stacks = any(len(track.stack) for track in trace.tracks)
        self._chart.setVisible(has_stacks)
        self._table.setVisible(bool(trace.call_counts))
        self.flame.show_calls(depths.trace, self.reader.calls())
        if has_stacks or trace.call_counts or self.workspace.live:
            return self.show_body()
        return self.show_hint("This trace has no calls", HOW_TO_RECORD_CALLS)

    def _count_calls(self) -> None:
        workspace = self.workspace
        if workspace.trace and not workspace.live:
            self._counting.in_thread(arcs, workspace.trace, workspace.selected_range, done=self._show_arcs)
        else:
            self._counting.cancel()
            self._show_arcs([])

    def _show_arcs(self, rows: list[Arc]) -> None:
        self.call_graph.set_rows(rows)
        self.note.explain(bool(self.workspace.selected_range), any(arc.calls.untimed for arc in rows))
