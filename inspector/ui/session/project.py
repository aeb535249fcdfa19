"""A project's folder: its own build, and the command whose programs are run and checked."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.model.progress import Progress, no_progress
from inspector.ui.code.source_files import read_for_preview
from inspector.ui.session.files import FileWatcher
from inspector.ui.session.runner import Runner
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Workspace
from inspector.wording import counted

if TYPE_CHECKING:
    import inspector.jobs.build_project
    import inspector.projects.build_errors
    import inspector.projects.suggestions
    from inspector.jobs.build_project import ProjectBuild
else:
    from inspector.late import package as inspector

_NOTHING_COMPILED = "Nothing was compiled. What a plain build has made must be cleaned first."
_LONGEST_LOG = 16 << 20


class Project(QObject):
    changed = Signal()
    log_changed = Signal()
    reported = Signal(object)  # an InputError, or None once there is none
    run_ready = Signal(object)  # an execution
    outdated = Signal()  # a source has changed since it was built
    _printed = Signal(object, bytes)  # from the job's thread: the log that it belongs to, and the text

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        super().__init__(workspace)
        self.build_line = ""
        self.choice = ""  # one of `commands`, or a line for the shell
        self.commands: dict[str, str] = {}
        self.log = bytearray()
        self._workspace, self._runner = workspace, runner
        self._needs_build = False
        self._building = JobSlot(workspace.jobs, "Building")
        self._listing = JobSlot(workspace.jobs)
        self._watcher = FileWatcher(self)
        self._watcher.changed.connect(self._note_edit)
        self._building.busy_changed.connect(self.changed)
        self._printed.connect(self._add_to_log)
        runner.finished.connect(self._show_what_ran)
        workspace.cleared.connect(self._start_over)

    @property
    def is_building(self) -> bool:
        return self._building.busy

    def set_lines(self, build_line: str, choice: str) -> None:
        if (build_line, choice) != (self.build_line, self.choice):
            self.build_line, self.choice = build_line, choice
            self._workspace.set_command(self.commands.get(choice, choice))
            self.changed.emit()

    def build(self, then: Callable[[], object] = lambda: None) -> None:
        if not self.build_line.strip():
            self.reported.emit(InputError("Type the project's build command first, such as make."))
            return
        self._runner.abandon()
        self.reported.emit(None)
        self.log = log = bytearray(f"$ {self.build_line}\n".encode())
        self.log_changed.emit()
        line, folder, settings = (
            self.build_line,
            self._workspace.project,
            self._workspace.run_options.environment,
        )

        def job(progress: Progress = no_progress) -> "ProjectBuild":
            return inspector.jobs.build_project.build_project(
                line, folder, settings, progress, lambda _, data: self._printed.emit(log, data)
            )

        self._building.in_thread(job, done=partial(self._end_build, then), failed=self.reported.emit)

    def run(self, check: bool, profiled: bool = False) -> None:
        """After a build, if a source is known to have changed."""
        if self.is_building or (self._needs_build and self.build_line.strip()):
            self.build(partial(self._start, check, profiled))
        else:
            self._start(check, profiled)

    def stop(self) -> None:
        self._building.cancel()

    def _start(self, check: bool, profiled: bool) -> None:
        from inspector.jobs.command import CommandRun
        from inspector.jobs.paths import as_command

        workspace = self._workspace
        if workspace.command.strip():
            command = as_command(workspace.command)
            self.run_ready.emit(
                CommandRun(
                    command,
                    BuildOptions(race_probes=check, announces_loops=profiled),
                    replace(workspace.command_options, profiled=profiled),
                )
            )
        else:
            self.reported.emit(InputError("Build the project, and then pick a test or type a command."))

    def _start_over(self) -> None:
        self._building.cancel()
        self._listing.cancel()
        self._watcher.watch(())
        self.build_line, self.choice, self.commands, self.log, self._needs_build = (
            "",
            "",
            {},
            bytearray(),
            False,
        )
        self.log_changed.emit()
        self._list_commands()
        self.changed.emit()

    def _list_commands(self, then: Callable[[], object] = lambda: None) -> None:
        def take(commands: dict[str, str]) -> None:
            self.commands, self.choice = commands, self.choice or next(iter(commands), "")
            self._workspace.set_command(commands.get(self.choice, self.choice))
            self.changed.emit()
            then()

        if folder := self._workspace.project:
            self._listing.in_thread(inspector.projects.suggestions.commands, Path(folder), done=take)

    def _add_to_log(self, log: bytearray, data: bytes) -> None:
        if len(log) < _LONGEST_LOG:
            log += data
            self.log_changed.emit()

    def _end_build(self, then: Callable[[], object], result: "ProjectBuild") -> None:
        workspace = self._workspace
        self._needs_build = bool(result.exit_code)
        if result.exit_code:
            text = self.log.decode(errors="replace")
            errors = inspector.projects.build_errors.build_errors(text, Path(workspace.project))
            sources = read_for_preview([each.locations[0].file for each in errors])
            workspace.set_trace(None)
            workspace.set_build(Build(options=BuildOptions(), units=[], sources=sources, findings=errors))
            self._watcher.also_watch(sources)
            workspace.select_finding(errors[0] if errors else None)
            self.reported.emit(InputError(f"The build failed with status {result.exit_code}."))
            return
        if workspace.build:
            self._show(replace(workspace.build, findings=[]))
        made = f"Compiled {counted(result.compiled, 'file')}." if result.compiled or result.linked else ""
        workspace.status_requested.emit(made or ("It is up to date." if self.commands else _NOTHING_COMPILED))
        self._list_commands(then)

    def _show_what_ran(self) -> None:
        trace = self._workspace.trace
        if self._workspace.project and trace and trace.build and trace.build.units:
            self._show(trace.build)

    def _note_edit(self) -> None:
        self._needs_build = True
        if self._workspace.build:
            self._show(self._workspace.build)
        self.outdated.emit()

    def _show(self, build: Build) -> None:
        """With the files as they are now, since an edit of an older text would undo the later changes."""
        self._watcher.watch(build.sources)
        self._workspace.set_build(replace(build, sources=build.sources | read_for_preview([*build.sources])))
