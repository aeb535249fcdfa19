"""Which team the barrier and counter panels show, when there are several."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from inspector.analysis.teams.outline import Line
from inspector.analysis.teams.teams import Team
from inspector.ui.workspace import Workspace


class TeamFocus(QObject):
    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._region: int | None = None
        workspace.thread_changed.connect(self.changed)

    def choose_line(self, line: Line) -> None:
        self._region = line.region
        if line.thread is None:
            self._workspace.select_thread(None)
        self.changed.emit()

    def chooser(self) -> Callable[[list[Team]], Team | None]:
        """Prefers the selected thread's teams, the one chosen in the tree, one that waits, the innermost."""
        region, thread = self._region, self._workspace.thread_id

        def rank(team: Team) -> tuple[bool, bool, bool, int]:
            gathering = team.barrier is not None and not team.barrier.released
            has_thread = any(member.thread == thread for member in team.members)
            return has_thread, team.region == region, gathering, team.level

        return lambda teams: max(teams, key=rank, default=None)
