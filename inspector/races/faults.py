"""Puts into words the faults that the guest finds by itself: on the heap, unset variables and `rand`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from inspector.algorithms.integers import signed
from inspector.elf.dwarf.debug_info import DAMAGE
from inspector.machine.guest import GuestThread, Host
from inspector.machine.probe_codes import BY_WRITE, FURTHER_ON, Fault
from inspector.model.directive import Directive
from inspector.model.finding import Element, Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.races.arena import Arena
from inspector.races.call_stacks import CallStacks, Stack
from inspector.races.elements import Elements
from inspector.races.records import ANCHOR
from inspector.races.scene import Block, Scene
from inspector.races.source_text import SourceText
from inspector.races.unset import explain_unset
from inspector.wording import counted

_KINDS = {
    Fault.OUT_OF_BOUNDS: FindingKind.OUT_OF_BOUNDS,
    Fault.USE_AFTER_FREE: FindingKind.USE_AFTER_FREE,
    Fault.SECOND_FREE: FindingKind.INVALID_FREE,
    Fault.FREE_OF_NO_BLOCK: FindingKind.INVALID_FREE,
    Fault.UNSET: FindingKind.UNINITIALISED,
    Fault.SHARED_GENERATOR: FindingKind.SHARED_GENERATOR,
}
_SUBSCRIPT = re.compile(r"\[\d*\]|\(-?\d[-\d,]*\)")


class _Sighting(NamedTuple):
    fault: Fault
    flags: int
    address: int
    name: str  # what the code calls the memory
    stack: Stack
    thread: int
    time: int


class FaultReporter:
    """One finding for each kind at a line. It reports at once, and names the memory better at the join."""

    def __init__(self, host: Host, arena: Arena, directives: Sequence[Directive]) -> None:
        self._host, self._arena, self._directives = host, arena, directives
        self._stacks = CallStacks(host, arena, directives)
        self._source = SourceText()
        self._elements = Elements(host, arena, self._stacks, self._source)
        self._state, self._seen = arena.state, 0
        self._findings: dict[int, Finding] = {}  # by the row of `arena.faults`
        self._causes: set[object] = set()

    def report(self) -> None:
        rows = range(self._seen, int(self._state["faults"][0]))
        self._seen = rows.stop
        for row in rows:
            if not (finding := self._finding(row)):
                continue
            place, variable = finding.locations[0], finding.memory
            is_unset = finding.kind is FindingKind.UNINITIALISED and variable and variable.allocated_at
            cause = variable if is_unset else (finding.kind, place.file, place.line or place.function)
            if cause not in self._causes:
                self._causes.add(cause)
                self._findings[row] = finding
                self._host.report(finding)

    def look_around(self, thread: GuestThread, call: int) -> None:
        """As `RaceReporter.look_around`."""
        arena, scene = self._arena, None
        for row, old in self._findings.items():
            if (
                arena.fault_blocks[row]["serial"]
                and arena.faults[row]["joins"] == arena.state[0]["joins"] - 1
            ):
                scene = scene or Scene(self._host, arena, thread.id, call)
                if (new := self._finding(row, scene)) and new != old:
                    self._host.withdraw(old)
                    self._host.report(new)
                    self._findings[row] = new

    def _finding(self, row: int, scene: Scene | None = None) -> Finding | None:
        kind, address, place, stack, thread, time, _ = self._arena.faults[row].item()
        flags, text = kind & (BY_WRITE | FURTHER_ON), signed(place, 32)
        name = self._host.memory.string((self._host.address_of(ANCHOR) or 0) + text).strip() if text else ""
        stack = self._stacks.readable(place >> 32, stack)
        seen = _Sighting(Fault(kind - flags), flags, address, name, stack, thread, max(time, 0))
        if seen.fault is Fault.SHARED_GENERATOR:
            message = (
                f"Several threads call `{name}` at {stack.place}. They share its one state, so they wait "
                "for its lock, and the numbers that each gets depend on the schedule. Give each iteration or "
                "thread a generator of its own."
            )
            return _finding(seen, message, f"Call of `{name}`", severity=Severity.WARNING)
        if seen.fault is Fault.UNSET:
            name = name or self._name_at(stack.place)
            name, _, lending_line = name.partition(" ")  # see passes/gcc/unset.py
            if lending_line and not any(each.line == int(lending_line) for each in stack.compiled):
                return None
            message, directive = explain_unset(name, stack, self._directives)
            places = [directive.location] if directive else []
            element = Element(name, (), next(iter(places), None), name)
            return _finding(seen, message, f"Read of `{name}`", element, places)
        return self._on_heap(row, seen, scene)

    def _name_at(self, place: Location) -> str:
        text, _, position = self._source.around(place)
        return "" if position is None else re.split(r"\W", text[position:], maxsplit=1)[0]

    def _on_heap(self, row: int, seen: _Sighting, scene: Scene | None) -> Finding:
        found = self._arena.fault_blocks[row]
        block, freeing = Block.of(found, True), int(found["freed_by"])
        element = (
            self._element(block, seen, scene) if block.serial else Element(seen.name, expression=seen.name)
        )
        history = [
            (verb, self._stacks.readable(0, stack))
            for verb, stack in (("freed", freeing), ("allocated", block.stack))
            if stack
        ]
        free = history[0][1].place if freeing else None
        origin = f" allocated at {element.allocated_at}" if element.allocated_at else ""
        whole = f"the {counted(len(block.span), 'byte')}{origin}" if block.serial else "a heap block"
        subject = f" of `{element.expression}`" if element.expression else ""
        act = ("Write" if seen.flags & BY_WRITE else "Read") + subject
        here, freed = f"at {seen.stack.place}", f"freed at {free}" if free else "freed"
        if seen.fault is Fault.OUT_OF_BOUNDS:
            side = "before the start" if seen.address < block.span.start else "past the end"
            message = f"{act} {here} is out of bounds: it lies {side} of {whole}."
        elif seen.fault is Fault.USE_AFTER_FREE:
            message = f"{act} {here} is a use after free: it lies in {whole}, which the program {freed}."
        elif seen.fault is Fault.SECOND_FREE:
            act, message = "Second free", f"Double free {here} of {whole}, which the program already {freed}."
        elif block.serial:
            offset = counted(seen.address - block.span.start, "byte")
            act, message = "Free", f"Invalid free {here}: the pointer leads {offset} into {whole}."
        else:
            home = (
                "a static variable"
                if self._host.symbol_at(seen.address)
                else "memory that is not on the heap"
            )
            act, message = "Free", f"Invalid free {here}: the pointer leads to {home}."
        evidence = [Evidence(f"The block was {verb} at {each.place}", each.places) for verb, each in history]
        places = [place for place in (free, element.allocated_at) if place]
        return _finding(seen, message, act, element, places, evidence)

    def _element(self, block: Block, seen: _Sighting, scene: Scene | None) -> Element:
        span, callers = block.span, set(seen.stack.places)
        nearest = max(span.start, min(seen.address, span.stop - 1))
        memory = self._elements.in_block(nearest, block, callers, scene)
        expression = str(memory.part or memory.name) or seen.name
        name = _SUBSCRIPT.split(expression)[0]
        is_access = seen.fault in (Fault.OUT_OF_BOUNDS, Fault.USE_AFTER_FREE) and not seen.flags & FURTHER_ON
        part = memory.part if is_access and memory.is_exact else None
        if part and nearest != seen.address:
            part = None
            with suppress(*DAMAGE):  # the subscript that the array would have there, if it went on
                owner = memory.owner if memory.owner and memory.owner.index else memory.part
                if owner and len(owner.index) == len(_SUBSCRIPT.findall(str(owner))) == 1:
                    size = owner.type.size(owner.context)
                    steps = (seen.address - owner.address) // size
                    array = replace(owner, expression=name, index=())
                    beyond = array.element(
                        (owner.index[0] + steps,), owner.type, owner.address + steps * size
                    )
                    part = beyond.part_at(seen.address)
        expression, index = (str(part), part.index) if part else (name, ())
        return Element(name, index, memory.origin, expression, len(span))


def _finding(
    seen: _Sighting,
    message: str,
    act: str,
    element: Element | None = None,
    places: Sequence[Location] = (),
    evidence: Sequence[Evidence] = (),
    severity: Severity = Severity.ERROR,
) -> Finding:
    stack, thread, time = seen.stack, seen.thread, seen.time
    first = Evidence(f"{act} at {stack.place} by thread {thread}", stack.places, thread, time)
    locations = tuple(dict.fromkeys((stack.place, *places)))
    return Finding(
        _KINDS[seen.fault], severity, message, locations, (thread,), time, (first, *evidence), element
    )
