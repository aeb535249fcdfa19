"""What is open in a workspace, and the jobs that change it."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.progress import Progress, no_progress
from inspector.trace.records import Ending
from inspector.trace.trace import Trace
from inspector.ui.session.files import FileWatcher
from inspector.ui.session.findings import FindingsKeeper
from inspector.ui.session.names import baseline_of, name_of_files, name_of_result
from inspector.ui.session.project import Project
from inspector.ui.session.runner import Execution, Runner
from inspector.ui.tasks import JobSlot
from inspector.ui.workspace import Options, Workspace

if TYPE_CHECKING:
    import inspector.building.program
    import inspector.jobs.build
    import inspector.trace.irtrace
    from inspector.jobs.run import Run
else:
    from inspector.late import package as inspector

DEFAULTS = (BuildOptions(), RunOptions())
LONGEST_CHEAP_RUN = 10**10  # ticks of all threads: some seconds of a processor
MOST_CHEAP_EVENTS = 1_000_000


class Session(QObject):
    changed = Signal()  # anything that the title, the commands or the banners depend on
    opened = Signal()  # other files have taken the place of what was open
    run_started = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.runner = Runner(workspace)
        self.findings = FindingsKeeper(workspace)
        self.project = Project(workspace, self.runner)
        self.files: tuple[str, ...] = ()  # a program's, or a trace and its symbols
        self.title = ""
        self.problem: InputError | None = None
        self.unsaved = False  # the trace is a run that no file holds
        self.run_is_stale = False  # the build has changed since the run
        self._built_with: BuildOptions | None = None
        self._run: Run | None = None
        self._waiting_run: Callable[[Build], None] | None = None  # for the build that is under way
        self._opening = JobSlot(workspace.jobs, "Opening")
        self._building = JobSlot(workspace.jobs, "Building")
        self._preparing = JobSlot(workspace.jobs, "Building")
        self._saving = JobSlot(workspace.jobs, "Saving", must_finish=True)
        self._watcher = FileWatcher(self)
        self._watcher.changed.connect(self.reload)
        self._building.busy_changed.connect(self._drop_waiting_run)
        self._preparing.busy_changed.connect(self.changed)
        self.runner.changed.connect(self.changed)
        self.runner.failed.connect(self._fail_run)
        self.project.changed.connect(self.changed)
        self.project.reported.connect(self.report)
        self._is_profiled = False
        self.project.run_ready.connect(self._start)
        self.project.outdated.connect(self._note_outdated)
        workspace.options_changed.connect(self._note_options)
        workspace.run_requested.connect(self.run)
        workspace.profile_requested.connect(lambda: self.run(profiled=True))
        workspace.acceptance_requested.connect(self._set_accepted)

    @property
    def running(self) -> bool:
        return self._starting or self.project.is_building or self.runner.execution is not None

    @property
    def is_worth_saving(self) -> bool:
        """A short run that came to its own end is not, while the same source can give it again."""
        trace, build = self.workspace.trace, self.workspace.build
        if not (self.unsaved and trace):
            return False
        ended = trace.outcome and trace.outcome.ending is not Ending.STOPPED
        work = trace.end_time * len(trace.threads)
        short = work <= LONGEST_CHEAP_RUN and len(trace.events) <= MOST_CHEAP_EVENTS
        return not (ended and short and build and trace.build and trace.build.sources == build.sources)

    @property
    def can_step(self) -> bool:
        return bool(self.workspace.paths) and not self._starting

    @property
    def _starting(self) -> bool:
        return self._preparing.busy or self._waiting_run is not None

    def open(self, paths: Sequence[str], options: Options = DEFAULTS) -> None:
        """What is open stays so until the files have been read as a trace, or taken for a program."""
        files = tuple(str(Path(path).absolute()) for path in paths)

        def take(trace: Trace | None) -> None:
            if trace is None:
                self.open_program(files, options)
            else:
                self._replace(files, name_of_files(files[:1]))
                self._show_trace(trace)
                self._announce()

        self._opening.in_thread(read_trace, files, done=take, failed=self.report)

    def open_program(self, paths: tuple[str, ...], options: Options) -> None:
        self._replace(paths, name_of_files(paths), options)
        self._announce()

    def open_project(self, folder: str) -> None:
        """Nothing is run until the user asks."""
        self._replace((folder,), Path(folder).name or folder, project=folder)
        self._announce()

    def record(self, recording: Execution, title: str) -> None:
        self._replace((), title)
        self._announce()
        self.runner.start(recording)
        self.run_started.emit()

    def close(self) -> None:
        self._replace((), "")
        self._announce()

    def reload(self) -> None:
        if self.workspace.paths:
            self._rebuild()
        elif self.workspace.project:
            self.project.build()
        elif self.files:
            self._opening.in_thread(read_trace, self.files, done=self._show_again, failed=self.report)

    def run(self, check: bool = False, paused: bool = False, profiled: bool = False) -> None:
        """Needs a fresh build, as a file that nobody watches may have changed. One under way will do."""
        self._is_profiled = profiled
        if self.workspace.project:
            self.project.run(check, profiled)
        if not self.workspace.paths:
            return
        self.runner.abandon()
        if self._building.busy:
            self._preparing.cancel()
            self._waiting_run = lambda build: self._prepare(check, paused, build)
            self.changed.emit()
        else:
            self._prepare(check, paused)

    def _prepare(self, check: bool, paused: bool, fresh: Build | None = None) -> None:
        workspace = self.workspace
        asked = workspace.build_options
        options = replace(asked, race_probes=check, announces_loops=self._is_profiled)

        def generate_code(build: Build) -> None:
            if options == workspace.build_options:
                self._take_build(build)
            self._preparing.in_process(
                inspector.building.program.with_assembly, build, done=start, failed=self.report
            )

        def start(build: Build) -> None:
            from inspector.jobs.run import Run

            self._run = Run(build, replace(workspace.run_options, profiled=self._is_profiled))
            if paused:
                self._run.pause()
            self._start(self._run, asked != workspace.build_options)

        if fresh and options == self._built_with:
            generate_code(fresh)
        else:
            self._build(self._preparing, options, generate_code)

    def _start(self, execution: Execution, is_stale: bool = False) -> None:
        if trace := self.workspace.trace:
            self._remember(trace.build, trace)
        self.problem, self.unsaved, self.run_is_stale = None, True, is_stale
        self.runner.start(execution)
        self.run_started.emit()

    def _note_outdated(self) -> None:
        self.run_is_stale = self.workspace.trace is not None
        self.changed.emit()

    def step(self) -> None:
        if self.runner.execution is None:
            self.run(paused=True)
        elif self._run:
            self.workspace.set_time(self.workspace.end_time)
            self._run.step()

    def stop(self) -> None:
        self._drop_waiting_run()
        self._preparing.cancel()
        self.project.stop()
        self.runner.stop()

    def keep_as_baseline(self) -> None:
        workspace = self.workspace
        name = name_of_result(self.title, workspace.build, workspace.trace)
        workspace.keep_as_baseline(name)
        workspace.status_requested.emit(
            f"Compare and Stack size now set this beside what you build or open next: {name}"
        )

    def save(self, path: Path) -> None:
        trace = self.workspace.trace
        assert trace
        complete = not self.workspace.live

        def saved(_: None) -> None:
            if trace is self.workspace.trace and complete:
                self.unsaved = False
            self.workspace.status_requested.emit(f"Saved {path}")
            self.changed.emit()

        self._saving.wait()  # a newer job would cancel an earlier save
        self._saving.in_thread(
            inspector.trace.irtrace.save, trace.snapshot(), path, done=saved, failed=self.report
        )

    def finish_saving(self) -> None:
        self._saving.wait()

    def report(self, problem: InputError | None) -> None:
        self.problem = problem
        self.changed.emit()

    def _replace(
        self, files: tuple[str, ...], title: str, program_options: Options | None = None, project: str = ""
    ) -> None:
        """A program, which alone has options, is built as they arrive in the workspace."""
        for job in (self._opening, self._building, self._preparing):
            job.cancel()
        self.runner.abandon()
        self.files, self.title = files, title
        self.problem = self._built_with = self._run = self._waiting_run = None
        self.unsaved = self.run_is_stale = False
        self._watcher.watch(() if project else files)
        self.workspace.clear(files if program_options else (), program_options or DEFAULTS, project)

    def _set_accepted(self, finding: Finding, is_accepted: bool) -> None:
        first = Path(self.files[0] if self.files else ".").absolute()
        self.findings.set_accepted(finding, is_accepted, first if first.is_dir() else first.parent)

    def _announce(self) -> None:
        self.opened.emit()  # first, so that the right tab is in front when the views appear
        self.changed.emit()

    def _show_trace(self, trace: Trace | None) -> None:
        # The trace's build options stay out of the workspace's: they name a compiler and flags.
        if trace:
            self.workspace.set_build(trace.build)
            self.workspace.set_trace(trace)

    def _show_again(self, trace: Trace | None) -> None:
        self._show_trace(trace)
        self.report(None if trace else InputError(f"{self.title} is no longer a trace"))

    def _note_options(self) -> None:
        if self.workspace.paths and self.workspace.build_options != self._built_with:
            self._rebuild()

    def _rebuild(self) -> None:
        self._built_with = self.workspace.build_options
        self.report(None)
        self._build(self._building, self._built_with, self._end_build)

    def _build(self, job: JobSlot, options: BuildOptions, done: Callable[[Build], None]) -> None:
        paths = self.workspace.paths
        job.in_process(inspector.jobs.build.build, paths, options, done=done, failed=self._fail_build)

    def _end_build(self, build: Build) -> None:
        self._take_build(build)
        waiting, self._waiting_run = self._waiting_run, None
        if waiting:
            waiting(build)

    def _drop_waiting_run(self) -> None:
        if self._waiting_run:
            self._waiting_run = None
            self.changed.emit()

    def _take_build(self, build: Build) -> None:
        workspace = self.workspace
        if build != workspace.build:
            if workspace.build and (workspace.trace is None or self.run_is_stale):
                self._remember(workspace.build, None)
            self.run_is_stale = self.run_is_stale or bool(workspace.trace and workspace.build)
            self._watcher.also_watch(build.sources)
            workspace.set_build(build)
        self.report(None)

    def _fail_build(self, error: InputError) -> None:
        """With no build, the files themselves are shown, where they can be mended."""
        workspace, place = self.workspace, error.location
        if workspace.trace is None:
            self._remember(workspace.build, None)
        self.run_is_stale = workspace.trace is not None
        workspace.set_build(None)
        if place and place.line:
            self._watcher.also_watch([place.file])
            workspace.show_source(place)
        self.report(error)

    def _fail_run(self, error: InputError) -> None:
        self.unsaved = self.unsaved and self.workspace.trace is not None
        if error.location and error.location.line:
            self.workspace.show_source(error.location)
        self.report(error)

    def _remember(self, build: Build | None, trace: Trace | None) -> None:
        if build:
            self.workspace.remember(baseline_of(self.title, build, trace))


def read_trace(files: Sequence[str], progress: Progress = no_progress) -> Trace | None:
    """The trace among `files`, with the others for its symbols. None if they are a program's."""
    from inspector.jobs.open import is_trace, open_trace
    from inspector.toolchain.inputs import read_inputs

    for path in files:
        Path(path).stat()
    traces = [path for path in files if is_trace(path)]
    if len(traces) > 1:
        raise InputError("Open one trace at a time. The Compare tab opens a second one beside it.")
    if not traces:
        try:
            read_inputs(files, BuildOptions())
        except InputError as error:
            raise InputError(f"neither a trace nor a program: {error.message}", error.location) from None
        return None
    return open_trace(traces[0], progress, [path for path in files if path != traces[0]])
