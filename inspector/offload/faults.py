"""Turns a faulty access or clause into a finding."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from inspector.ir.names import short_name
from inspector.machine import device_codes as codes
from inspector.machine.guest import GuestThread, Host
from inspector.model.finding import Element, Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.outlined import is_generated
from inspector.offload import items
from inspector.offload.causes import Causes, Explanation
from inspector.offload.clauses import name_of
from inspector.offload.environment import Environment, Loss, Misuse
from inspector.offload.items import Item, Use
from inspector.offload.shadow import Shadow
from inspector.offload.storage import Mapping
from inspector.races.call_stacks import Stack
from inspector.races.elements import RacedMemory
from inspector.races.findings import element_of
from inspector.races.witness import Witness

_OF_VALUES = codes.BYTE_STALE | codes.BYTE_OUTDATED | codes.BYTE_UNSET


class Launch(NamedTuple):
    """A target region that is running."""

    place: Location
    thread: GuestThread
    listed: Sequence[Item]


class Faults:
    def __init__(self, host: Host, environment: Environment, shadow: Shadow, witness: Witness) -> None:
        self._host, self._environment, self._shadow, self._witness = host, environment, shadow, witness
        self._known = set[object]()
        self.threads: dict[int, GuestThread] = {}  # that have met a construct, the initial one first

    def of_clause(self, misuse: Misuse, use: Use, mapping: Mapping | None, room: int) -> None:
        thread, place = self.threads[use.thread], use.construct.place
        if self._is_new(misuse, place, use.item.name):
            stack = self._witness.stack(thread)
            element = _element(self._memory(use.item.begin, stack, thread))
            causes = Causes(self._host, self._shadow.last_writer, element.expression, None)
            evidence = Evidence(f"The construct at {place}", stack.places, thread.id, thread.clock)
            explanation = causes.of_misuse(misuse, use, mapping, room)
            self._report(_capitalised(str(causes.clause(use))), place, evidence, element, explanation)

    def of_access(
        self, thread: GuestThread, launch: Launch | None, address: int, size: int, state: int
    ) -> None:
        mapping, original = self._mapping_at(address)
        loss, region = self._environment.loss_at(original), launch.place if launch else None
        if mapping and mapping.is_paired and state & codes.BYTE_STALE:
            self._environment.storage.excuse_pointers(mapping)
            if not any(part.states[0] & _OF_VALUES for (part,) in self._shadow.stretches(1, address)):
                return
        if state & _OF_VALUES:
            self._forgive(mapping, loss, original, address, size, bool(launch))
        # To name the element takes long, so what is plainly a repeat is dropped first.
        blamed = mapping.origin if mapping else loss and loss.use
        fault, blame = state & ~codes.BYTE_WRITTEN, blamed and (blamed.construct.place, blamed.item.name)
        if not self._is_new(fault, region, blame, thread.return_address):
            return
        stack = self._witness.stack(thread)
        memory = self._memory(
            original if mapping is None or mapping.host else address,
            stack,
            (launch.thread if launch else thread),
        )
        element = _element(memory)
        if mapping and mapping.host and state & codes.BYTE_ABSENT and mapping.host not in memory.whole:
            memory = self._memory(mapping.host, stack, launch.thread if launch else thread)
            element = _element(memory)  # the address lies outside the variable too
            element = replace(element, index=(), expression=element.name)
        pointer = self._pointer_to(memory, launch) if launch else ""
        if pointer and not element.name:
            element = replace(element, name=pointer, expression=f"{pointer}[]")
        causes = Causes(self._host, self._shadow.last_writer, element.expression, region)
        is_foreign = state & codes.BYTE_FOREIGN
        why = (
            causes.of_foreign(mapping, pointer)
            if is_foreign
            else causes.of_access(state, mapping, loss, original)
        )
        if not self._is_new(fault, region, tuple(map(str, why.clauses)) or element.name):
            return
        name = element.expression or next((each.variable for each in why.clauses if each.item), "")
        subject, verb = f"`{name}`" if name else "memory", "write" if state & codes.BYTE_WRITTEN else "read"
        actor, side = (f"The target region at {region}", "device") if region else ("The host", "host")
        text = f"{verb.capitalize()} of {subject} at {stack.place} by thread {thread.id}, on the {side}"
        evidence = Evidence(text, stack.places, thread.id, thread.clock)
        self._report(f"{actor} {verb}s {subject} at {stack.place}", stack.place, evidence, element, why)

    def _mapping_at(self, address: int) -> tuple[Mapping | None, int]:
        """On either side, or beside a section. Also gives the host's address for it."""
        environment = self._environment
        if not (block := environment.storage.owner_of(address)):
            return environment.find(address), address
        mapping = block if block.host else environment.associated(address) or block
        return mapping, address - mapping.device + mapping.host

    def _memory(self, address: int, stack: Stack, thread: GuestThread) -> RacedMemory:
        if block := self._environment.storage.owner_of(address):
            return RacedMemory(address, block.span)
        return self._witness.memory(
            address, stack, [*dict.fromkeys([thread, next(iter(self.threads.values()))])]
        )

    def _pointer_to(self, memory: RacedMemory, launch: Launch) -> str:
        """The name of the region's own pointer into the same variable or block."""
        pointers = (each for each in launch.listed if each.flags & items.LITERAL or not each.size)
        nearest = max(
            (each for each in pointers if each.base in memory.whole and each.base <= memory.address),
            default=None,
        )
        return name_of(nearest, self._host.memory) if nearest else ""

    def _forgive(
        self,
        mapping: Mapping | None,
        loss: Loss | None,
        original: int,
        address: int,
        size: int,
        on_device: bool,
    ) -> None:
        """One finding stands for a whole mapping. For unset bytes, the device goes on with the host's."""
        ranges = [(address, size)]
        if mapping and mapping.holds_all(original, 1):
            host, device = self._environment.storage.sides(mapping)
            ranges.append((device if on_device else host, mapping.size))
            for own, hosts in self._shadow.stretches(
                mapping.size * (on_device and mapping.is_paired), device, host
            ):
                unset = (own.states & codes.BYTE_UNSET).astype(bool) & (own.values == own.seen)
                own.values[unset] = hosts.values[unset]
        elif loss:
            ranges.append((loss.mapping.host, loss.mapping.size))
        for start, length in ranges:
            for (part,) in self._shadow.stretches(length, start):
                part.states[(part.states & _OF_VALUES).astype(bool)] = codes.BYTE_SHARED ^ part.flip

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._known
        self._known.add(key)
        return is_new

    def _report(
        self, start: str, place: Location, access: Evidence, element: Element, why: Explanation
    ) -> None:
        clauses = {str(each): each for each in why.clauses if each.place.line}
        evidence = [access]
        if why.writer:
            writer = _frame(self._host.locate(why.writer))
            evidence.append(Evidence(f"The write that it does not see, at {writer}", (writer,)))
        for text, clause in clauses.items():
            evidence.append(
                Evidence(_capitalised(text), (_frame(clause.place),), clause.use.thread, clause.use.time)
            )
        places = {
            (each.file, each.line): _frame(each) for each in (clause.place for clause in clauses.values())
        }
        places.pop((place.file, place.line), None)
        finding = Finding(
            FindingKind.BAD_MAPPING,
            Severity.ERROR,
            f"{start}{why.problem} {why.cause.text}",
            locations=(place, *places.values()),
            threads=(access.thread or 0,),
            time=access.time,
            evidence=tuple(evidence),
            memory=element if element.name else None,
            cause=why.cause,
        )
        self._host.report(finding)


def _element(memory: RacedMemory) -> Element:
    return element_of(memory, str(memory.part or memory.name))


def _frame(place: Location) -> Location:
    name = place.function
    return replace(place, function="the target region" if is_generated(name) else short_name(name))


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
