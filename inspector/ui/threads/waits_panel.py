"""Who waits for whom, beside the locks' owners and waiters."""

from collections.abc import Callable
from functools import partial

from inspector.analysis.teams.moment import moment_at
from inspector.analysis.teams.outline import Line, lock_outline
from inspector.analysis.teams.wait_graph import WaitGraph, wait_graph
from inspector.trace.trace import Trace
from inspector.ui.threads.outline_tree import OutlineTree
from inspector.ui.threads.wait_diagram import WaitDiagram
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.view import splitter, stacked
from inspector.ui.workspace import Workspace

Answer = tuple[WaitGraph, list[Line]]


class WaitsPanel(Panel[Answer]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.time_changed)
        self.diagram = WaitDiagram()
        self.locks = OutlineTree(workspace, "Locks", ["Lock", "Owner and waiters", "When"])
        stacked(splitter("waits", (self.diagram, 3), (self.locks, 2)), into=self.body)
        self.diagram.thread_clicked.connect(workspace.select_thread)

    def question(self, trace: Trace) -> Callable[[], Answer]:
        return partial(_answer, trace, self.workspace.time)

    def show_answer(self, trace: Trace, answer: Answer) -> None:
        graph, locks = answer
        if graph.nodes or locks:
            self.show_body()
        else:
            self.show_hint("No thread waits, and no lock is held", "Click a wait in the timeline.")
        self.diagram.set_graph(trace, graph)
        self.diagram.setVisible(bool(graph.nodes))
        self.locks.setVisible(bool(locks))
        self.locks.set_lines(locks)


def _answer(trace: Trace, time: int) -> Answer:
    moment = moment_at(trace, time)
    return wait_graph(trace, moment), lock_outline(trace, moment)
