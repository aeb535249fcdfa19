"""Where the time goes: by construct, by stack, by function and by line."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from msgspec import Struct

from inspector.analysis.function_names import function_label
from inspector.analysis.profile.scaling import Model, Overheads
from inspector.model.build import Build
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.trace.events import Work
from inspector.trace.measures import SAMPLE, Construct, ConstructKind
from inspector.trace.records import Clock
from inspector.trace.table import Column

# The leaves of stacks in which a thread does no work, in the order of the columns that follow `work`.
WAITS = ("[barrier wait]", "[lock wait]", "[runtime overhead]")
Stack = tuple[Location, ...]
Key = tuple[str, str, int, str]
_NOUNS = {ConstructKind.SERIAL: "outside regions", ConstructKind.REGION: "region"}


class Cost(Struct, frozen=True):
    """Times are summed over threads. The last four add up to `total`, which includes what lies inside."""

    kind: str
    name: str
    file: str
    line: int
    count: int | None
    total: int
    own: int
    work: int
    barrier_wait: int
    lock_wait: int
    overhead: int


class LineCost(Struct, frozen=True):
    file: str
    line: int
    share: float  # of all work


class FoldedStack(Struct, frozen=True):
    frames: tuple[str, ...]  # outermost first
    time: int


def own_times(model: Model) -> Column:
    """A row for each construct: work and the `WAITS`. A simulated runtime's overhead is modelled."""
    measures = model.measures
    times = np.array(
        [(c.work, c.barrier_wait, c.lock_wait, c.overhead) for c in measures.constructs], np.int64
    )
    if model.clock is not Clock.TICKS:
        return times
    times[:, 3] = 0
    usual = Overheads.of(model.usual_size, model.clock)
    sizes = {phase.region: len(phase.shared) for phase in measures.phases}
    for index, construct in enumerate(measures.constructs):
        size = sizes.get(index, 1)
        each = {
            ConstructKind.REGION: Overheads.of(size, model.clock).fork * size,
            ConstructKind.TASK: usual.task,
            ConstructKind.LOCK: usual.lock,
        }
        times[index, 3] = construct.count * each.get(construct.kind, 0)
    for phase in measures.phases:
        costs = Overheads.of(len(phase.shared), model.clock)
        times[phase.region, 3] += int(phase.count * costs.barrier * len(phase.shared))
        if phase.schedule in (Work.LOOP_DYNAMIC, Work.LOOP_GUIDED):
            times[phase.loop, 3] += int(phase.chunks * costs.chunk)
    return times


def construct_key(construct: Construct) -> Key:
    noun, place = _NOUNS.get(construct.kind, construct.kind.name.lower()), construct.location
    name = noun if construct.kind is ConstructKind.SERIAL else f"{construct.name or noun} at {place}"
    return construct.kind.name.lower(), place.file, place.line, name.removeprefix("the ")


def construct_costs(models: list[Model]) -> list[Cost]:
    totals, owns, counts = (
        defaultdict[Key, Column](lambda: np.zeros(4, np.int64)),
        Counter[Key](),
        Counter[Key](),
    )
    for model in models:
        constructs, own = model.measures.constructs, own_times(model)
        total = own.copy()
        for index in range(len(constructs) - 1, 0, -1):
            if constructs[index].kind is not ConstructKind.REGION:
                total[constructs[index].parent] += total[index]
        for index, construct in enumerate(constructs):
            key = construct_key(construct)
            totals[key] += total[index]
            owns[key] += int(own[index].sum())
            counts[key] += construct.count
    return _ranked(totals, owns, lambda key: counts[key] or None)


def stack_times(models: list[Model]) -> dict[Stack, Column]:
    """Work and the `WAITS`. A region's waits go under the stack in which it does most of its work."""
    times = defaultdict[Stack, Column](lambda: np.zeros(4, np.int64))
    for model in models:
        homes: dict[tuple[str, int], Stack] = {}
        worked = sorted(sampled(model, "weight"), key=lambda each: -each[1])
        for stack, weight in worked:
            times[stack[:-1]][0] += int(weight)
            for depth, frame in enumerate(stack[:-1], 1):
                if is_generated(frame.function):
                    homes.setdefault((frame.file, frame.line), stack[:depth])
        constructs, roots = model.measures.constructs, [0]
        for index, (construct, own) in enumerate(zip(constructs, own_times(model), strict=True)):
            if index:
                roots.append(index if construct.kind is ConstructKind.REGION else roots[construct.parent])
            place = constructs[roots[index]].location
            named = Location(place.file, place.line, construct_key(constructs[roots[index]])[3])
            if (spent := own * (not worked, 1, 1, 1)).any():
                times[homes.get((place.file, place.line), (named,))] += spent
    return times


def sampled(model: Model, column: str) -> Iterator[tuple[Stack, float]]:
    """The sum of one column of the samples, for each stack that has any."""
    samples = model.measures.samples
    rows = np.frombuffer(samples.rows, SAMPLE)
    sums = np.bincount(rows["stack"], rows[column], len(samples.stacks)).tolist()
    return ((stack, total) for stack, total in zip(samples.stacks, sums, strict=True) if total)


def function_costs(times: dict[Stack, Column], build: Build | None) -> tuple[list[Cost], list[FoldedStack]]:
    @cache
    def key_of(frame: Location) -> Key:
        name = frame.function if " at " in frame.function else function_label(frame, build)
        return "function", frame.file, frame.line, name

    totals, owns = defaultdict[Key, Column](lambda: np.zeros(4, np.int64)), Counter[Key]()
    folded = Counter[tuple[str, ...]]()
    for stack, spent in times.items():
        keys = [*map(key_of, stack or (Location(),))]
        for key in {*keys}:  # a recursive function counts once
            totals[key] += spent
        owns[keys[-1]] += int(spent.sum())
        # A compiler may make two functions of one construct.
        names = [
            key[3]
            for index, key in enumerate(keys)
            if not (index and key == keys[index - 1] and stack[index] != stack[index - 1])
        ]
        for leaf, time in zip(((), *zip(WAITS)), spent.tolist(), strict=True):
            folded[*names, *leaf] += time
    return _ranked(totals, owns, lambda key: None), [FoldedStack(*each) for each in sorted((+folded).items())]


def line_costs(models: list[Model]) -> list[LineCost]:
    """Where no line was sampled, work stands at the start of its function or construct."""
    work = Counter[tuple[str, int]]()
    for model in models:
        places = [
            (next((frame for frame in stack[::-1] if frame.line), Location()), weight)
            for stack, weight in sampled(model, "weight")
        ]
        for place, weight in places or [(each.location, each.work) for each in model.measures.constructs]:
            work[place.file, place.line] += int(weight)
    total = work.total()
    return [
        LineCost(*place, round(time / total, 4)) for place, time in work.most_common() if place[1] and time
    ]


def _ranked(totals: dict[Key, Column], owns: Counter[Key], count: Callable[[Key], int | None]) -> list[Cost]:
    costs = [
        Cost(key[0], key[3], key[1], key[2], count(key), int(total.sum()), owns[key], *total.tolist())
        for key, total in totals.items()
        if total.any()
    ]
    return sorted(costs, key=lambda cost: (-cost.total, cost.name))
