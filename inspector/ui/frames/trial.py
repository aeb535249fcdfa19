"""Tries `noinline` on the callees that inflate frames, and shows before and after."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QPushButton, QWidget

from inspector.analysis.frames.report import Change, FunctionStack, StackReport
from inspector.ir.names import short_name
from inspector.model.build import Build
from inspector.model.finding import FindingKind, Severity
from inspector.ui import theme
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.view import pane, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.jobs.stack
else:
    from inspector.late import package as inspector

_ROWS_SHOWN = 4


def _columns(title: str, size: Callable[[FunctionStack], int]) -> list[Column[Change]]:
    def colour(change: Change) -> QColor | None:
        shrank = change.before and change.after and size(change.after) < size(change.before)
        return theme.colours().good if shrank else None

    return [
        Column(f"{title} before", lambda change: change.before and size(change.before), numeric=True),
        Column("after", lambda change: change.after and size(change.after), numeric=True, colour=colour),
    ]


class NoinlineTrial(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._callees: list[str] = []
        self._job = JobSlot(workspace.jobs, "Trying noinline")
        self.banner = Banner(Severity.WARNING)
        columns: list[Column[Change]] = [
            Column("Function", lambda change: short_name(change.name), stretch=True),
            *_columns("Frame", lambda function: function.frame_bytes),
            *_columns("Stack", lambda function: function.at_least),
        ]
        self.changes = DataTable("Before and after noinline", columns)
        self.keep = QPushButton("Build This Way")
        self.keep.setToolTip("Keeps them out of line in this window's builds. Your files stay as they are.")
        self.keep.clicked.connect(self._keep)
        self._result = pane("With noinline, in runs that do not take the cold path", self.changes, self.keep)
        stacked(self.banner, self._result, into=self)
        self.clear()

    def clear(self) -> None:
        self._job.cancel()
        self._result.hide()
        self.banner.set_text("")

    def offer(self, report: StackReport, build: Build) -> None:
        findings = (finding for finding in report.findings if finding.kind is FindingKind.FRAME_INFLATION)
        messages = [finding.message for finding in findings if finding.severity is not Severity.NOTE]
        self._callees = report.inflating_callees
        more = f" ({len(messages) - 1:,} more among the findings)" if len(messages) > 1 else ""
        self.banner.set_text(f"{messages[0]}.{more}" if messages else "")
        can_rebuild = bool(self._workspace.paths) and any(unit.stages for unit in build.units)
        self.banner.button.offer("Try noinline" if can_rebuild else "", self._try)

    def _try(self) -> None:
        if not self._workspace.confirm_options():
            return
        arguments = self._workspace.paths, self._workspace.build_options, self._callees
        self._job.in_process(inspector.jobs.stack.try_noinline, *arguments, done=self._show)

    def _show(self, changes: list[Change]) -> None:
        if not changes:
            self._workspace.status_requested.emit(
                "noinline changes no frame: the files come with the callee inlined"
            )
            return
        self.changes.set_rows(changes)
        row_height = self.changes.view.verticalHeader().defaultSectionSize()
        self.changes.setFixedHeight(row_height * (min(len(changes), _ROWS_SHOWN) + 1) + theme.MARGIN)
        self._result.show()

    def _keep(self) -> None:
        self._workspace.set_option("noinline", (*self._workspace.build_options.noinline, *self._callees))
