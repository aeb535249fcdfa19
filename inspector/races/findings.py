"""Puts the kernel's races into words: one finding for each cause."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain, takewhile

from inspector.algorithms.integers import signed
from inspector.ir.names import demangle
from inspector.machine.guest import GuestThread, Host
from inspector.machine.probe_codes import WRITES
from inspector.model.cause import Cause
from inspector.model.directive import Directive
from inspector.model.finding import Element, Finding, FindingKind, Severity
from inspector.races.acceptance import Acceptor
from inspector.races.arena import Arena, Rows
from inspector.races.call_stacks import CallStacks
from inspector.races.causes import by_cause
from inspector.races.diagnosis.cause import Diagnostician
from inspector.races.elements import Elements, RacedMemory
from inspector.races.excuses import is_excused
from inspector.races.mpi_state import is_misuse, misuse_finding
from inspector.races.race import Access, Race, source_lines
from inspector.races.records import ANCHOR, Role
from inspector.races.samples import sample_of
from inspector.races.scene import Scene
from inspector.races.source_text import SourceText
from inspector.wording import counted, first_few

_LOCAL_SUFFIX = re.compile(r"\.\d+$")  # of a function's static variable
_SUBSCRIPTED = re.compile(r"(.*?)(?:\[\d*\]|\(-?\d[-\d,]*\)).*")
_OTHERS_NAMED = 4


class RaceReporter:
    """It reports at once, and revises a finding when it learns more."""

    def __init__(self, host: Host, arena: Arena, directives: Sequence[Directive], acceptor: Acceptor) -> None:
        self._acceptor = acceptor
        self._host, self._arena = host, arena
        self._sample_of = cache(partial(sample_of, host))  # later ones overwrite it
        self._source, self._directives = SourceText(), directives
        self._stacks = CallStacks(host, arena, directives)
        self._elements = Elements(host, arena, self._stacks, self._source)
        self._diagnostician = Diagnostician(host, directives)
        self._races: list[Race] = []  # one for each of the kernel's
        self._findings: list[Finding] = []

    def report_up_to(self, count: int) -> None:
        if count > len(self._races):
            self._races += [self._race(number) for number in range(len(self._races), count)]
            self._publish()

    def look_around(self, thread: GuestThread, call: int) -> None:
        """Once the thread has joined the outermost region that `call` began, and the kernel has caught up."""
        joins = self._arena.races["joins"][: len(self._races)]
        if numbers := (joins == self._arena.state[0]["joins"] - 1).nonzero()[0].tolist():
            scene = Scene(self._host, self._arena, thread.id, call)
            for number in numbers:
                self._races[number] = self._race(number, scene)
            self._publish()

    def _publish(self) -> None:
        pairs_of_rows = self._arena.race_accesses[: 2 * len(self._races)].reshape(-1, 2)
        real = [
            race
            for race, rows in zip(self._races, pairs_of_rows, strict=True)
            if not is_excused(race, rows, self._stacks, self._directives)
        ]
        misuses = [misuse_finding(self._host, race) for race in real if is_misuse(self._host, race)]
        real = [race for race in real if not is_misuse(self._host, race)]
        findings = [*{source_lines(each.locations): each for each in misuses}.values()] + [
            _finding(races, partial(self._diagnostician.cause_of, all_races=real))
            for accepted in (False, True)
            for races in by_cause([race for race in real if bool(race.accepted_by) == accepted])
        ]
        pairs = zip(findings, self._findings, strict=False)
        same = len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
        for finding in self._findings[same:]:
            self._host.withdraw(finding)
        for finding in findings[same:]:
            self._host.report(finding)
        self._findings = findings

    def _race(self, number: int, scene: Scene | None = None) -> Race:
        earlier, later = map(self._access, self._arena.race_accesses[2 * number : 2 * number + 2])
        callers = {place for access in (earlier, later) for place in access.stack.places}
        memory = self._elements.raced(number, callers, scene)
        expression = str(memory.part or memory.name) or self._name(memory, later, earlier)
        if not memory.whole:
            memory = self._elements.copied(number, expression) or memory
        element = element_of(memory, expression)
        owner = int(self._arena.races[number]["thread_of_stack"])
        unnamed = f"a variable on the stack of thread {owner}" if owner >= 0 else "allocated memory"
        race = Race(earlier, later, memory, element, f"`{element.expression}`" if element.name else unnamed)
        return replace(race, accepted_by=self._acceptor.of(race))

    def _access(self, row: Rows) -> Access:
        host, place = self._host, int(row["place"])
        name, sample = signed(place, 32), self._sample_of(int(row["time"]))
        return Access(
            kind=int(row["kind"]),
            role=Role(int(row["role"])),
            thread=int(row["thread"]),
            time=sample.time,
            sample=sample,
            task=int(row["task"]),
            mutex=int(row["mutex"]),
            mutex_kind=int(row["mutex_kind"]),
            name=host.memory.string((host.address_of(ANCHOR) or 0) + name) if name else "",
            stack=self._stacks.readable(place >> 32, int(row["stack"])),
        )

    def _name(self, memory: RacedMemory, *accesses: Access) -> str:
        """For memory whose owner is not known. A system header's own names for it come last."""
        names = [access.name for access in accesses if access.place == access.stack.places[0]]
        if symbol := self._host.symbol_at(memory.address):
            names.append(_LOCAL_SUFFIX.sub("", demangle(symbol[0])))
        assigned = (self._source.assigned_at(access.place) for access in accesses if access.kind & WRITES)
        return next(filter(None, chain(names, assigned, (access.name for access in accesses))), "")


