"""Who waits for whom."""

from collections.abc import Callable

from inspector.analysis.teams.moment import moment_at
from inspector.analysis.teams.wait_graph import WaitGraph, wait_graph
from inspector.trace.trace import Trace
from inspector.ui.threads.wait_diagram import WaitDiagram
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.view import stacked
from inspector.ui.workspace import Workspace


class WaitsPanel(Panel[WaitGraph]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.time_changed)
        self.diagram = WaitDiagram()
        stacked(self.diagram, into=self.body)
        self.diagram.thread_clicked.connect(workspace.select_thread)

    def question(self, trace: Trace) -> Callable[[], WaitGraph]:
        time = self.workspace.time
        return lambda: wait_graph(trace, moment_at(trace, time))

    def show_answer(self, trace: Trace, answer: WaitGraph) -> None:
        self.diagram.set_graph(trace, answer)
        if answer.nodes:
            self.show_body()
        else:
            self.show_hint("No thread waits", "Click a wait in the timeline.")
