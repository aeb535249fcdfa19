"""The one state that all views of a window share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.options import BuildOptions, RunOptions
from inspector.model.remark import Remark
from inspector.model.values import Moment
from inspector.model.verdict import Assessment
from inspector.trace.trace import Trace
from inspector.ui.tasks import Jobs

Range = tuple[int, int]
Options = tuple[BuildOptions, RunOptions]

MOST_EARLIER = 6
MOST_EARLIER_EVENTS = 20_000_000  # the latest is kept whatever its size


@dataclass(frozen=True, eq=False)
class Baseline:
    """An earlier build or run, kept to compare the present one with."""

    name: str
    build: Build | None
    trace: Trace | None
    paths: tuple[str, ...] = ()  # see `binaries_of`


def binaries_of(build: Build | None) -> tuple[str, ...]:
    """The files that views must read again, as a build of binaries alone does not hold their code."""
    return build.paths if build and all(unit.language is Language.BINARY for unit in build.units) else ()


def _moments(finding: Finding) -> list[int]:
    times = [finding.time, *(evidence.time for evidence in finding.evidence)]
    return [time for time in times if time is not None]


def _falls_in(finding: Finding, span: Range | None) -> bool:
    """One that has no time is in every range."""
    return not (span and (times := _moments(finding))) or any(span[0] <= time <= span[1] for time in times)


class Workspace(QObject):
    """Read the attributes; change them only through the methods, on the UI thread."""

    cleared = Signal()
    build_changed = Signal()
    trace_changed = Signal()  # another trace, or none
    trace_grew = Signal()  # about ten times a second while `live`, and once more as that ends
    baseline_changed = Signal()
    earlier_changed = Signal()
    options_changed = Signal()
    findings_changed = Signal()
    assessment_changed = Signal()
    frame_findings_changed = Signal()
    llvm_remarks_changed = Signal()
    source_saved = Signal()  # the answer to `source_edited`, unless that failed or was cancelled

    time_changed = Signal()
    visible_range_changed = Signal()
    selected_range_changed = Signal()
    marks_changed = Signal()
    critical_path_changed = Signal()
    thread_changed = Signal()
    function_changed = Signal()
    location_changed = Signal()
    finding_changed = Signal()
    stop_changed = Signal()
    line_clicked = Signal(object)  # the user has chosen this Location in the source
    source_wanted = Signal()  # the user asks to see `location`, though it may be the same as before

    # A field that holds unconfirmed text sets its option now, or adds to this list why it cannot.
    confirming_options = Signal(object)

    # What a view may ask of the window, by emitting:
    view_requested = Signal(object)  # a Page
    run_requested = Signal(bool)  # with the present options; True for Check
    profile_requested = Signal()
    fix_requested = Signal()  # of the Fix page, once it is in front
    acceptance_requested = Signal(object, bool)  # of a finding; False takes it back
    status_requested = Signal(str)  # a passing line in the status bar
    source_edited = Signal(str, str)  # a path and its new text, to save and rebuild

    def __init__(self, parent: QObject | None = None, jobs: Jobs | None = None) -> None:
        super().__init__(parent)
        self.jobs = jobs or Jobs(self)
        self.paths: tuple[str, ...] = ()  # the program's files; empty when a trace was opened
        self.project = ""  # the folder, if a project is open and not files
        self.command = ""  # the project's, as a line for the shell
        self.build_options = BuildOptions()  # for the next build; `build.options` made the present one
        self.run_options = RunOptions()
        self.build: Build | None = None
        self.labels: dict[str, str] = {}  # of its functions, by symbol, once they have been listed
        self.trace: Trace | None = None
        self.live = False  # another thread is extending `trace`
        self.paused = False
        self.baseline: Baseline | None = None
        self.earlier: list[Baseline] = []  # this program's replaced builds and runs, the latest first
        self.findings: list[Finding] = []
        self.assessment: Assessment | None = None  # of the trace, once it is whole and analysed
        self.frame_findings: list[Finding] = []  # of the static analysis, once that has been asked for
        # By unit, while a page that is about them is in front.
        self.llvm_remarks: dict[str, list[Remark]] | None = None

        self.time = 0
        self.selected_range: Range | None = None
        self.marks: tuple[Range, ...] = ()
        self.critical_path: Sequence[tuple[int, int, int]] = ()  # each step's thread, start and end
        self.thread_id: int | None = None
        self.function: str | None = None  # a symbol's name, not demangled
        self.location: Location | None = None
        self.finding: Finding | None = None  # views mark its evidence
        self.evidence = 0  # the piece of it whose variables are wanted
        self.stop: tuple[Moment, Location] | None = None  # the frame whose variables are shown
        self.zoom: Range | None = None  # None while the whole trace is in sight
        self._least_extent = 0
        self._following = True

    @property
    def options(self) -> Options:
        return self.build_options, self.run_options

    @property
    def can_run(self) -> bool:
        return bool(self.paths or self.project)

    @property
    def command_options(self) -> RunOptions:
        folder = str(Path(self.project, self.run_options.folder or ""))
        return replace(self.run_options, folder=folder, arguments=())

    @property
    def end_time(self) -> int:
        return self.trace.end_time if self.trace else 0

    @property
    def visible_range(self) -> Range:
        """Never empty. Until the user zooms it is the whole trace, and grows with it."""
        return self.zoom or (0, max(self._extent, 1))

    @property
    def _extent(self) -> int:
        return max(self.end_time, self._least_extent)

    @property
    def findings_in_range(self) -> list[Finding]:
        return [each for each in self.findings if _falls_in(each, self.selected_range)]

    def clear(self, paths: tuple[str, ...], options: Options, project: str = "") -> None:
        """Makes room for other files. Only the baseline is kept."""
        self.paths, self.project, self.command, self.earlier = paths, project, "", []
        self.build_options, self.run_options = options
        self.select_location(None)
        self.select_function(None)
        self.set_trace(None)
        self.set_build(None)
        self.earlier_changed.emit()
        self.options_changed.emit()
        self.cleared.emit()

    def remember(self, result: Baseline) -> None:
        kept, events = [result], 0
        for older in self.earlier[: MOST_EARLIER - 1]:
            events += len(older.trace.events) if older.trace else 0
            if events <= MOST_EARLIER_EVENTS:
                kept.append(older)
        self.earlier = kept
        self.earlier_changed.emit()

    def set_command(self, line: str) -> None:
        self.command = line

    def set_build(self, build: Build | None) -> None:
        self.build, self.frame_findings = build, []
        self.build_changed.emit()

    def set_llvm_remarks(self, remarks: dict[str, list[Remark]] | None) -> None:
        if remarks is not self.llvm_remarks:
            self.llvm_remarks = remarks
            self.llvm_remarks_changed.emit()

    def set_trace(self, trace: Trace | None, live: bool = False) -> None:
        self.trace, self.live = trace, live
        self.time, self._following = self.end_time, True
        self.selected_range = self.zoom = self.thread_id = self.finding = None
        self.marks, self.critical_path = (), ()
        for signal in (
            self.trace_changed,
            self.time_changed,
            self.visible_range_changed,
            self.selected_range_changed,
            self.marks_changed,
            self.thread_changed,
            self.finding_changed,
        ):
            signal.emit()

    def note_growth(self, live: bool = True) -> None:
        self.live = live
        moved = self._following and self.time != self.end_time
        if moved:
            self.time = self.end_time
        self.trace_grew.emit()
        if moved:
            self.time_changed.emit()
        if self.zoom is None:
            self.visible_range_changed.emit()

    def set_baseline(self, baseline: Baseline | None) -> None:
        self.baseline = baseline
        self.baseline_changed.emit()

    def keep_as_baseline(self, name: str) -> None:
        self.set_baseline(Baseline(name, self.build, self.trace, binaries_of(self.build)))

    def set_options(self, build: BuildOptions | None = None, run: RunOptions | None = None) -> None:
        """The window rebuilds when the build options differ."""
        options = (build or self.build_options, run or self.run_options)
        if options != self.options:
            self.build_options, self.run_options = options
            self.options_changed.emit()

    def set_option(self, field: str, value: Any) -> None:
        """A field of either the build options or the run options."""
        if field in BuildOptions.__struct_fields__:
            self.set_options(build=replace(self.build_options, **{field: value}))
        else:
            self.set_options(run=replace(self.run_options, **{field: value}))

    def confirm_options(self) -> bool:
        """Takes what has been typed, as Enter would. If False, whatever needs the options must not start."""
        complaints: list[str] = []
        self.confirming_options.emit(complaints)
        if complaints:
            self.jobs.failed.emit(InputError("\n".join(["Correct the options first.", *complaints])))
        return not complaints

    def set_findings(self, findings: list[Finding]) -> None:
        if findings != self.findings:
            self.findings = findings
            self.findings_changed.emit()

    def set_assessment(self, assessment: Assessment | None) -> None:
        self.assessment = assessment
        self.assessment_changed.emit()

    def set_frame_findings(self, findings: list[Finding]) -> None:
        self.frame_findings = findings
        self.frame_findings_changed.emit()

    def set_time(self, time: int) -> None:
        """At the end of a live trace, the cursor follows it."""
        time = min(max(int(time), 0), self.end_time)
        self._following = time == self.end_time
        if time != self.time:
            self.time = time
            self.time_changed.emit()

    def reveal_time(self, time: int) -> None:
        """Moves the cursor, and pans to it if it is out of sight."""
        self.set_time(time)
        start, end = self.visible_range
        if not start <= self.time <= end:
            first = self.time - (end - start) // 2
            self.set_visible_range((first, first + end - start))

    def set_visible_range(self, span: Range | None) -> None:
        """Shifts `span` to lie inside the trace. None fits the whole trace."""
        if span is not None:
            width = max(int(span[1] - span[0]), 1)
            start = max(min(int(span[0]), self._extent - width), 0)
            span = (start, start + width) if width < self._extent else None
        if span != self.zoom:
            self.zoom = span
            self.visible_range_changed.emit()

    def stretch_axis(self, end: int) -> None:
        """Lets the time axis reach past the trace's end, so that it is to the scale of a longer one."""
        if end != self._least_extent:
            self._least_extent = end
            self.visible_range_changed.emit()

    def select_range(self, span: Range | None) -> None:
        """Every view that lists or sums things in time keeps to this range."""
        if span != self.selected_range:
            self.selected_range = span
            self.selected_range_changed.emit()

    def toggle_mark(self) -> None:
        """Marks the selected range, or else the cursor's moment."""
        mark = self.selected_range or (self.time, self.time)
        self.marks = tuple(sorted(set(self.marks) ^ {mark}))
        self.marks_changed.emit()

    def show_critical_path(self, steps: Sequence[tuple[int, int, int]]) -> None:
        self.critical_path = steps
        self.critical_path_changed.emit()

    def select_thread(self, thread_id: int | None) -> None:
        if thread_id != self.thread_id:
            self.thread_id = thread_id
            self.thread_changed.emit()

    def select_function(self, function: str | None) -> None:
        if function != self.function:
            self.function = function
            self.function_changed.emit()

    def select_location(self, location: Location | None) -> None:
        if location != self.location:
            self.location = location
            self.location_changed.emit()

    def show_source(self, location: Location | None) -> None:
        """Selects `location`, if there is one, and scrolls the source to it."""
        if location:
            self.select_location(location)
            self.source_wanted.emit()

    def show_function(self, start: Location) -> None:
        self.show_source(start if start.line else None)
        self.select_function(start.function or None)

    def name_of(self, function: Location) -> str:
        """As the user would say it, such as `loop at solve.c:12`."""
        from inspector.analysis.function_names import function_label

        return function_label(function, self.build)

    def set_stop(self, stop: tuple[Moment, Location] | None) -> None:
        if stop != self.stop:
            self.stop = stop
            self.stop_changed.emit()

    def select_finding(self, finding: Finding | None, evidence: int = 0) -> None:
        """Also goes to its place, thread and moment."""
        self.finding, self.evidence = finding, evidence
        if finding:
            if times := _moments(finding):
                self.reveal_time(times[0])
            at_that_time = (fact.thread for fact in finding.evidence if times and fact.time == times[0])
            threads = [thread for thread in at_that_time if thread is not None] or finding.threads
            if threads and self.trace and threads[0] < len(self.trace.threads):
                self.select_thread(threads[0])
            if finding.locations:
                self.select_location(finding.locations[0])
        self.finding_changed.emit()
