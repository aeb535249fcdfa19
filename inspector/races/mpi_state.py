"""MPI calls that must not overlap are checked as races, on bytes that stand for the library's state."""

from msgspec.structs import replace

from inspector.machine.guest import Host
from inspector.machine.layout import MPI_STATE, MPI_STATE_BYTES
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.races.race import Race

SERIALIZED, LIFETIME, COLLECTIVES = range(3)  # from the last on, a byte for each communicator
_RULES = (
    "MPI_THREAD_SERIALIZED allows one call at a time: they need a common lock or a barrier, "
    "or MPI_THREAD_MULTIPLE.",
    "All threads must have finished their calls before MPI_Finalize.",
    "Collective calls on one communicator must come in the same order on all ranks: order them, "
    "or give each thread a duplicate of the communicator.",
)


def is_misuse(host: Host, race: Race) -> bool:
    start = host.address_of(MPI_STATE)
    return start is not None and 0 <= race.memory.address - start < MPI_STATE_BYTES


def misuse_finding(host: Host, race: Race) -> Finding:
    rule = _RULES[min(race.memory.address - (host.address_of(MPI_STATE) or 0), COLLECTIVES)]
    earlier, later = race.accesses
    return Finding(
        FindingKind.MPI_MISUSE,
        Severity.ERROR,
        f"Nothing orders the MPI calls at {earlier.place} and {later.place}. {rule}",
        tuple(dict.fromkeys((earlier.place, later.place))),
        tuple(dict.fromkeys((earlier.thread, later.thread))),
        max(earlier.time, later.time),
        tuple(
            replace(each.evidence("", None), text=f"Thread {each.thread} calls MPI") for each in race.accesses
        ),
        accepted_by=race.accepted_by,
    )
