"""Finds ranks that wait for each other.

A rank is *stalled* while all of its threads that could go on wait in MPI. After a while it votes, in a
nonblocking collective call on a communicator of our own, on whether it has moved since its last vote. It goes
on polling between rounds, so a message under way arrives. After two rounds in which no rank has moved, none
ever will.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from inspector.model.finding import Evidence, Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.mpi.library import Calling, Library
from inspector.mpi.transfers import Invocation, Transfer
from inspector.openmp.core.state import Process, Thread
from inspector.wording import first_few

_PATIENCE = 250  # polls between two votes, of a millisecond or more each
_BYTES_IN_A_POLL = 1 << 17  # at least, of a long message
_STILL_ROUNDS = 2
_BALLOT_BYTES = 4096
_MOST_WAITS, _MOST_FRAMES, _MOST_CLAUSES = 4, 6, 8


class Wait(NamedTuple):
    call: Invocation
    transfers: Sequence[Transfer]  # that it waits for


class _Waiter(Struct, array_like=True, frozen=True):
    thread: int
    text: str  # follows "waits"
    stack: tuple[Location, ...]


class _Ballot(Struct, array_like=True):
    has_moved: bool
    waiters: list[_Waiter]


class Stalls:
    def __init__(self, process: Process) -> None:
        self._host, self._memory, self._library = process.host, process.memory, process.part(Library)
        self.is_watching = False  # only while all that could answer are in MPI_COMM_WORLD
        self.last_comm = 0  # of our own too, for the end
        self._has_moved, self._is_voting = True, False
        self._polls = self._rounds = self._still_rounds = 0

    def start(self, thread: Thread) -> Calling[None]:
        library, world, cell = (
            self._library,
            self._library.interface.world,
            self._library.scratch(thread).first,
        )
        self._rank = yield from library.ask(thread, "Comm_rank", world)
        self._size = yield from library.ask(thread, "Comm_size", world)
        comms = []
        for arguments in (("Comm_dup", world), ("Comm_dup", world), ("Comm_get_parent",)):
            yield from library.call(*arguments, cell)
            comms += library.handles_at(cell)
        self._comm, self.last_comm, parent = comms
        self.is_watching = parent == library.interface.comm_null
        self._request, self._own = self._memory.allocate(8), self._memory.allocate(_BALLOT_BYTES)
        self._all = self._memory.allocate(self._size * _BALLOT_BYTES)

    def note_progress(self) -> None:
        self._has_moved, self._polls = True, 0

    def note_stall(self, thread: Thread, waits: Sequence[Wait], size: int) -> Calling[None]:
        """For each poll. `size` is how many bytes may be under way."""
        self._polls += 1
        if self._is_voting:
            library, flag = self._library, self._library.scratch(thread).second
            yield from library.call("Test", self._request, flag, library.interface.status_ignore)
            if self._memory.read(flag, 4):
                self._is_voting, self._polls = False, 0
                yield from self._count(thread)
        elif self.is_watching and self._polls > _PATIENCE + size // _BYTES_IN_A_POLL:
            yield from self._vote(waits)

    def finish(self, thread: Thread) -> Calling[None]:
        """Once all ranks have come to MPI_Finalize: a round that any has begun must end."""
        library, byte = self._library, self._library.interface.byte
        own, everyones = library.scratch(thread).first, self._memory.allocate(8 * self._size)
        self._memory.write(own, self._rounds)
        yield from library.call("Allgather", own, 8, byte, everyones, 8, byte, self.last_comm)
        while self._is_voting or self._rounds < self._memory.array(everyones, "i8", self._size).max():
            if not self._is_voting:
                yield from self._vote(())
            yield from library.call("Wait", self._request, library.interface.status_ignore)
            self._is_voting = False
        for comm in (self._comm, self.last_comm):
            self._memory.write(own, comm)
            yield from library.call("Comm_free", own)
        self.last_comm = 0

    def _vote(self, waits: Sequence[Wait]) -> Calling[None]:
        waiters = [*map(self._describe, waits[:_MOST_WAITS])]
        while len(data := msgspec.json.encode(_Ballot(self._has_moved, waiters))) > _BALLOT_BYTES:
            waiters.pop()
        self._memory.view(self._own, _BALLOT_BYTES)[:] = data.ljust(_BALLOT_BYTES)
        self._has_moved, self._is_voting = False, True
        self._rounds += 1
        block = _BALLOT_BYTES, self._library.interface.byte
        yield from self._library.call(
            "Iallgather", self._own, *block, self._all, *block, self._comm, self._request
        )

    def _describe(self, wait: Wait) -> _Waiter:
        call, locate = wait.call, self._host.locate
        call.thread.return_address = call.caller
        stack = tuple(frame for frame in self._host.call_stack(call.thread) if frame.line)[:_MOST_FRAMES]
        stack = stack or (locate(call.caller),)
        causes = [
            each.purpose
            if each.call == call
            else f" for the MPI_{each.call.name} at {locate(each.call.caller)}{each.purpose}"
            for each in wait.transfers
        ]
        text = f"at {stack[0]} in MPI_{call.name}{first_few(causes, 3, str).replace(',  ', ', ')}"
        return _Waiter(call.thread.id, text, stack)

    def _count(self, thread: Thread) -> Calling[None]:
        blocks = (
            self._memory.view(self._all + rank * _BALLOT_BYTES, _BALLOT_BYTES) for rank in range(self._size)
        )
        ballots = [msgspec.json.decode(block, type=_Ballot) for block in blocks]
        self._still_rounds = 0 if any(each.has_moved for each in ballots) else self._still_rounds + 1
        if self._still_rounds == _STILL_ROUNDS:
            self._host.report(self._finding(ballots, thread.clock))
            yield self._library.flush()
            yield from self._library.call("Barrier", self._comm)  # the launcher kills all when the first ends
            self._host.hang()

    def _finding(self, ballots: Sequence[_Ballot], time: int) -> Finding:
        """Every rank makes the same, but for the threads that it knows."""
        alike = defaultdict[str, list[tuple[int, _Waiter]]](list)
        for rank, ballot in enumerate(ballots):
            for waiter in ballot.waiters:
                alike[waiter.text].append((rank, waiter))
        evidence = []
        for text, group in alike.items():
            ranks = [*dict.fromkeys(str(rank) for rank, _ in group)]
            who = (
                f"ranks {first_few(ranks, _MOST_CLAUSES, str)} wait"
                if ranks[1:]
                else f"rank {ranks[0]} waits"
            )
            own = next((waiter.thread for rank, waiter in group if rank == self._rank), None)
            evidence.append(Evidence(f"{who} {text}", group[0][1].stack, own, None if own is None else time))
        story = "; ".join(each.text for each in evidence[:_MOST_CLAUSES])
        rest = "; more wait elsewhere" if evidence[_MOST_CLAUSES:] else ""
        return Finding(
            FindingKind.DEADLOCK,
            Severity.ERROR,
            f"Deadlock between ranks: {story}{rest}.",
            tuple(dict.fromkeys(each.stack[0] for each in evidence)),
            tuple(waiter.thread for waiter in ballots[self._rank].waiters),
            time,
            tuple(evidence),
            ranks=tuple(range(self._size)),
        )
