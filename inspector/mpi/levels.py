"""Which threads may call MPI, and when."""

from enum import IntEnum

from msgspec.structs import replace

from inspector.machine.layout import MPI_STATE, MPI_STATE_BYTES
from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.mpi.library import Calling, Library
from inspector.mpi.transfers import Invocation, Transfers
from inspector.openmp.core.state import Process, Thread
from inspector.races import mpi_state
from inspector.races.records import Role
from inspector.wording import first_few

_IN_REGION, _ALSO = "in a parallel region", " The same holds at "
_PLACES_SHOWN = 6
_WORK: dict[int, str] = {Role.SINGLE: "a single construct", Role.SECTION: "a section"}


class Level(IntEnum):
    SINGLE = 0
    FUNNELED = 1
    SERIALIZED = 2
    MULTIPLE = 3


def _unassigned_work(thread: Thread) -> str:
    """A loop's chunks are left out: other threads get some too, unless the program asks who runs them."""
    if not thread.ordering or thread.member.region.size == 1:
        return ""
    if thread.task is not thread.member:
        return "" if thread.fiber.is_undeferred else "a task"
    return _WORK.get(thread.fiber.chunk_role, "") if thread.fiber.is_in_chunk else ""


class Levels:
    def __init__(self, process: Process) -> None:
        self._host, self._library, self._transfers = (
            process.host,
            process.part(Library),
            process.part(Transfers),
        )
        self._state = process.host.address_of(MPI_STATE) or 0
        self._main: Thread | None = None
        self._level = Level.MULTIPLE
        self._initialised_at = self._finalised_at = 0
        self._collectives: dict[int, int] = {}  # each communicator's byte of the state
        self._bytes_used = mpi_state.COLLECTIVES
        self._reported: set[tuple[int, bool]] = set()
        self._in_regions: Finding | None = None
        self.has_session = False  # it needs no MPI_Init

    def initialise(self, call: Invocation, level: int) -> None:
        self._main, self._level, self._initialised_at = call.thread, Level(level), call.caller

    def finalise(self, call: Invocation) -> None:
        self._finalised_at = call.caller

    def check(self, call: Invocation) -> Calling[None]:
        if not self._main and (yield from self._library.ask(call.thread, "Initialized")):  # by a host
            self._main, self._level = (
                call.thread,
                Level((yield from self._library.ask(call.thread, "Query_thread"))),
            )
            self._host.note_relatives(share_memory=False)
        fault = self._fault(call)
        if fault and (key := (call.caller, fault.startswith(_IN_REGION))) not in self._reported:
            self._reported.add(key)
            self._report(call, fault)
            yield self._library.flush()
        if self._level is Level.SERIALIZED:
            yield from self._touch(call, mpi_state.SERIALIZED, True)
        elif self._main and self._level is Level.MULTIPLE:
            yield from self._touch(call, mpi_state.LIFETIME, call.name == "Finalize")

    def note_collective(self, call: Invocation, comm: int) -> Calling[None]:
        """Under a lower level, two at once are a misuse already."""
        if self._level is Level.MULTIPLE:
            if comm not in self._collectives and self._bytes_used < MPI_STATE_BYTES:
                self._collectives[comm] = self._bytes_used
                self._bytes_used += 1
            if comm in self._collectives:
                yield from self._touch(call, self._collectives[comm], True)

    def forget(self, comm: int) -> None:
        self._collectives.pop(comm, None)

    def _touch(self, call: Invocation, offset: int, writes: bool) -> Calling[None]:
        """Two places race only once, so each sort of access has its own byte of the call instruction."""
        place = call._replace(caller=call.caller - 1 - (offset >= mpi_state.COLLECTIVES))
        return self._transfers.touch_bytes(place, self._state + offset, 1, writes)

    def _fault(self, call: Invocation) -> str:
        thread, locate = call.thread, self._host.locate
        if self.has_session:
            return ""
        if self._finalised_at:
            return f"after MPI_Finalize at {locate(self._finalised_at)}"
        if call.name in ("Init", "Init_thread"):
            return f"after MPI was initialised {self._origin()}" if self._main else ""
        if not self._main:
            return "before MPI_Init"
        if thread is not self._main and call.name == "Finalize":
            return f"though only thread {self._main.id}, which initialised MPI, may"
        if self._level >= Level.SERIALIZED:
            return ""
        is_in_team = thread.member.region.active_level > 0
        if thread is not self._main:
            how, needed = f"and is not thread {self._main.id}, which initialised MPI", Level.SERIALIZED
        elif is_in_team and (work := _unassigned_work(thread)):
            how, needed = f"in {work}, which any thread of the team may run", Level.SERIALIZED
        elif is_in_team and self._level is Level.SINGLE:
            how, needed = _IN_REGION, Level.FUNNELED
        else:
            return ""
        granted = f"{self._origin()} was granted only MPI_THREAD_{self._level.name}"
        return f"{how}. That needs at least MPI_THREAD_{needed.name}, but the call {granted}"

    def _origin(self) -> str:
        return f"at {self._host.locate(self._initialised_at)}" if self._initialised_at else "in the host"

    def _report(self, call: Invocation, fault: str) -> None:
        thread = call.thread
        thread.return_address = call.caller
        stack = self._host.call_stack(thread)
        place = next((frame for frame in stack if frame.line), self._host.locate(call.caller))
        evidence = Evidence(f"Thread {thread.id} calls MPI_{call.name}", stack, thread.id, thread.clock)
        message = f"Thread {thread.id} calls MPI_{call.name} at {place} {fault}."
        finding = Finding(
            FindingKind.MPI_MISUSE, Severity.ERROR, message, (place,), (thread.id,), thread.clock, (evidence,)
        )
        if fault.startswith(_IN_REGION):
            finding = self._with_earlier(finding)
        self._host.report(finding)

    def _with_earlier(self, finding: Finding) -> Finding:
        """One edit of MPI_Init cures them all, so they are one finding."""
        if earlier := self._in_regions:
            self._host.withdraw(earlier)
            places = tuple(dict.fromkeys(earlier.locations + finding.locations))
            others = f"{_ALSO}{first_few([*map(str, places[1:])], _PLACES_SHOWN, str)}." * (len(places) > 1)
            finding = replace(
                earlier,
                message=earlier.message.partition(_ALSO)[0] + others,
                locations=places,
                evidence=earlier.evidence + finding.evidence,
            )
        self._in_regions = finding
        return finding
