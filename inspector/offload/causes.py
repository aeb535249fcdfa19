"""Says why an access or a clause is faulty, and what to change."""

from collections.abc import Callable
from typing import NamedTuple

from inspector.machine import device_codes as codes
from inspector.machine.guest import Host
from inspector.model.cause import Cause, CauseKind
from inspector.model.location import Location
from inspector.offload import items
from inspector.offload.clauses import MapClause, clause_of, root_of
from inspector.offload.environment import Loss, Misuse
from inspector.offload.items import Use
from inspector.offload.storage import Mapping
from inspector.wording import counted


class Explanation(NamedTuple):
    problem: str  # goes on from "The host reads `a[3]` at a.c:9", or from the clause
    cause: Cause  # its text is the cure
    clauses: tuple[MapClause, ...] = ()  # the one to change comes first
    writer: int = 0  # the return address of the write that the reader does not see


class Causes:
    """For one fault. `expression` names its element, and `region` is None on the host."""

    def __init__(
        self, host: Host, last_writer: Callable[[int], int], expression: str, region: Location | None
    ) -> None:
        self._host, self._last_writer, self._expression, self._region = host, last_writer, expression, region

    def clause(self, use: Use) -> MapClause:
        return clause_of(use, self._host.memory, self._expression)

    def of_misuse(self, misuse: Misuse, use: Use, mapping: Mapping | None, room: int) -> Explanation:
        clause = self.clause(use)
        if mapping:
            other = self.clause(mapping.origin)
            problem = f" overlaps {other}, which is still mapped, but does not lie within it."
            cure = "Give both the same section, or map the larger one first."
            return Explanation(problem, _other(cure, clause), (clause, other))
        if misuse is Misuse.NOT_PRESENT:
            problem = " has the `present` modifier, but the data is not on the device."
            return Explanation(problem, _other("Map it beforehand.", clause), (clause,))
        problem = f" covers {counted(use.item.size, 'byte')}, but only {room:,} lie in the variable or block."
        return Explanation(problem, _other("Shorten the section.", clause), (clause,))

    def of_access(self, state: int, mapping: Mapping | None, loss: Loss | None, original: int) -> Explanation:
        if state & codes.BYTE_ABSENT:
            return self._absent(mapping, original)
        if mapping and state & codes.BYTE_STALE:
            return self._stale_on_device(mapping) if self._region else self._stale_on_host(mapping)
        came_from_host = not (self._region and mapping) or mapping.origin.item.flags & items.TO
        if loss and (state & codes.BYTE_OUTDATED or (came_from_host and loss.state == codes.BYTE_UNSET)):
            return self._lost(loss, original)
        if mapping:
            return self._unset(mapping)
        return Explanation(", which has no valid value.", _other("Copy it from the device first."))

    def of_foreign(self, mapping: Mapping | None, pointer: str) -> Explanation:
        """`pointer` names the region's own that leads there, if any does."""
        clauses = (self.clause(mapping.origin),) if mapping else ()
        if not self._region:
            cure = "Use the host's own pointer, outside `use_device_ptr`, or copy with `omp_target_memcpy`."
            return Explanation(" through a device pointer.", _other(cure), clauses)
        if clauses:
            return Explanation(
                f" in the host's memory, though {clauses[0]} has put a copy on the device: "
                "the pointer that leads there is not attached.",
                _other("Map what holds the pointer first, and then the section through that pointer."),
                clauses,
            )
        expression = self._expression
        name = pointer or expression.rpartition("[")[0] or expression.rpartition("(")[0]
        section = f"{name}[0:length]" if pointer or expression.endswith("]") else name
        cure = (
            f"Add `map(tofrom: {section})`." if name else "Add a `map` clause for what the pointer points to."
        )
        cause = Cause(CauseKind.MISSING_MAP, cure, name, "tofrom", place=self._region)
        return Explanation(", which is in the host's memory and is not mapped.", cause)

    def _absent(self, mapping: Mapping | None, original: int) -> Explanation:
        if mapping is None:
            name = root_of(self._expression) or "..."
            cause = Cause(
                CauseKind.MAP_TYPE, f"Add `map(tofrom: {name})`.", name, "tofrom", place=self._region
            )
            return Explanation(", a `declare target link` variable that is not mapped there.", cause)
        clause = self.clause(mapping.origin)
        if mapping.ending and (mapping.holds_all(original, 1) or not mapping.host):
            ending = self.clause(mapping.ending)
            problem = f", which is no longer on the device: {ending} has removed it."
            return Explanation(problem, _other("Move that behind this use.", ending), (ending, clause))
        distance = max(mapping.host - original, original - mapping.host - mapping.size)
        side = "before" if original < mapping.host else "past the end of"
        where = (
            f"{counted(distance, 'byte') if distance else 'just'} {side} the {counted(mapping.size, 'byte')}"
        )
        cure = f"{'Widen the section' if mapping.host else 'Allocate more'}, or correct the index."
        cause = Cause(CauseKind.SHORT_SECTION, cure, clause.item, clause.map_type, place=clause.place)
        return Explanation(f", outside the mapped section: {where} of {clause}.", cause, (clause,))

    def _unset(self, mapping: Mapping) -> Explanation:
        clause, start = self.clause(mapping.origin), ", which is unset on the device:"
        flags = clause.use.item.flags
        if not mapping.host:
            problem = f"{start} nothing has been written to the block from {clause}."
            return Explanation(problem, _other("Fill it with `omp_target_memcpy`."), (clause,))
        if mapping.latest and self.clause(mapping.latest).is_written:
            return self._not_copied(start, mapping.latest, mapping, "to")
        if flags & items.PRIVATE:
            return Explanation(f"{start} it is private there.", _other("Make it `firstprivate`."), (clause,))
        if clause.is_call:
            return Explanation(f"{start} {clause} copies nothing.", self._update("to", clause), (clause,))
        if clause.map_type == "alloc" and not (clause.is_written or flags & items.OF_MAPPER):
            problem = f"{start} the construct at {clause.place} maps only other members."
            return Explanation(problem, _other("Map this one too.", clause), (clause,))
        cause = _retyped(clause, "tofrom" if clause.map_type == "from" else "to")
        return Explanation(f"{start} {clause} does not copy it there.", cause, (clause,))

    def _not_copied(self, start: str, use: Use, mapping: Mapping, way: str, writer: int = 0) -> Explanation:
        idle, origin = self.clause(use), self.clause(mapping.origin)
        always = f", or write {idle.spelled(f'always, {idle.map_type}')}"
        problem = f"{start} {idle} copies nothing, because {origin} has it mapped too."
        return Explanation(problem, self._update(way, idle, always), (idle, origin), writer)

    def _stale_on_device(self, mapping: Mapping) -> Explanation:
        writer, origin = self._last_writer(mapping.host), self.clause(mapping.origin)
        start = f", which is stale on the device: the host has changed it{self._at(writer)}"
        if mapping.latest and self.clause(mapping.latest).is_written:
            return self._not_copied(f"{start}, and", mapping.latest, mapping, "to", writer)
        return Explanation(
            f"{start}, since {origin} mapped it.", self._update("to", origin), (origin,), writer
        )

    def _stale_on_host(self, mapping: Mapping) -> Explanation:
        writer, origin = self._last_writer(mapping.for_code(mapping.host)), self.clause(mapping.origin)
        start = f", which is stale on the host: the device has changed it{self._at(writer)}, and"
        if mapping.kept and self.clause(mapping.kept).is_written:
            return self._not_copied(start, mapping.kept, mapping, "from", writer)
        problem = f"{start} {origin} still has it mapped."
        return Explanation(problem, self._update("from", origin), (origin,), writer)

    def _lost(self, loss: Loss, address: int) -> Explanation:
        clause, origin, writer = (
            self.clause(loss.use_at(address)),
            self.clause(loss.mapping.origin),
            loss.writer,
        )
        if loss.state == codes.BYTE_UNSET:
            problem = f", which is unset: {clause} has copied it from the device, where nothing wrote it."
            better = "to" if origin.map_type == "alloc" else "tofrom"
            return Explanation(
                problem, _retyped(origin, better, origin.place != clause.place), (origin, clause)
            )
        if loss.state == codes.BYTE_STALE:
            side, other, way = ("device", "host", "from") if loss.to_device else ("host", "device", "to")
            cure = f"Add `target update {way}({clause.item})` after that write, or do not copy it."
            return Explanation(
                f", which is stale: {clause} has overwritten what the {side} wrote{self._at(writer)} "
                f"with the {other}'s older value.",
                Cause(CauseKind.MISSING_UPDATE, cure, clause.item, way, place=clause.place),
                (clause,),
                writer,
            )
        problem = f", which is stale: the device has changed it{self._at(writer)}, but {clause}"
        if clause.is_call or clause.use.item.flags & items.FROM:
            cure = f"Add `target update from({origin.item})` before that."
            cause = Cause(CauseKind.MISSING_UPDATE, cure, origin.item, "from", place=clause.place)
        else:
            cause = _retyped(clause, "tofrom" if clause.map_type == "to" else "from")
        return Explanation(f"{problem} does not copy it back.", cause, (clause,), writer)

    def _update(self, way: str, clause: MapClause, otherwise: str = "") -> Cause:
        cure = f"Add `target update {way}({clause.item})` before the {'region' if self._region else 'read'}"
        return Cause(CauseKind.MISSING_UPDATE, f"{cure}{otherwise}.", clause.item, way, place=self._region)

    def _at(self, writer: int) -> str:
        return f" at {self._host.locate(writer)}" if writer else ""


def _retyped(clause: MapClause, map_type: str, is_named: bool = False) -> Cause:
    cure = f"Change {clause if is_named else 'that'} to {clause.spelled(map_type)}."
    return Cause(CauseKind.MAP_TYPE, cure, clause.item, map_type, place=clause.place)


def _other(cure: str, clause: MapClause | None = None) -> Cause:
    return Cause(
        CauseKind.OTHER_MAPPING, cure, clause.item if clause else "", place=clause.place if clause else None
    )
