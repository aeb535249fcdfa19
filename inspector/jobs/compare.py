"""Sets two builds or runs against each other: findings, prologues, frames, peaks and waits."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.stack.advice import stack_advice
from inspector.analysis.stack.call_graph import calls_by_function
from inspector.analysis.stack.depth import Span, TraceDepths
from inspector.analysis.teams.imbalance import barrier_costs
from inspector.building.lab import Lab
from inspector.ir.names import demangle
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
    timed: bool = True  # a span of time can filter it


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
            and (left.unit, left.timed) == (right.unit, right.timed)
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


def measure_trace(trace: Trace, span: Span | None = None) -> list[Measure]:
    """With a `span`, those that are `timed` are of it alone."""
    measures = [*_course(trace, span), *_peaks(trace, span), *_calls(trace, span)]
    if trace.clock is not Clock.ORDER:
        start, end = (min(time, trace.end_time) for time in span or (0, trace.end_time))
        lengths = [(Aspect.RUN, "Duration", end - start)]
        lengths += [(Aspect.WAIT, cost.name, cost.lost) for cost in barrier_costs(trace, span)]
        measures += [
            Measure(aspect, subject, format_time(trace.clock, length), length, trace.clock)
            for aspect, subject, length in lengths
        ]
    return measures


def _course(trace: Trace, span: Span | None) -> Iterator[Measure]:
    start, end = span or (0, trace.end_time)
    if len(times := trace.events["time"]):
        yield _counted(
            Aspect.RUN, "Events", int(times.searchsorted(end, "right") - times.searchsorted(start)), ""
        )
    if trace.outcome:
        ending, code = trace.outcome.ending, trace.outcome.exit_code
        yield Measure(
            Aspect.RUN, "Ending", ending if code is None else f"{ending} with status {code}", timed=False
        )
        parts = [part for part in trace.output if not span or start <= part.time <= end]
        output = b"".join(part.data for part in sorted(parts, key=lambda part: part.stream)).decode(
            errors="replace"
        )
        yield Measure(Aspect.RUN, "Output", " ".join(output[:200].split()), detail=output)


def _peaks(trace: Trace, span: Span | None) -> Iterator[Measure]:
    if advice := stack_advice(trace):
        yield replace(_counted(Aspect.PEAK, "Smallest safe stack size", advice.size, "bytes"), timed=False)
    depths = TraceDepths(trace)
    depths.catch_up()
    for thread, peak in sorted(depths.deepest(span).items()):
        if peak and not trace.threads[thread].lane:
            yield _counted(Aspect.PEAK, f"Thread {thread}", peak, trace.depth_unit)


def _calls(trace: Trace, span: Span | None) -> Iterator[Measure]:
    for name, calls in calls_by_function(trace, span).items():
        yield replace(_counted(Aspect.CALLS, demangle(name), calls.number, "", name), timed=not calls.untimed)


def measure_build(build: Build, progress: Progress = no_progress) -> list[Measure]:
    measures = (*_prologues(build, progress), *_frames(build, progress))
    return [replace(measure, timed=False) for measure in measures]


def _frames(build: Build, progress: Progress) -> Iterator[Measure]:
    with suppress(InputError):  # its architecture is not one whose frames we can read
        for function in stack_of(build, progress=progress).functions:
            name = function.name
            yield _counted(Aspect.FRAME, demangle(name), function.frame_bytes, "bytes", name)


def _prologues(build: Build, progress: Progress) -> Iterator[Measure]:
    lab = Lab(build)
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
