"""A trace's profile."""

import re
from collections import Counter, defaultdict

import numpy as np
from msgspec import Struct

from inspector.analysis.coverage import NEVER_RAN, NO_RACE_CHECK, coverage_of
from inspector.analysis.function_names import function_label
from inspector.analysis.profile.causes import scaling_findings
from inspector.analysis.profile.costs import (
    Cost,
    FoldedStack,
    LineCost,
    construct_costs,
    construct_key,
    function_costs,
    line_costs,
    sampled,
    stack_times,
)
from inspector.analysis.profile.measuring import Span, measures_of
from inspector.analysis.profile.scaling import TEAM_SIZES, Model, Point, point, work_of
from inspector.model.errors import InputError
from inspector.model.finding import Finding, Severity, tally
from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.model.verdict import Assessment, Gap, Verdict
from inspector.trace.records import Clock
from inspector.trace.trace import Trace
from inspector.wording import counted

# Eight cores that each move this much for every instruction outrun the memory of a usual processor.
BANDWIDTH_LIMIT = 2.5
_OUTLINING = re.compile(r"\.+_?omp_.*")
_NOT_IN_A_NAME = str.maketrans({";": ",", "\n": " ", "\r": " "})


class RegionProfile(Struct, frozen=True):
    file: str
    line: int
    function: str
    share: float  # of the time on one thread
    imbalance: float  # 1 - the average thread's work / the slowest one's, between barriers
    name: str
    count: int
    speedup: list[Point]
    bytes_per_instruction: float | None
    may_hit_bandwidth: bool
    tasks: int
    work: int
    span: int | None  # of its tasks


class Profile(Struct, frozen=True, kw_only=True):
    verdict: Verdict
    incomplete: bool
    findings: list[Finding]  # errors, and then causes by gain
    coverage: list[Gap]
    clock: Clock
    threads: int  # that gains are for
    regions: list[RegionProfile]
    speedup: list[Point]  # an upper bound; empty without OpenMP's events
    constructs: list[Cost]
    functions: list[Cost]
    lines: list[LineCost]
    stacks: list[FoldedStack]

    @property
    def folded(self) -> str:
        """As flamegraph.pl and speedscope read it."""
        return "".join(
            f"{';'.join(frame.translate(_NOT_IN_A_NAME) for frame in each.frames)} {each.time}\n"
            for each in self.stacks
        )

    def __repr__(self) -> str:
        return f"<Profile of {counted(len(self.regions), 'region')}: {tally(self.findings)}>"


def profile_of(trace: Trace, span: Span | None = None) -> Profile:
    """With a `span`, the times are those within it, and nothing is predicted."""
    if trace.is_race_checked:
        raise InputError(
            "a Check's probes take time of their own, so its trace has no profile; run the program"
        )
    if trace.clock is Clock.ORDER and not trace.self_seconds:
        raise InputError("this trace holds no times, so it has no profile")
    clock = Clock.NANOSECONDS if trace.clock is Clock.ORDER else trace.clock
    models = [Model(each, clock) for each in measures_of(trace, span)]
    is_predicted = not span and any(each.measures.phases or trace.run_options for each in models)
    findings = [each for each in trace.reported if each.severity is Severity.ERROR]
    findings += scaling_findings(models, trace.sources) if is_predicted else []
    gaps = [
        gap
        for gap in coverage_of(trace, trace.reported)
        if gap is not NO_RACE_CHECK and gap.message != NEVER_RAN
    ]
    functions, stacks = function_costs(stack_times(models), trace.build)
    steps = [sum((model.whole_steps(size) for model in models), np.zeros(6)) for size in TEAM_SIZES]
    is_predicted = is_predicted and steps[0][-1] > 0
    return Profile(
        verdict=Assessment(findings, gaps).verdict,
        incomplete=any(gap.incomplete for gap in gaps),
        findings=findings,
        coverage=gaps,
        clock=clock,
        threads=max(model.threads for model in models),
        regions=_regions(trace, models, float(steps[0][-1])) if is_predicted else [],
        speedup=[point(size, each, steps[0][-1]) for size, each in zip(TEAM_SIZES, steps, strict=True)]
        if is_predicted
        else [],
        constructs=construct_costs(models),
        functions=functions,
        lines=line_costs(models),
        stacks=stacks,
    )


def line_shares(trace: Trace, span: Span | None = None) -> list[tuple[Location, float]]:
    costs = line_costs([Model(each, trace.clock) for each in measures_of(trace, span)])
    return [(Location(each.file, each.line), each.share) for each in costs]


def _regions(trace: Trace, models: list[Model], alone: float) -> list[RegionProfile]:
    alike = defaultdict[str, list[tuple[Model, int]]](list)
    ticks, traffic = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    for model in models:
        for region in sorted({phase.region for phase in model.measures.phases}):
            alike[str(construct_key(model.measures.constructs[region]))].append((model, region))
        for sums, column in ((ticks, "weight"), (traffic, "traffic")):
            for stack, amount in sampled(model, column) if trace.measures else ():
                if frame := next((each for each in stack if is_outlined(each.function)), None):
                    sums[frame.file, frame.line] += int(amount)
    regions = []
    for group in alike.values():
        constructs = [model.measures.constructs[region] for model, region in group]
        phases = [phase for model, region in group for phase in model.phases_of(region)]
        steps = [
            sum((model.region_steps(region, size) for model, region in group), np.zeros(6))
            for size in TEAM_SIZES
        ]
        place, tasks = constructs[0].location, sum(each.tasks for each in phases)
        slowest = sum(each.longest + each.task_work / len(each.shared) for each in phases)
        average = sum((sum(each.shared) + each.task_work) / len(each.shared) for each in phases)
        key = place.file, place.line
        intensity = round(traffic[key] / ticks[key], 2) if ticks[key] else None
        regions.append(
            RegionProfile(
                place.file,
                place.line,
                function_label(Location(place.file, 0, _OUTLINING.sub("", place.function)), None),
                round(float(steps[0][-1]) / alone, 4),
                round(max(1 - average / slowest, 0), 4) if slowest else 0,
                construct_key(constructs[0])[3],
                sum(each.count for each in constructs),
                [point(size, each, steps[0][-1]) for size, each in zip(TEAM_SIZES, steps, strict=True)],
                intensity,
                (intensity or 0) >= BANDWIDTH_LIMIT,
                tasks,
                sum(map(work_of, phases)),
                sum(each.span for each in phases) if tasks else None,
            )
        )
    return sorted(regions, key=lambda region: -region.share)
