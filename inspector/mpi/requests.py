"""The calls that start and complete requests, and one-sided transfers."""

from collections.abc import Sequence
from dataclasses import replace

from inspector.algorithms.integers import signed
from inspector.mpi.deadlock import Wait
from inspector.mpi.library import Calling, Library
from inspector.mpi.lifetimes import await_sharers
from inspector.mpi.operations import Span
from inspector.mpi.table import handles, touch_result
from inspector.mpi.transfers import Invocation, Transfer, Transfers
from inspector.mpi.waiting import Waiting


@handles("Wait Waitall Waitany Waitsome Test Testall Testany Testsome")
def _complete(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    thread, verb, which = call.thread, call.name[:4], call.name[4:]
    library, transfers, memory = thread.process.part(Library), thread.process.part(Transfers), thread.memory
    count, array = (signed(arguments[0], 32), arguments[1]) if which else (1, arguments[0])
    requests = library.handles_at(array, count)
    flag_at = {"": 1, "all": 2, "any": 3, "some": 2}[which]  # of the test; the last is how many are complete
    arguments = [*arguments[:5]]
    wait = Wait(call, [transfers.pending[each] for each in requests if each in transfers.pending])
    if verb == "Test":
        error = yield from library.call(call.name, *arguments)
        yield from thread.process.part(Waiting).note_test(
            wait, bool(error or memory.read(arguments[flag_at], 4))
        )
    else:
        if which != "some":
            arguments.insert(flag_at, library.scratch(thread).first)
        error = yield from thread.process.part(Waiting).poll(
            wait, f"Test{which}", arguments, arguments[flag_at]
        )
    if not (error or (flag := memory.read(arguments[flag_at], 4))):
        return 0
    done: Sequence[int] = range(len(requests))
    if which in ("any", "some") and not error:
        indices = (arguments[2], 1) if which == "any" else (arguments[3], max(flag, 0))
        done = [each for each in memory.array(indices[0], "i4", indices[1]).tolist() if each in done]
    transfers.complete_requests(thread, (requests[each] for each in done))
    size, now = library.interface.handle_bytes, library.handles_at(array, count)
    for index in (each for each in done if thread.ordering and now[each] != requests[each]):
        yield from touch_result(call, array + index * size, size)
    return error


@handles("Request_get_status")
def _look(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    thread, library = call.thread, call.thread.process.part(Library)
    error = yield from library.call(call.name, *arguments[:3])
    if not error and thread.memory.read(arguments[1], 4):
        thread.process.part(Transfers).complete_requests(thread, [library.handle(arguments[0])])
    return error


@handles("Request_free")
def _free(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    """The program learns of the completion in some other way, so it counts from here."""
    library, transfers = call.thread.process.part(Library), call.thread.process.part(Transfers)
    for request in library.handles_at(arguments[0]):
        transfers.persistent.pop(request, None)
        transfers.complete_requests(call.thread, [request])
    return library.call(call.name, arguments[0])


@handles("Start Startall")
def _start(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    library, transfers = call.thread.process.part(Library), call.thread.process.part(Transfers)
    array = (arguments[0], 1) if call.name == "Start" else (arguments[1], signed(arguments[0], 32))
    prepared = [transfers.persistent.pop(each, None) for each in library.handles_at(*array)]
    error = yield from library.call(call.name, *arguments[:2])
    for request, transfer in zip(library.handles_at(*array), prepared, strict=True):  # Open MPI may renew one
        if transfer:
            transfers.persistent[request] = transfer
            transfers.complete_requests(call.thread, [request])
            transfers.pending[request] = yield from transfers.begin(replace(transfer, call=call))
    return error


@handles("Put Get Accumulate")
def _access_window(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    library, transfers = call.thread.process.part(Library), call.thread.process.part(Transfers)
    (address, count, datatype, peer), window = arguments[:4], arguments[8 if call.name == "Accumulate" else 7]
    error = yield from library.call(call.name, *arguments[:9])
    if not error and signed(peer, 32) != library.interface.proc_null:
        buffers = yield from transfers.buffers(
            call, [Span(address, signed(count, 32), datatype, call.name == "Get")]
        )
        transfer = yield from transfers.begin(Transfer(call, "", buffers))
        transfers.remote[library.handle(window)].append(transfer)
    return error


@handles("Win_complete Win_unlock_all Win_flush_all Win_flush_local_all")
@handles("Win_fence Win_unlock Win_flush Win_flush_local")
def _synchronise(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    """One that names a rank completes the transfers to all, which can only hide a race."""
    library, transfers = call.thread.process.part(Library), call.thread.process.part(Transfers)
    window = library.handle(arguments[not call.name.endswith(("_all", "_complete"))])
    if call.name == "Win_fence":
        yield from await_sharers(call, window)
    transfers.complete_remote(call.thread, window)
    return (yield from library.call(call.name, *arguments[:2]))


@handles("Win_wait")
def _await_exposure(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    part = call.thread.process.part
    flag = part(Library).scratch(call.thread).first
    return part(Waiting).poll(Wait(call, ()), "Win_test", (arguments[0], flag), flag)
