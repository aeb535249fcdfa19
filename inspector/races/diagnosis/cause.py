"""Asks each kind of cause in turn, from the most particular."""

from collections.abc import Sequence

from msgspec.structs import replace

from inspector.machine.guest import Host
from inspector.model.cause import Cause, CauseKind
from inspector.model.directive import Directive
from inspector.model.outlined import Outlined, outlined_kind
from inspector.races.diagnosis.conflict import Conflict, variable_in
from inspector.races.diagnosis.guards import by_roles, guard_cause
from inspector.races.diagnosis.ordering import barrier_cause, task_cause
from inspector.races.diagnosis.sharing import sharing_cause
from inspector.races.diagnosis.storage import storage_cause
from inspector.races.race import Access, Race
from inspector.races.records import Role
from inspector.statements.sources import Sources


class Diagnostician:
    def __init__(self, host: Host, directives: Sequence[Directive]) -> None:
        self._host, self._sources = host, Sources(directives)
        self._known: dict[object, tuple[Sequence[Race], Cause]] = {}  # it holds the races for their ids

    def cause_of(self, races: Sequence[Race], all_races: Sequence[Race]) -> Cause:
        """Of the first race's variable. A finding is put into words again whenever any race is added."""
        first = races[0]
        own = [race for race in races if variable_in(race) == variable_in(first)]
        scalars = frozenset(
            variable_in(race)
            for race in all_races
            if not race.memory.is_array and race.later.stack.construct == first.later.stack.construct
        )
        if (key := (*map(id, own), scalars)) not in self._known:
            conflict = Conflict(own, self._sources, scalars - {variable_in(first), ""})
            self._known[key] = own, self._with_schedule(first, self._diagnose(conflict))
        return self._known[key][1]

    def _diagnose(self, conflict: Conflict) -> Cause:
        earlier, later = conflict.first.accesses
        if transfer := next((each for each in (earlier, later) if each.role is Role.TRANSFER), None):
            text = (
                f"The buffer belongs to the MPI call at {transfer.place} until that completes: "
                "wait for it first, and order other threads after the wait."
            )
            return Cause(CauseKind.UNSETTLED, text)
        if copy := next(filter(self._is_clauses, (earlier, later)), None):
            text = (
                f"A clause of the construct at {copy.place} copies it to or from the device: "
                "order that with `depend`, a taskwait or a barrier, or map a smaller section."
            )
            return Cause(CauseKind.UNSETTLED, text, conflict.variable)
        if stored := storage_cause(conflict, self._host.symbol_at(conflict.first.memory.address)):
            return stored
        guarded, barrier = guard_cause(earlier, later, conflict.variable), barrier_cause(conflict)
        if barrier and barrier.kind is CauseKind.NOWAIT:
            return barrier
        return (
            guarded
            or sharing_cause(conflict)
            or task_cause(conflict)
            or barrier
            or Cause(CauseKind.UNSETTLED, by_roles(earlier, later), conflict.variable)
        )

    def _is_clauses(self, access: Access) -> bool:
        """The runtime's accesses have no name, and lie in no code of the construct's."""
        if access.role is Role.COPY:
            return True
        file, line = access.place.file, access.place.line
        around = (each for each in self._sources.within(file, 0, line) if each.name.startswith("target"))
        is_generated = any(
            outlined_kind(each.function) is Outlined.REGION for each in access.stack.compiled[:1]
        )
        return not (access.name or is_generated) and any(line == each.lines.first for each in around)

    def _with_schedule(self, race: Race, cause: Cause) -> Cause:
        earlier, later = race.accesses
        roles = {earlier.role, later.role}
        if earlier.thread != later.thread or roles == {Role.SIMD_LANE} or Role.TRANSFER in roles:
            return cause
        luck = "One thread happened to run both; another schedule or team size would part them."
        return replace(cause, text=f"{cause.text} {luck}")
