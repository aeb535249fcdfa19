"""Sends, receives and collective calls."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace

from inspector.algorithms.integers import signed
from inspector.mpi.deadlock import Wait
from inspector.mpi.levels import Levels
from inspector.mpi.library import Calling, Library
from inspector.mpi.operations import INTEGERS, OPERATIONS, Group, Operation, nonblocking
from inspector.mpi.table import HANDLERS, handles, touch_result
from inspector.mpi.transfers import Invocation, Transfer, Transfers
from inspector.mpi.waiting import Waiting
from inspector.openmp.core.state import Process, Thread

_STATUS_BYTES = 20  # MPICH's, and the smaller


def groups(process: Process) -> dict[int, Group | None]:
    """By communicator. None is an intercommunicator."""
    return {}


def _group_of(thread: Thread, comm: int) -> Calling[Group | None]:
    library, known = thread.process.part(Library), thread.process.part(groups)
    if comm not in known:
        is_inter = yield from library.ask(thread, "Comm_test_inter", comm)
        rank = yield from library.ask(thread, "Comm_rank", comm)
        size = yield from library.ask(thread, "Comm_size", comm)
        known[comm] = None if is_inter else Group(rank, size, library.interface.in_place, thread.memory)
    return known[comm]


def _purpose(library: Library, word: str, peer: int, tag: int) -> str:
    source = "any rank" if peer == library.interface.any_source else f"rank {peer}"
    return f" {word} {source}" + (f" with tag {tag}" if tag >= 0 else "")


def _describe(call: Invocation, operation: Operation, arguments: Sequence[int]) -> Calling[Transfer]:
    """Once the library has accepted the arguments."""
    part, memory = call.thread.process.part, call.thread.memory
    library, named = part(Library), zip(operation.parameters, arguments, strict=False)
    given = SimpleNamespace(
        **{name: signed(value, 32) if name in INTEGERS else value for name, value in named}
    )
    group: Group | None = Group(0, 1, library.interface.in_place, memory)
    if operation.is_collective:
        yield from part(Levels).note_collective(call, library.handle(given.comm))
        group = yield from _group_of(call.thread, library.handle(given.comm))
    spans = [*operation.spans(given, group)] if operation.spans and group else None
    purpose = f" with root {given.root}" if hasattr(given, "root") else ""
    if spans and hasattr(given, "peer"):
        purpose = _purpose(library, "from" if spans[0].writes else "to", given.peer, given.tag)
        spans = spans if given.peer != library.interface.proc_null else []
    return Transfer(call, purpose, (yield from part(Transfers).buffers(call, spans)))


def _block(name: str, call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    operation, part = OPERATIONS[name], call.thread.process.part
    library, own = part(Library), arguments[: len(operation.parameters)]
    request = library.scratch(call.thread).requests
    if error := (yield from library.call(nonblocking(name), *own, request)):
        return error
    transfer = yield from _describe(call, operation, own)
    if name.lower().endswith("recv"):
        return (yield from _await_message(transfer, request, own[2], arguments[len(own)]))
    yield from part(Transfers).touch(call, transfer.buffers)
    return (yield from part(Waiting).await_request(transfer, request))


def _await_message(transfer: Transfer, request: int, datatype: int, status: int) -> Calling[int]:
    """Only as much of the buffer is written as the message fills."""
    call, part = transfer.call, transfer.call.thread.process.part
    library = part(Library)
    if status == library.interface.status_ignore:
        status = library.scratch(call.thread).status
    else:
        yield from touch_result(call, status, _STATUS_BYTES)
    error = yield from part(Waiting).await_request(transfer, request, status)
    if call.thread.ordering and transfer.buffers and not error:
        count = yield from library.ask(call.thread, "Get_count", status, datatype)
        whole = transfer.buffers[0]
        yield from part(Transfers).touch(call, [whole._replace(elements=count) if count >= 0 else whole])
    return error


def _start(name: str, is_persistent: bool, call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    operation, part = OPERATIONS[name], call.thread.process.part
    library, transfers, request = part(Library), part(Transfers), arguments[len(operation.parameters)]
    if error := (yield from library.call(call.name, *arguments[: len(operation.parameters) + 1])):
        return error
    transfer = yield from _describe(call, operation, arguments)
    yield from touch_result(call, request, library.interface.handle_bytes)
    (handle,) = library.handles_at(request)
    if is_persistent:
        transfers.persistent[handle] = transfer
    elif transfer.buffers or handle not in transfers.pending:
        if handle in transfers.pending and not name.lower().endswith("recv"):
            handle = yield from _make_unique(call.thread, request)
        transfers.complete_requests(call.thread, [handle])
        if transfer.buffers or operation.is_collective:
            transfers.pending[handle] = yield from transfers.begin(transfer)
    return 0


def _make_unique(thread: Thread, request: int) -> Calling[int]:
    """Libraries give one handle to all that is complete at once. A generalised request takes its place."""
    library = thread.process.part(Library)
    if (yield from _is_done(thread, request)):
        nothing = thread.process.host.stub_call("__inspector_mpi_succeed").function
        yield from library.call("Grequest_start", nothing, nothing, nothing, 0, request)
        yield from library.call("Grequest_complete", *library.handles_at(request))
    return library.handles_at(request)[0]


def _is_done(thread: Thread, request: int) -> Calling[int]:
    library = thread.process.part(Library)
    flag = library.scratch(thread).first
    yield from library.call("Test", request, flag, library.interface.status_ignore)
    return thread.memory.read(flag, 4)


for _name, _operation in OPERATIONS.items():
    HANDLERS[_name] = partial(_block, _name)
    HANDLERS[nonblocking(_name)] = partial(_start, _name, False)
    if "peer" in _operation.parameters:
        HANDLERS[f"{_name}_init"] = partial(_start, _name, True)


def _send_and_receive(call: Invocation, arguments: Sequence[int], packed: Sequence[int] = ()) -> Calling[int]:
    """The send is of `packed` data, if there is any."""
    part, (comm, status) = call.thread.process.part, arguments[10:12]
    library, sent, received = part(Library), (*arguments[:5], comm), arguments[5:11]
    requests = library.scratch(call.thread).requests
    if error := (yield from library.call("Irecv", *received, requests)) or (
        yield from library.call("Isend", *(packed or sent[:3]), *sent[3:], requests + 8)
    ):
        return error
    send = yield from _describe(call, OPERATIONS["Send"], sent)
    receive = yield from _describe(call, OPERATIONS["Recv"], received)
    yield from part(Transfers).touch(call, send.buffers)
    error = yield from part(Waiting).await_request(send, requests + 8)
    return (yield from _await_message(receive, requests, received[2], status)) or error


HANDLERS["Sendrecv"] = _send_and_receive


@handles("Sendrecv_replace")
def _replace(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    library, memory = call.thread.process.part(Library), call.thread.memory
    buffer, comm = arguments[:3], arguments[7]
    size = yield from library.ask(call.thread, "Pack_size", *buffer[1:], comm)
    copy, position = memory.allocate(max(size, 1)), library.scratch(call.thread).first
    memory.write(position, 0)
    if not (error := (yield from library.call("Pack", *buffer, copy, size, position, comm))):
        packed = copy, memory.read(position, 4), library.interface.packed
        error = yield from _send_and_receive(call, (*arguments[:5], *buffer, *arguments[5:9]), packed)
    memory.free(copy)
    return error


@handles("Probe Mprobe Iprobe Improbe")
def _probe(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    library, waiting = call.thread.process.part(Library), call.thread.process.part(Waiting)
    flag, (peer, tag) = library.scratch(call.thread).first, (signed(each, 32) for each in arguments[:2])
    wait = Wait(call, [Transfer(call, _purpose(library, "from", peer, tag), ())])
    if not call.name.startswith("I"):
        return (
            yield from waiting.poll(
                wait, nonblocking(call.name), (*arguments[:3], flag, *arguments[3:5]), flag
            )
        )
    error = yield from library.call(call.name, *arguments[:6])
    yield from waiting.note_test(wait, bool(error or call.thread.memory.read(arguments[3], 4)))
    return error