def element_of(memory: RacedMemory, expression: str) -> Element:
    subscripted, part = _SUBSCRIPTED.fullmatch(expression), memory.part
    return Element(
        name=subscripted[1] if subscripted else expression,
        index=part.index if part and memory.is_exact else (),
        allocated_at=memory.origin,
        expression=expression,
        size=len(memory.whole) or None,
    )


def _finding(races: Sequence[Race], cause_of: Callable[[Sequence[Race]], Cause]) -> Finding:
    """Its first two pieces of evidence are one race. The others are the accesses at its other lines."""
    races = sorted(races, key=lambda race: (race.memory.is_array, race.earlier.thread == race.later.thread))
    first, cause = races[0], cause_of(races)
    earlier, later = first.accesses
    by_line: dict[tuple[str, int, str], tuple[Access, Race]] = {}
    for race in races:
        for access in race.accesses:
            if not source_lines([access.place]) <= source_lines([earlier.place, later.place]):
                place = access.place
                by_line.setdefault(
                    (place.file, place.line, "" if place.line else place.function), (access, race)
                )
    others = [by_line[line] for line in sorted(by_line)]
    more = [access.place for access, _ in others]
    message = (
        f"Data race on {first.subject}{_whereabouts(first.memory)}: nothing orders the {earlier.verb} "
        f"at {earlier.place} and the {later.verb} at {later.place}. {cause.text}"
    )
    if more:
        listed = first_few([*map(str, more)], _OTHERS_NAMED, str)
        message += f" It also involves {counted(len(more), 'other line')}: {listed}."
    return Finding(
        FindingKind.DATA_RACE,
        Severity.ERROR,
        message,
        locations=(earlier.place, later.place, *more),
        threads=tuple(dict.fromkeys((earlier.thread, later.thread))),
        time=max(earlier.time, later.time),
        evidence=tuple(
            access.evidence(race.subject, race.memory.scalar)
            for access, race in [(earlier, first), (later, first), *others]
        ),
        memory=first.element,
        cause=cause,
        accepted_by=tuple(dict.fromkeys(reason for race in races for reason in race.accepted_by)),
    )


def _whereabouts(memory: RacedMemory) -> str:
    if not memory.origin:
        return ""
    how = f"{'allocated' if memory.is_allocated else 'declared'} at {memory.origin}"
    is_whole = not memory.is_allocated and memory.part == memory.owner
    return f", {how}" if is_whole else f", in {counted(len(memory.whole), 'byte')} {how}"
