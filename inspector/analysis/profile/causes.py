"""Why a process does not scale, and what curing each cause would gain."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from inspector.analysis.profile.scaling import Loss, Model, Overheads, trips_of, work_of
from inspector.model.finding import Element, Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.outlined import is_outlined
from inspector.trace.events import Work
from inspector.trace.measures import SAMPLE, ConstructKind, Phase, SharedLine
from inspector.trace.times import format_time
from inspector.wording import counted, first_few, name_threads

LEAST_GAIN = 0.05
_AS_GOOD = 1.02  # a schedule within this of the best one's time
_PLACES_NAMED = 3
_PART = r"([A-Za-z_]\w*)(?:\[(?:[^][]|\[[^][]*\])*\]|\([^()=]*\)|(?:\.|->|%)\w+)+"
_WRITTEN = re.compile(rf"{_PART}\s*(?:[-+*/|&^]?=(?!=)|\+\+|--)|(?:\+\+|--){_PART}")


class Cause(NamedTuple):
    kind: FindingKind
    saving: float  # in the clock's unit
    fault: str
    cure: str
    locations: tuple[Location, ...]
    threads: tuple[int, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    memory: Element | None = None


def scaling_findings(models: list[Model], sources: Mapping[str, str]) -> list[Finding]:
    """The greatest gain first. The same cause in several phases or processes is one finding."""
    whole = sum(model.whole_steps(model.threads)[-1] for model in models)
    alike: dict[tuple[FindingKind, str], list[tuple[Cause, int]]] = {}
    for model in models:
        for cause in _Search(model, whole, sources).causes():
            key = cause.kind, f"{cause.locations[:1]} {cause.memory and cause.memory.name}"
            alike.setdefault(key, []).append((cause, model.threads))
    findings = []
    for group in alike.values():
        cause, threads = max(group, key=lambda each: each[0].saving)
        gain = min(float(sum(each.saving for each, _ in group) / max(whole, 1)), 1)
        if gain >= LEAST_GAIN:
            saves = f"that would save up to {gain:.0%} of the time on {threads} threads"
            findings.append(
                Finding(
                    cause.kind,
                    Severity.WARNING,
                    f"{cause.fault}. {cause.cure}: {saves}.",
                    tuple(each for each in cause.locations if each != Location()),
                    cause.threads,
                    evidence=cause.evidence,
                    memory=cause.memory,
                    gain=round(gain, 4),
                )
            )
    return sorted(findings, key=lambda finding: -(finding.gain or 0))


class _Search:
    def __init__(self, model: Model, whole: float, sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._model, self._threads, self._constructs = model, model.threads, model.measures.constructs
        self._negligible = whole * LEAST_GAIN / 50

    def causes(self) -> Iterator[Cause]:
        model = self._model
        if not model.has_own_threads:
            yield self._outside_regions()
        searches = {
            Loss.SERIAL: self._held_back,
            Loss.IMBALANCE: self._imbalance,
            Loss.LOCK: self._contention,
            Loss.SPAN: self._chain,
        }
        for phase in model.measures.phases:
            savings = {loss: self._saving(phase, loss) for loss in searches}
            savings[Loss.SERIAL] -= savings[Loss.SPAN]  # its cure ends the chain too
            yield from (
                searches[loss](phase, each) for loss, each in savings.items() if each > self._negligible
            )
        yield from map(self._too_small, sorted({phase.region for phase in model.measures.phases}))
        yield from map(self._shared_line, model.measures.samples.shared_lines)

    def _saving(self, phase: Phase, cured: Loss | None, loop: float | None = None) -> float:
        steps = self._model.steps
        return float(steps(phase, self._threads)[-1] - steps(phase, self._threads, cured, loop)[-1])

    def _time(self, time: float) -> str:
        return format_time(self._model.clock, round(time))

    def _place(self, construct: int) -> Location:
        return self._constructs[construct].location

    def _outside_regions(self) -> Cause:
        model, samples = self._model, self._model.measures.samples
        rows = np.frombuffer(samples.rows, SAMPLE)
        by_stack = np.bincount(rows["stack"], rows["weight"], len(samples.stacks)).tolist()
        places, stacks = Counter[Location](), dict[Location, tuple[Location, ...]]()
        for number in sorted(range(len(by_stack)), key=lambda each: -by_stack[each]):
            stack = samples.stacks[number]
            if by_stack[number] and not any(is_outlined(frame.function) for frame in stack):
                place = next((frame for frame in stack[::-1] if frame.line), stack[max(len(stack) - 2, 0)])
                places[place] += int(by_stack[number])
                stacks.setdefault(place, samples.call_lines[number] if samples.call_lines else stack[-2::-1])
        work = model.serial + sum(map(work_of, model.measures.phases))
        hottest = places.most_common(_PLACES_NAMED)
        return Cause(
            FindingKind.SERIAL_SECTION,
            model.serial * (1 - 1 / self._threads),
            f"{model.serial / max(work, 1):.0%} of the work lies outside parallel regions",
            "Share that work among the threads",
            (*(place for place, _ in hottest), *(stacks[hottest[0][0]][1:] if hottest else ())),
            evidence=tuple(
                Evidence(f"{weight / places.total():.0%} of it is at {place}", stacks[place])
                for place, weight in hottest
            ),
        )

    def _held_back(self, phase: Phase, saving: float) -> Cause:
        size, place = len(phase.shared), self._place(phase.region)
        if size < self._model.usual_size:
            fault, cure = (
                f"The region at {place} runs on only {counted(size, 'thread')}",
                "Give it the whole team",
            )
        else:
            singles = (
                each
                for each in self._constructs
                if each.kind is ConstructKind.SINGLE and each.parent == phase.region
            )
            closest = min(singles, key=lambda each: abs(each.work - phase.single), default=None)
            place = closest.location if closest else place
            fault = f"One thread works for {self._time(phase.single)} at {place}, while the others wait"
            cure = "Share that work among the threads"
        return Cause(FindingKind.SERIAL_SECTION, saving, fault, cure, (place,))

    def _chain(self, phase: Phase, saving: float) -> Cause:
        tasks = [
            each
            for each in self._constructs
            if each.kind is ConstructKind.TASK and each.parent == phase.region
        ]
        place = max(tasks, key=lambda each: each.work).location if tasks else self._place(phase.region)
        fault = (
            f"The tasks at {place} can keep only {work_of(phase) / phase.span:.1f} threads busy: "
            f"their work is {self._time(work_of(phase))}, and their span {self._time(phase.span)}"
        )
        cure = "Split the longest tasks, or let fewer wait for each other"
        return Cause(FindingKind.SERIAL_SECTION, saving, fault, cure, (place,))

    def _imbalance(self, phase: Phase, saving: float) -> Cause:
        place, size = self._place(phase.loop or phase.region), len(phase.shared)
        noun = "sections" if phase.schedule == Work.SECTIONS else "loop" if phase.loop else "region"
        ratio = self._model.steps(phase, self._threads)[2] * self._threads / max(work_of(phase), 1)
        fault = f"In the {noun} at {place}, the slowest thread has {ratio:.1f} times the average work"
        times = dict(self._model.schedules(phase, self._threads))
        evidence: tuple[Evidence, ...] = ()
        straggler = phase.shared.index(max(phase.shared))
        if noun == "sections":
            cure = "Split the longest section"
        elif noun == "region":  # it may hold a loop whose iterations no event counts
            kind = "guided" if times["guided"] <= _AS_GOOD * min(times.values()) else "dynamic"
            cure = f"Divide the work evenly, as `schedule({kind})` would for a loop"
        else:
            best = next(name for name, time in times.items() if time <= _AS_GOOD * min(times.values()))
            if (scheduled := self._saving(phase, None, times[best])) >= saving / 2:
                cure, saving = f"Use `schedule({best})`", scheduled
            else:
                few = f"it has only {counted(trips_of(phase), 'iteration')}"
                why = few if trips_of(phase) < self._threads else "single iterations cost too much"
                fault, cure = f"{fault}. No schedule cures that, as {why}", "Split the dearest iterations"
            # The best chunk size of each kind.
            tried = {name[0]: (name, time) for name, time in sorted(times.items(), key=lambda each: -each[1])}
            evidence = (
                Evidence("; ".join(f"schedule({name}): {self._time(time)}" for name, time in tried.values())),
            )
        return Cause(
            FindingKind.LOAD_IMBALANCE, saving, fault, cure, (place,), (straggler,) * (size > 1), evidence
        )

    def _contention(self, phase: Phase, saving: float) -> Cause:
        lock = self._constructs[phase.lock]
        held = Counter(
            {thread: time for own, thread, time in self._model.measures.holders if own == phase.lock}
        )
        fault = (
            f"Threads wait {self._time(lock.lock_wait)} for {lock.name or 'a lock'} at {lock.location}, "
            f"which is taken {counted(lock.count, 'time')}, and held for "
            f"{phase.held / max(work_of(phase), 1):.0%} of the work"
        )
        evidence = tuple(
            Evidence(f"thread {thread} holds it for {self._time(time)}", (lock.location,), thread)
            for thread, time in held.most_common(_PLACES_NAMED)
        )
        cure = "Do the work before taking it, or use a reduction"
        return Cause(
            FindingKind.LOCK_CONTENTION, saving, fault, cure, (lock.location,), tuple(sorted(held)), evidence
        )

    def _too_small(self, region: int) -> Cause:
        model, construct = self._model, self._constructs[region]
        phases, costs = model.phases_of(region), Overheads.of(self._threads, model.clock)
        saving = model.forks(region, self._threads) + sum(
            self._saving(each, Loss.OVERHEAD) for each in phases
        )
        tasks = [
            each for each in self._constructs if each.kind is ConstructKind.TASK and each.parent == region
        ]
        dynamic = [each for each in phases if each.schedule == Work.LOOP_DYNAMIC]
        stretches = sum(each.count for each in phases)
        # Each is a noun, how many there are, what the runtime takes for one, a place and a cure.
        suspects = [
            ("run", construct.count, costs.fork + costs.barrier, construct.location,
             "Run it on one thread, or move `parallel` out of the loop around it"),
            ("barrier", stretches - construct.count, costs.barrier, construct.location,
             "Merge its loops, or add `nowait` where they are independent"),
            *(("task", each.count, costs.task / self._threads, each.location,
               "Make fewer and larger tasks, with a cut-off") for each in tasks),
            *(("chunk", each.chunks, costs.chunk / 4, self._place(each.loop),
               "Use larger chunks, or `schedule(static)`") for each in dynamic),
        ]  # fmt: skip
        noun, count, _, place, cure = max(suspects, key=lambda each: each[1] * each[2])
        count = sum(each.count for each in tasks) if noun == "task" else count
        each_has = self._time(sum(map(work_of, phases)) / max(count, 1))
        fault = (
            f"The region at {construct.location} has {counted(count, noun)}, with only {each_has} of work "
            "for each, so the runtime's overhead counts"
        )
        return Cause(FindingKind.TINY_REGIONS, saving, fault, cure, (place,))

    def _written_at(self, place: Location) -> Element | None:
        """For memory that is not static: what the line writes to, if that is one variable."""
        text = "".join(self._sources.get(place.file, "").split("\n")[place.line - 1 : place.line])
        names = {each[1] or each[2] for each in _WRITTEN.finditer(text)} - {"for", "if", "while"}
        return Element(names.pop()) if len(names) == 1 else None

    def _shared_line(self, line: SharedLine) -> Cause:
        memory = line.memory if line.memory.name else next(map(self._written_at, line.locations), None)
        saving, who = self._model.sharing(line, self._threads), name_threads(line.threads)
        often = f"about {float(f'{line.writes:.2g}'):,.0f} times"
        where = f" at {line.locations[0]}" if line.locations else ""
        if line.is_call:
            kind, cure = FindingKind.LOCK_CONTENTION, "Give each thread a generator of its own"
            fault = (
                f"{who.capitalize()} call {line.parts[0]}{where}, {often}, and each call takes the same lock"
            )
            memory = None
        elif line.is_atomic:
            kind, cure = FindingKind.LOCK_CONTENTION, "Use a reduction, or add up privately first"
            what = (
                first_few(line.parts, 4, str) if line.memory.name else memory.name if memory else "one place"
            )
            fault = f"{who.capitalize()} update {what} atomically{where}, {often}, one after another"
        else:
            kind, cure = (
                FindingKind.FALSE_SHARING,
                "Work on a private copy, or give each thread 64 bytes of its own",
            )
            fault = (
                f"{who.capitalize()} write different parts of {memory.name if memory else 'one block'} "
                f"that share a cache line{where}, {often}: {', '.join(line.parts)}"
            )
        return Cause(kind, saving, fault, cure, tuple(line.locations), tuple(line.threads), memory=memory)
