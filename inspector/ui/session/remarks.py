"""Asks LLVM for its remarks. That optimises every unit again, so it waits until they are wanted."""

from PySide6.QtCore import QObject

from inspector.model.errors import InputError
from inspector.model.remark import Remark
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace


class RemarkFinder(QObject):
    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._job = JobSlot(workspace.jobs, "Asking LLVM for its remarks")
        self._is_wanted = False
        self._found: dict[str, list[Remark]] | None = None
        workspace.build_changed.connect(self._forget)

    def want(self, is_wanted: bool) -> None:
        if is_wanted != self._is_wanted:
            self._is_wanted = is_wanted
            self._refresh()

    def _forget(self) -> None:
        self._found = None
        self._refresh()

    def _refresh(self) -> None:
        build = self._workspace.build
        self._job.cancel()
        self._workspace.set_llvm_remarks(self._found if self._is_wanted else None)
        if not (self._is_wanted and self._found is None and build):
            return
        if not self._workspace.can_run:  # a saved run is not compiled unasked
            self._take({})
        else:
            from inspector.jobs.passes import remarks_of_llvm

            self._job.in_process(remarks_of_llvm, build, done=self._take, failed=self._fail)

    def _take(self, found: dict[str, list[Remark]]) -> None:
        self._found = found
        self._refresh()

    def _fail(self, error: InputError) -> None:
        self._workspace.status_requested.emit(f"LLVM gave no remarks: {error.message}")
        self._take({})
