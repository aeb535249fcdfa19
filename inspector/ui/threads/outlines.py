"""The panels that are one tree each: teams, locks, call stacks and tasks."""

from collections.abc import Callable
from functools import partial

from inspector.analysis.function_names import function_label
from inspector.analysis.teams.merged_stacks import merged_stacks
from inspector.analysis.teams.moment import moment_at
from inspector.analysis.teams.outline import Line, lock_outline, stack_outline, task_outline, team_outline
from inspector.analysis.teams.tasks import tasks_at
from inspector.analysis.teams.teams import last_team_at_barrier
from inspector.trace.trace import Trace
from inspector.ui.threads.outline_tree import OutlineTree
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.view import stacked
from inspector.ui.workspace import Workspace

LinesAt = Callable[[Trace, int], list[Line]]


class OutlinePanel(Panel[list[Line]]):
    def __init__(self, workspace: Workspace, tree: OutlineTree, lines_at: LinesAt, *hint: str) -> None:
        """The `hint` shows while there are no lines."""
        super().__init__(workspace, workspace.time_changed)
        self.tree, self._lines_at, self._hint = tree, lines_at, hint
        stacked(tree, into=self.body)

    def question(self, trace: Trace) -> Callable[[], list[Line]]:
        return partial(self._lines_at, trace, self.workspace.time)

    def show_answer(self, trace: Trace, answer: list[Line]) -> None:
        if answer:
            self.show_body()
        else:
            self.show_hint(*self._hint)
        self.tree.set_lines(answer)


def teams_panel(workspace: Workspace) -> OutlinePanel:
    tree = OutlineTree(workspace, "Teams", ["Team or thread", "State", "Details"])
    return OutlinePanel(workspace, tree, _teams, "")


def locks_panel(workspace: Workspace) -> OutlinePanel:
    tree = OutlineTree(workspace, "Locks", ["Lock", "Owner and waiters", "When"])
    return OutlinePanel(
        workspace, tree, _locks, "No lock is held", "Click a wait for a lock in the timeline."
    )


def stacks_panel(workspace: Workspace) -> OutlinePanel:
    tree = OutlineTree(workspace, "Merged call stacks", ["Function, outermost first", "Line"])
    advice = (
        "Move the cursor to where threads run. A recording has call stacks "
        "only if the program was built with -finstrument-functions."
    )
    return OutlinePanel(workspace, tree, _stacks, "No call stacks at the cursor", advice)


def tasks_panel(workspace: Workspace) -> OutlinePanel:
    tree = OutlineTree(workspace, "Tasks", ["Task", "State", "Created at"])
    advice = "Move the cursor into a parallel region."
    return OutlinePanel(workspace, tree, _tasks, "No tasks at the cursor", advice)


def _teams(trace: Trace, time: int) -> list[Line]:
    moment = moment_at(trace, time)
    last = last_team_at_barrier(trace, moment.row) if len(moment.teams) == 1 else None
    return team_outline(trace, moment, last)


def _locks(trace: Trace, time: int) -> list[Line]:
    return lock_outline(trace, moment_at(trace, time))


def _stacks(trace: Trace, time: int) -> list[Line]:
    return stack_outline(
        trace, merged_stacks(trace, moment_at(trace, time)), partial(function_label, build=trace.build)
    )


def _tasks(trace: Trace, time: int) -> list[Line]:
    return task_outline(trace, tasks_at(trace, moment_at(trace, time)))
