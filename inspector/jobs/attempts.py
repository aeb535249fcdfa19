"""Checks a program with some edits, and compares that with the program as it is on one thread."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.campaign import Schedule
from inspector.analysis.findings import assess
from inspector.engine.process import EngineProcess, own_settings
from inspector.fixes import outputs
from inspector.fixes.patch import Patch
from inspector.jobs.run import Run
from inspector.jobs.trials import standard_input, surroundings, writes_files
from inspector.model.build import Build
from inspector.model.errors import Cancelled
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.model.options import RunOptions, team_size
from inspector.model.progress import Progress
from inspector.model.verdict import Assessment
from inspector.processes.parallel import map_with_progress
from inspector.trace.records import Ending

_ONE_THREAD = {"OMP_THREAD_LIMIT": "1", "OMP_NUM_TEAMS": "1"}
# A faulty program may never end. A run is stopped once it has taken this much longer than one that ended.
_SPARE_TICKS, _SLOWDOWN = 50_000_000, 50
_SINGLE_PRECISION = re.compile(
    r"\bfloat\b|\breal *(?:\* *4\b|\( *(?:kind *= *)?(?:4|sp|real32) *\)|,|::| \w)", re.I
)
_LONGEST_QUOTE = 80


class Checked(NamedTuple):
    """One run."""

    schedule: Schedule
    assessment: Assessment
    status: int | None  # None unless the program exited
    output: str
    ticks: int
    threads: int


class Bench:
    """Every run gets the same input, and works in a scratch copy of the working folder."""

    def __init__(self, build: Build, options: RunOptions, progress: Progress) -> None:
        self.build, self._progress = build, progress
        self._options = replace(options, environment=own_settings() | options.environment)
        self._input, self._needs_copy = standard_input(build, options.stdin), writes_files(build)
        self._most_ticks: int | None = None
        self.first = Schedule(options.seed, team_size(self._options))

    def begin(self) -> tuple[Checked, "Reference"]:
        """The program as it is. The two runs go side by side, so that the first to end bounds the other."""
        is_clean = False

        def work(is_reference: bool, progress: Progress) -> Checked:
            nonlocal is_clean

            def unless_clean(activity: str, fraction: float | None = None) -> None:
                if is_clean:
                    raise Cancelled
                progress(activity, fraction)

            if is_reference:
                checked = self.on_one_thread(self.build, unless_clean)
            else:
                checked = self._run(self.build, self.first, self._options, progress, wants_detail=True)
                is_clean = not checked.assessment.findings
            if checked.status is not None and not self._most_ticks:
                self._most_ticks = _SPARE_TICKS + _SLOWDOWN * checked.ticks
            return checked

        alone, checked = map_with_progress(work, [True, False], self._progress)
        return checked, Reference(self, self.build, alone)

    def check(self, build: Build, schedules: Sequence[Schedule]) -> list[Checked]:
        def work(schedule: Schedule, progress: Progress) -> Checked:
            return self._run(build, schedule, self._options, progress)

        checked = map_with_progress(work, schedules, self._progress)
        self._progress("Checking", None)  # a run takes a cancellation for its Stop
        return checked

    def on_one_thread(
        self, build: Build, progress: Progress | None = None, slow_clock: bool = False
    ) -> Checked:
        environment = self._options.environment | _ONE_THREAD
        options = replace(self._options, environment=environment, slow_clock=slow_clock, delay=None)
        return self._run(build, Schedule(0, 1), options, progress or self._progress)

    def _run(
        self,
        build: Build,
        schedule: Schedule,
        options: RunOptions,
        progress: Progress,
        wants_detail: bool = False,
    ) -> Checked:
        if schedule != self.first:
            options = replace(options, delay=None)
        with surroundings(schedule.applied_to(options), self._input, self._needs_copy) as (options, root):
            run = Run(build, options, interactive=False, keeps_events=False)
            run.wants_detail = lambda race: wants_detail
            run.reverses_locks &= schedule == self.first

            def watch(activity: str, fraction: float | None = None) -> None:
                if self._most_ticks and run.trace.end_time > self._most_ticks and not options.slow_clock:
                    raise Cancelled
                progress(activity, fraction)

            trace = run.execute(watch, EngineProcess(options, settings={}))
        assert trace.outcome
        status = trace.outcome.exit_code if trace.outcome.ending is Ending.EXITED else None
        output = trace.text_of(1).replace(str(root), "") if root else trace.text_of(1)
        return Checked(schedule, assess(trace), status, output, trace.end_time, len(trace.threads))


class Reference:
    """What a right program prints."""

    def __init__(self, bench: Bench, build: Build, alone: Checked) -> None:
        self._bench, self._build, self.alone = bench, build, alone

    @cached_property
    def _timed(self) -> set[tuple[int, int]]:
        return outputs.timed_tokens(
            self.alone.output, self._bench.on_one_thread(self._build, slow_clock=True).output
        )

    def objections(self, checked: Checked, patch: Patch) -> list[str]:
        if self.alone.status is None:
            return ["the program does not end on one thread, so there is no output to compare with"]
        if checked.status is None:
            return ["the copy does not run to its end"] * (1 + self.alone.output.count("\n"))
        is_single = any(map(_SINGLE_PRECISION.search, patch.before.values()))
        within = outputs.SINGLE if is_single else outputs.DOUBLE
        pair = self.alone.output, checked.output, (checked.schedule.team_size, checked.threads)
        lines = [*outputs.differences(*pair, (), within)] and [
            *outputs.differences(*pair, self._timed, within)
        ]
        found = [f"it prints {_quoted(new)} where one thread prints {_quoted(old)}" for old, new in lines]
        if checked.status != self.alone.status:
            found.append(f"it exits with status {checked.status}, and on one thread with {self.alone.status}")
        return found


def _quoted(line: str) -> str:
    return repr(line.strip()[:_LONGEST_QUOTE])


def at_home(checked: Checked, root: str, patch: Patch) -> Checked:
    """With the places that its findings have in the files as they are."""

    def moved(place: Location) -> Location:
        file = place.file.removeprefix(root)
        return replace(place, file=file, line=patch.original_line(file, place.line))

    def placed(finding: Finding) -> Finding:
        memory, cause = finding.memory, finding.cause
        return replace(
            finding,
            locations=tuple(map(moved, finding.locations)),
            evidence=tuple(replace(item, stack=tuple(map(moved, item.stack))) for item in finding.evidence),
            memory=memory
            and replace(memory, allocated_at=memory.allocated_at and moved(memory.allocated_at)),
            cause=cause and replace(cause, place=cause.place and moved(cause.place)),
        )

    findings = [*map(placed, checked.assessment.findings)]
    return checked._replace(assessment=Assessment(findings), output=checked.output.replace(root, ""))
