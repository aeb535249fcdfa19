"""Sets two builds or runs against each other: findings, prologues, frames, peaks and waits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum

from msgspec import Struct

from inspector.analysis.teams.imbalance import barrier_costs
from inspector.ir.names import demangle
from inspector.jobs.build import disarmed
from inspector.jobs.lab import Lab
from inspector.jobs.report import report
from inspector.jobs.stack import stack_of
from inspector.model.build import Build
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.progress import Progress, no_progress
from inspector.systemz.prologue import describe
from inspector.trace.records import Clock
from inspector.trace.times import format_time
from inspector.trace.trace import Trace


class Aspect(StrEnum):
    FINDING = "Finding"
    RUN = "Run"
    PEAK = "Stack peak"
    WAIT = "Wait"
    PROLOGUE = "Prologue"
    FRAME = "Frame"
    CALLS = "Calls"


class Measure(Struct, frozen=True, gc=False):
    aspect: Aspect
    subject: str
    text: str
    number: int | None = None  # less is better
    unit: str = ""  # numbers in different units are not set against each other
    detail: str = ""  # what else must match, such as a prologue's instructions
    function: str | None = None


class Difference(Struct, frozen=True, gc=False):
    """One subject on both sides. None is a side that does not have it."""

    left: Measure | None
    right: Measure | None

    @property
    def either(self) -> Measure:
        measure = self.left or self.right
        assert measure
        return measure

    @property
    def differs(self) -> bool:
        return self.left != self.right

    @property
    def change(self) -> int | None:
        """From the left to the right."""
        left, right = self.left, self.right
        if (
            left
            and right
            and left.unit == right.unit
            and left.number is not None
            and right.number is not None
        ):
            return right.number - left.number
        return None


def differences(left: Sequence[Measure], right: Sequence[Measure]) -> list[Difference]:
    ours, theirs = (
        {(each.aspect, each.function or each.subject): each for each in side} for side in (left, right)
    )
    order = list(Aspect)
    keys = sorted({**ours, **theirs}, key=lambda key: order.index(key[0]))
    return [Difference(ours.get(key), theirs.get(key)) for key in keys]


def measure_findings(findings: Sequence[Finding]) -> list[Measure]:
    counts = Counter(
        f"{finding.kind} at {finding.locations[0]}" if finding.locations else finding.kind.value
        for finding in findings
    )
    return [
        Measure(Aspect.FINDING, subject, "found" if count == 1 else f"found {count:,} times")
        for subject, count in counts.items()
    ]


def measure_trace(trace: Trace) -> list[Measure]:
    result, clock = report(trace), trace.clock
    measures = [_counted(Aspect.RUN, "Events", result.summary.events, "")]
    if result.program:
        code, output = result.program.exit_code, result.program.stdout + result.program.stderr
        ending = result.program.ending if code is None else f"{result.program.ending} with status {code}"
        measures.append(Measure(Aspect.RUN, "Ending", ending))
        measures.append(Measure(Aspect.RUN, "Output", " ".join(output[:200].split()), detail=output))
    if clock is not Clock.ORDER:
        measures.append(
            Measure(Aspect.RUN, "Duration", format_time(clock, trace.end_time), trace.end_time, clock)
        )
        for cost in barrier_costs(trace):
            measures.append(Measure(Aspect.WAIT, cost.name, format_time(clock, cost.lost), cost.lost, clock))
    if result.summary.safe_stack_size:
        measures.append(
            _counted(Aspect.PEAK, "Smallest safe stack size", result.summary.safe_stack_size, "bytes")
        )
    for thread in result.threads:
        if thread.stack_peak:
            measures.append(_counted(Aspect.PEAK, f"Thread {thread.id}", thread.stack_peak, "bytes"))
    for function in result.functions:
        measures.append(_counted(Aspect.CALLS, demangle(function.name), function.calls, "", function.name))
    return measures


def measure_build(build: Build, paths: Sequence[str] = (), progress: Progress = no_progress) -> list[Measure]:
    """The build may come from a saved trace: no compiler that it names is run, and only `paths` are read."""
    return [*_prologues(build, paths, progress), *_frames(build, paths, progress)]


def _frames(build: Build, paths: Sequence[str], progress: Progress) -> Iterator[Measure]:
    with suppress(InputError):  # its architecture is not one whose frames we can read
        for function in stack_of(disarmed(build, paths), progress=progress).functions:
            name = function.name
            yield _counted(Aspect.FRAME, demangle(name), function.frame_bytes, "bytes", name)


def _prologues(build: Build, paths: Sequence[str], progress: Progress) -> Iterator[Measure]:
    lab = Lab(build, paths)
    for unit in build.units:
        with suppress(InputError):  # it has no SystemZ form
            for function in lab.instrumented(unit, None, progress).functions:
                lines = [line.text for line in describe(function).prologue]
                yield Measure(
                    Aspect.PROLOGUE,
                    demangle(function.name),
                    "; ".join(lines) or "empty",
                    len(lines),
                    "instructions",
                    "\n".join(lines),
                    function.name,
                )


def _counted(aspect: Aspect, subject: str, number: int, unit: str, function: str | None = None) -> Measure:
    return Measure(aspect, subject, f"{number:,} {unit}".strip(), number, unit, function=function)
