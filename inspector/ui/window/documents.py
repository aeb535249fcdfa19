"""The File menu's work: each asks the user what it must, then has the session do it."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.verdict import Assessment, Gap
from inspector.trace.files import atomic_write
from inspector.trace.trace import Trace
from inspector.ui.session.examples import Example, is_example_file
from inspector.ui.session.files import write_source
from inspector.ui.session.names import was_checked
from inspector.ui.session.session import Session
from inspector.ui.settings import Recent, Settings
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets import dialogs
from inspector.ui.widgets.dialogs import Answer
from inspector.ui.window.pictures import save_picture
from inspector.ui.window.workbench import Workbench

# A menu entry and a suffix for each format that `jobs.export` writes.
TRACE_FORMATS = {
    "chrome": ("&Chrome JSON, for Perfetto", ".json"),
    "ompt": ("&OMPT Log", ".log"),
    "parquet": ("Par&quet", ".parquet"),
    "gmon": ("&gmon.out, for gprof", ".gmon"),
    "fdata": ("&BOLT Profile", ".fdata"),
}


class Documents(QObject):
    recent_changed = Signal()
    noted = Signal(str)  # what an export has to say, such as what its format left out

    def __init__(self, window: QWidget, session: Session, bench: Workbench, settings: Settings) -> None:
        super().__init__(window)
        self._bench, self.examples = bench, bench.examples
        self._window, self._session, self._settings = window, session, settings
        self._workspace = session.workspace
        self._record_dialog: dialogs.RecordDialog | None = None
        session.opened.connect(self._note_recent)
        session.opened.connect(self.recent_changed)
        self._workspace.options_changed.connect(self._note_recent)
        self._workspace.source_edited.connect(self._save_source)

    @property
    def recent(self) -> list[Recent]:
        """Without files that are gone, which keep their options in case they come back."""
        return [entry for entry in self._settings.recent if all(map(os.path.exists, entry.files))]

    def may_discard(self) -> bool:
        """Offers to save edits and a run that are about to be lost."""
        session = self._session
        if not self._may_leave_edits():
            return False
        if not session.is_worth_saving or self.examples.current:
            return True
        answer = dialogs.ask_to_save(self._window, f"Save the run of {session.title} before it is lost?")
        if answer == Answer.Save:
            session.runner.finish()
            self._save_run()
            session.finish_saving()
            return not session.unsaved
        return answer == Answer.Discard

    def run(self, check: bool = False) -> None:
        """As in a debugger, it resumes a paused run, unless something has been changed since."""
        session, trace = self._session, self._workspace.trace
        if not self._may_leave_edits():
            return
        same = trace and trace.run_options == self._workspace.run_options and was_checked(trace) == check
        if session.runner.paused and same and not session.run_is_stale:
            session.runner.toggle_pause()
        else:
            session.run(check)

    def choose_and_open(self) -> None:
        if paths := dialogs.ask_files(self._window, "Open", str(self._folder())):
            self.open(paths)

    def choose_project(self) -> None:
        folder = dialogs.ask_folder(self._window, "Open Project", str(self._folder()))
        if folder and self.may_discard():
            self._session.open_project(folder)

    def open(self, paths: Sequence[str]) -> None:
        """Files get back the options that they last had. Options chosen with nothing open are kept."""
        if not self.may_discard():
            return
        files = tuple(str(Path(path).absolute()) for path in paths)
        if len(files) == 1 and Path(files[0]).is_dir():
            from inspector.projects.suggestions import is_project

            if self._settings.project(files[0]) or is_project(Path(files[0])):
                self._session.open_project(os.path.normpath(files[0]))
                return
        known = next((entry for entry in self._settings.recent if entry.files == files), Recent(files))
        chosen = Recent(files, *self._workspace.options)
        entry = known if self._session.title or chosen == Recent(files) else chosen
        self._session.open(files, (entry.build, entry.run))

    def open_example(self, example: Example) -> None:
        if self.may_discard():
            self.examples.play(example)

    def add_files(self) -> None:
        """More source files for a program; a binary or `.su` files for a trace."""
        session, workspace = self._session, self._workspace
        title = "Add Files" if workspace.paths else "Add the Traced Binary or Its .su Files"
        if (paths := dialogs.ask_files(self._window, title, str(self._folder()))) and self.may_discard():
            files = list(dict.fromkeys([*session.files, *paths]))
            session.open(files, workspace.options)

    def close(self) -> None:
        if self.may_discard():
            self._session.close()

    def record(self) -> None:
        from inspector.jobs.record import Recording

        dialog = self._record_dialog = self._record_dialog or dialogs.RecordDialog(self._window)
        if dialog.exec() and self.may_discard():
            recording = Recording(dialog.words, dialog.output_path, dialog.folder_path)
            self._session.record(recording, dialog.output_path.name)
            self._settings.note_recent(Recent((str(dialog.output_path),)))

    def save(self) -> None:
        """Edits if there are any, and otherwise the run."""
        if self._bench.source.edited_file:
            self._bench.source.save()
        elif self._workspace.trace:
            self._save_run()
        else:
            self._workspace.status_requested.emit("There is no run to save yet.")

    def _save_run(self) -> None:
        if path := self._ask_destination("Save Run", ".irtrace"):
            self._session.save(path)
            self._settings.note_recent(Recent((str(path),)))

    def export_trace(self, format_name: str) -> None:
        from inspector.jobs.export import ExportFormat, export

        trace = self._workspace.trace
        if trace and (path := self._ask_destination("Export", TRACE_FORMATS[format_name][1])):
            self._write(path, export, trace.snapshot(), ExportFormat(format_name), path)

    def export_findings(self) -> None:
        workspace = self._workspace
        if path := self._ask_destination("Export Findings", ".sarif"):
            trace = workspace.trace and workspace.trace.snapshot()
            self._write(path, _write_findings, trace, workspace.findings, path)

    def export_output(self) -> None:
        trace = self._workspace.trace
        if trace and (path := self._ask_destination("Export Program Output", ".txt")):
            self._write(path, _write_output, trace.snapshot(), path)

    def export_picture(self, suffix: str) -> None:
        if path := self._ask_destination("Export View", suffix):
            try:
                save_picture(self._bench.view(), path, vector=suffix == ".svg")
            except InputError as error:
                self._session.report(error)
            else:
                self._workspace.status_requested.emit(f"Saved {path}")

    def forget_recent(self) -> None:
        self._settings.set_recent([])
        self.recent_changed.emit()

    def _may_leave_edits(self) -> bool:
        source = self._bench.source
        if not source.edited_file:
            return True
        answer = dialogs.ask_to_save(self._window, f"Save your edits to {Path(source.edited_file).name}?")
        if answer != Answer.Cancel:
            (source.save if answer == Answer.Save else source.end_editing)()
        return not source.edited_file

    def _write(self, path: Path, writer: Callable[..., list[str] | None], *arguments: object) -> None:
        """In a slot of its own, so that a second export does not cancel the first."""

        def done(notes: list[str] | None) -> None:
            self._workspace.status_requested.emit(f"Saved {path}")
            self.noted.emit("\n".join([f"Saved {path}", *notes]) if notes else "")

        job = JobSlot(self._workspace.jobs, f"Writing {path.name}", must_finish=True)
        job.in_thread(writer, *arguments, done=done)

    def _save_source(self, name: str, text: str) -> None:
        """An example is edited as a copy. A saved run's file names are never written to."""
        workspace, path = self._workspace, Path(name)
        try:
            if not workspace.can_run:
                raise InputError("This source is part of a saved run. Open the file itself to edit it.")
            if not is_example_file(path):
                write_source(path, text, path)
                workspace.source_saved.emit()
                self._session.reload()
            elif copy := dialogs.ask_destination(self._window, "Save a Copy", Path.cwd() / path.name):
                write_source(path, text, copy)
                workspace.source_saved.emit()
                self._session.open_program((str(copy),), workspace.options)
        except (InputError, OSError) as error:
            self._session.report(error if isinstance(error, InputError) else InputError(str(error)))

    def _folder(self) -> Path:
        recent = self.recent
        return Path(recent[0].files[0]).parent if recent and not self.examples.current else Path.cwd()

    def _ask_destination(self, title: str, suffix: str) -> Path | None:
        files = self._session.files
        suggestion = self._folder() / f"{Path(files[0] if files else self._session.title).stem}{suffix}"
        if str(suggestion) in files:
            suggestion = suggestion.with_stem(f"{suggestion.stem}-copy")
        return dialogs.ask_destination(self._window, title, suggestion)

    def _note_recent(self) -> None:
        files, workspace = self._session.files, self._workspace
        if files and not is_example_file(Path(files[0])):
            self._settings.note_recent(
                Recent(files, *workspace.options) if workspace.paths else Recent(files)
            )


def _write_findings(trace: Trace | None, findings: list[Finding], path: Path) -> None:
    """A run's are those that the command line gives, with the same verdict."""
    from inspector.analysis.findings import assess
    from inspector.exports.sarif import write_sarif

    result = assess(trace) if trace else Assessment(findings, [Gap("Nothing was run.", incomplete=True)])
    write_sarif(result, trace.sources if trace else {}, path)


def _write_output(trace: Trace, path: Path) -> None:
    with atomic_write(path) as file:
        file.writelines(part.data for part in trace.output)
