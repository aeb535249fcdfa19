"""Reads and writes of files, and the other collective calls on them."""

from collections.abc import Sequence
from itertools import product

from inspector.algorithms.integers import signed
from inspector.mpi.library import Calling, Library
from inspector.mpi.lifetimes import await_sharers
from inspector.mpi.operations import Span
from inspector.mpi.table import HANDLERS, handles
from inspector.mpi.transfers import Invocation, Transfer, Transfers


@handles("File_set_view File_set_size File_set_info File_set_atomicity File_preallocate File_sync")
def _call_together(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    library = call.thread.process.part(Library)
    yield from await_sharers(call, library.handle(arguments[0]))
    return (yield from library.call(call.name, *arguments[:6]))


def _move(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    library, transfers = call.thread.process.part(Library), call.thread.process.part(Transfers)
    is_blocking, has_offset = not call.name.startswith("File_i"), "_at" in call.name
    if is_blocking and call.name.endswith(("_all", "_ordered")):
        yield from await_sharers(call, library.handle(arguments[0]))
    if error := (yield from library.call(call.name, *arguments[:6])):
        return error
    address, count, datatype, request = arguments[1 + has_offset :][:4]
    buffers = yield from transfers.buffers(
        call, [Span(address, signed(count, 32), datatype, "read" in call.name)]
    )
    if is_blocking:
        yield from transfers.touch(call, buffers)
    else:
        (handle,) = library.handles_at(request)
        transfers.complete_requests(call.thread, [handle])
        transfers.pending[handle] = yield from transfers.begin(Transfer(call, "", buffers))
    return 0


for _verb, _how in product(("read", "write", "iread", "iwrite"), ("", "_at", "_all", "_at_all", "_shared")):
    HANDLERS[f"File_{_verb}{_how}"] = _move
handles("File_read_ordered File_write_ordered")(_move)
