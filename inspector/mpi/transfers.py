"""A buffer is accessed from its call until its completion.

As in MUST, a nonblocking call's accesses are made by a logical thread of its own, which the completion joins.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from inspector.machine.guest import Call
from inspector.model.verdict import Gap
from inspector.mpi.datatypes import Datatypes, Layout
from inspector.mpi.library import Calling, Library
from inspector.mpi.operations import Span
from inspector.openmp.core.state import Process, Thread
from inspector.races.logical_threads import Fiber


class Invocation(NamedTuple):
    """One call that the program makes."""

    thread: Thread
    name: str  # without `MPI_`
    caller: int  # its return address
    is_fortran: bool = False


class Buffer(NamedTuple):
    address: int
    elements: int
    layout: Layout
    writes: bool


@dataclass
class Transfer:
    call: Invocation
    purpose: str  # such as " from rank 1 with tag 0"
    buffers: Sequence[Buffer]
    fiber: Fiber | None = None

    @property
    def size(self) -> int:
        return sum(buffer.elements * buffer.layout.size for buffer in self.buffers)


class Transfers:
    def __init__(self, process: Process) -> None:
        self._host, self._ordering = process.host, process.ordering
        self._library, self._datatypes = process.part(Library), process.part(Datatypes)
        self._touch = process.host.stub_call("__inspector_mpi_touch").function
        self.pending: dict[int, Transfer] = {}  # by request
        self.persistent: dict[int, Transfer] = {}
        self.remote: dict[int, list[Transfer]] = defaultdict(list)  # by window
        self._unchecked: set[int] = set()

    def buffers(self, call: Invocation, spans: Iterable[Span] | None) -> Calling[list[Buffer]]:
        buffers = []
        for address, count, datatype, writes, first in spans or ():
            if count > 0 and address != self._library.interface.in_place:
                layout = yield from self._datatypes.layout(call.thread, datatype)
                buffers.append(Buffer(address + first * layout.extent, count, layout, writes))
        if spans is None or any(each.layout.size and not each.layout.run_count for each in buffers):
            self.note_unchecked(call)
        return buffers

    def note_unchecked(self, call: Invocation) -> None:
        if self._ordering and call.caller not in self._unchecked:
            self._unchecked.add(call.caller)
            message = f"The buffers of MPI_{call.name} were not checked for races."
            self._host.note_gap(Gap(message, (self._host.locate(call.caller),)))

    def touch(self, call: Invocation, buffers: Sequence[Buffer]) -> Calling[None]:
        """As accesses of whatever the thread is running now."""
        for address, count, layout, writes in buffers if self._ordering else ():
            if layout.is_dense:
                offset = call.thread.memory.read(layout.runs)
                yield from self.touch_bytes(call, address + offset, count * layout.size, writes)
            else:
                runs = layout.extent, layout.runs, layout.run_count
                yield Call(self._touch, (address, count, *runs, writes, call.caller))

    def touch_bytes(self, call: Invocation, address: int, size: int, writes: bool = True) -> Calling[None]:
        if self._ordering:
            yield self._host.stub_call("__inspector_runtime_access", address, size, writes, call.caller)

    def begin(self, transfer: Transfer) -> Calling[Transfer]:
        if self._ordering and transfer.buffers:
            thread = transfer.call.thread
            thread.return_address = transfer.call.caller
            transfer.fiber = self._ordering.transfer_begin(thread)
            yield from self.touch(transfer.call, transfer.buffers)
            self._ordering.transfer_leave(thread)
        return transfer

    def complete(self, thread: Thread, transfer: Transfer | None) -> None:
        if self._ordering and transfer and transfer.fiber:
            self._ordering.transfer_complete(thread, transfer.fiber)

    def complete_remote(self, thread: Thread, window: int) -> None:
        for transfer in self.remote.pop(window, ()):
            self.complete(thread, transfer)

    def complete_requests(self, thread: Thread, requests: Iterable[int]) -> None:
        for request in requests:
            self.complete(thread, self.pending.pop(request, None))
