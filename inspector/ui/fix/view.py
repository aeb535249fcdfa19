"""Looks for a patch, shows it as a diff, and applies it or takes it back."""

from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton

from inspector.fixes.patch import Patch
from inspector.fixes.repair import Repair
from inspector.jobs.explore import build_for_exploring
from inspector.jobs.fix import fix
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.ui import theme
from inspector.ui.fix.diff import DiffPane
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.text import plain_label, unquoted
from inspector.ui.widgets.view import View, control_bar, stacked
from inspector.ui.workspace import Workspace
from inspector.wording import first_few, listed

_FIND = "Find a fix"
_PURPOSE = (
    "Makes the smallest edit that the cause of each finding calls for, on a copy. It is offered only if the "
    "copy is clean under several schedules, and prints what one thread prints."
)
_MOST_TOLD = 4


class FixView(View):
    _changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._repair: Repair | None = None
        self._applied: list[Repair] = []  # the latest last
        self._job = JobSlot(workspace.jobs, "Trying fixes")
        self.start = QPushButton(_FIND)
        self.apply = described(QPushButton("Apply"), "Apply", "Make these edits in the files")
        self.undo = described(QPushButton("Undo"), "Undo", "Put the files back as they were")
        self.account = plain_label(wrap=True)
        self.account.setContentsMargins(theme.MARGIN, 0, theme.MARGIN, theme.MARGIN)
        self.diff = DiffPane()
        stacked(control_bar(self.apply, self.undo, None, self.start), self.account, self.diff, into=self.body)

        self.start.clicked.connect(self._start_or_stop)
        self.apply.clicked.connect(self._apply)
        self.undo.clicked.connect(self._undo)
        self.diff.place_selected.connect(workspace.show_source)
        self._job.busy_changed.connect(self._changed)
        workspace.cleared.connect(self._forget)
        workspace.fix_requested.connect(self._start)
        self.refresh_on(self._refresh, self._changed, workspace.build_changed, workspace.cleared)

    def _start_or_stop(self) -> None:
        if self._job.busy:
            self._job.cancel()
        else:
            self._start()

    def _start(self) -> None:
        workspace = self.workspace
        if workspace.paths and workspace.confirm_options():
            self._take(None)
            self._job.in_process(
                build_for_exploring, workspace.paths, workspace.build_options, done=self._try
            )

    def _try(self, program: Build) -> None:
        self._job.in_thread(partial(fix, run_options=self.workspace.run_options), program, done=self._take)

    def _take(self, repair: Repair | None) -> None:
        self._repair = repair
        self._changed.emit()

    def _forget(self) -> None:
        self._job.cancel()
        self._applied = []
        self._take(None)

    def _apply(self) -> None:
        if (repair := self._repair) and self._write(repair.patch, repair.patch.apply, "Changed"):
            self._applied.append(repair)
            self._take(None)

    def _undo(self) -> None:
        patch = self._applied[-1].patch
        if self._write(patch, patch.undo, "Restored"):
            self._take(self._applied.pop())

    def _write(self, patch: Patch, write: Callable[[], None], verb: str) -> bool:
        """The window sees the files change, and builds them again."""
        try:
            write()
        except InputError as error:
            self.workspace.jobs.failed.emit(error)
            return False
        self.workspace.status_requested.emit(
            f"{verb} {listed([PurePath(file).name for file in patch.after])}"
        )
        return True

    def _refresh(self) -> None:
        is_busy, shown = self._job.busy, self._repair or next(reversed(self._applied), None)
        if not self.workspace.paths:
            self.show_hint("A fix needs source files", "Open them, or the project's compile_commands.json.")
        elif not shown and not is_busy:
            self.show_hint("Try a fix", _PURPOSE)
            self.hint.button.offer(_FIND, self._start)
        else:
            self.show_body()
        self.start.setText("Stop" if is_busy else _FIND)
        self.apply.setEnabled(bool(self._repair and self._repair.patch))
        self.undo.setEnabled(bool(self._applied) and not is_busy)
        self.diff.show_patch(shown.patch if shown and not is_busy else None)
        lines = (
            ["Trying edits on a copy…"]
            if is_busy or not shown
            else _account(shown, shown is not self._repair)
        )
        self.account.setText(unquoted("\n".join(lines)))


def _account(repair: Repair, is_applied: bool) -> list[str]:
    lines = ["Applied. Check (F7) runs the program as it is now." if is_applied else repair.summary]
    if left := [each for each in repair.findings if not each.fixes and each.locations]:
        places = first_few([str(each.locations[0]) for each in left], _MOST_TOLD, str)
        lines.append(f"No fix for {places}. {left[0].cause.text if left[0].cause and not left[1:] else ''}")
    rejected = [] if repair.patch else repair.rejected[:_MOST_TOLD]
    return lines + [f"Rejected: {each.description}: {each.reason}." for each in rejected]
