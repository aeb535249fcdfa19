"""The start and end of MPI, and of its communicators, datatypes and operators."""

from collections.abc import Sequence

from inspector.algorithms.integers import signed
from inspector.model.verdict import Gap
from inspector.mpi.datatypes import Datatypes
from inspector.mpi.levels import Levels
from inspector.mpi.library import Calling, Library
from inspector.mpi.messages import groups
from inspector.mpi.table import handles
from inspector.mpi.transfers import Invocation, Transfer
from inspector.mpi.waiting import Waiting
from inspector.openmp.core.state import Process

# Collective calls that have no nonblocking form, and the position of their communicator.
_CONSTRUCTORS = {
    **dict.fromkeys(
        ("Comm_create", "Comm_split", "Comm_split_type", "Comm_dup_with_info", "Intercomm_merge"), 0
    ),
    **dict.fromkeys(
        ("Cart_create", "Cart_sub", "Graph_create", "Dist_graph_create", "Dist_graph_create_adjacent"), 0
    ),
    "File_open": 0,
    "Win_create": 4,
    "Win_allocate": 3,
    "Win_allocate_shared": 3,
    "Win_create_dynamic": 1,
}
# Where those that make a window or a file put it.
_RESULTS = {
    "File_open": 4,
    "Win_create": 5,
    "Win_allocate": 5,
    "Win_allocate_shared": 5,
    "Win_create_dynamic": 2,
}


@handles("Init Init_thread")
def _initialise(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    thread, part = call.thread, call.thread.process.part
    if error := (yield from part(Library).call(call.name, *arguments[:4])):
        return error
    part(Levels).initialise(call, (yield from part(Library).ask(thread, "Query_thread")))
    thread.process.host.note_relatives(share_memory=False)
    yield from part(Waiting).stalls.start(thread)
    return 0


@handles("Finalize")
def _finalise(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    part = call.thread.process.part
    if comm := part(Waiting).stalls.last_comm:
        yield from _await_all(call, "Ibarrier", comm)
        yield from part(Waiting).stalls.finish(call.thread)
    yield part(Library).flush()
    error = yield from part(Library).call(call.name)
    part(Levels).finalise(call)
    return error


@handles("Abort")
def _abort(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    host, library = call.thread.process.host, call.thread.process.part(Library)
    message = (
        f"The program called MPI_Abort with code {signed(arguments[1], 32)}, so the rest of it did not run."
    )
    host.note_gap(Gap(message, (host.locate(call.caller),), incomplete=True))
    yield library.flush()
    return (yield from library.call(call.name, *arguments[:2]))


def _await_all(call: Invocation, name: str, *arguments: int) -> Calling[int]:
    part = call.thread.process.part
    request = part(Library).scratch(call.thread).requests
    error = yield from part(Library).call(name, *arguments, request)
    return error or (yield from part(Waiting).await_request(Transfer(call, "", ()), request))


@handles(" ".join((*_CONSTRUCTORS, "Comm_dup")))
def _construct(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    """It blocks for real, but only once all ranks have come."""
    process, library = call.thread.process, call.thread.process.part(Library)
    comm = library.handle(arguments[_CONSTRUCTORS.get(call.name, 0)])
    yield from process.part(Levels).note_collective(call, comm)
    if call.name == "Comm_dup":
        return (yield from _await_all(call, "Comm_idup", *arguments[:2]))
    if call.name.startswith("Win_"):
        process.host.note_relatives(share_memory=True)
    error = (yield from _await_all(call, "Ibarrier", comm)) or (
        yield from library.call(call.name, *arguments)
    )
    if not error and call.name in _RESULTS:
        cell = library.scratch(call.thread).second
        yield from library.call("Comm_dup", comm, cell)
        result = library.handles_at(arguments[_RESULTS[call.name]])[0]
        process.part(_sharers)[call.name[:3], result] = library.handles_at(cell)[0]
    return error


def _sharers(process: Process) -> dict[tuple[str, int], int]:
    """For each window and file, a communicator of our own with the ranks that share it."""
    return {}


def await_sharers(call: Invocation, handle: int) -> Calling[int]:
    """Before a collective call on a window or a file, which then blocks only briefly."""
    comm = call.thread.process.part(_sharers).get((call.name[:3], handle))
    return (yield from _await_all(call, "Ibarrier", comm)) if comm else 0


@handles("Win_free File_close")
def _close(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    part, memory = call.thread.process.part, call.thread.memory
    library = part(Library)
    for handle in library.handles_at(arguments[0]):
        yield from await_sharers(call, handle)
        if comm := part(_sharers).pop((call.name[:3], handle), 0):
            memory.write(cell := library.scratch(call.thread).second, comm)
            yield from library.call("Comm_free", cell)
    return (yield from library.call(call.name, arguments[0]))


@handles("Comm_free Comm_disconnect Type_free")
def _free(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    """Its handle may come to stand for another."""
    part = call.thread.process.part
    for handle in part(Library).handles_at(arguments[0]):
        if call.name == "Type_free":
            part(Datatypes).forget(handle)
        else:
            yield from part(Levels).note_collective(call, handle)
            part(Levels).forget(handle)
            part(groups).pop(handle, None)
    return (yield from part(Library).call(call.name, arguments[0]))


@handles("Op_create Session_init Comm_spawn Comm_spawn_multiple Comm_connect Comm_accept Comm_join")
def _widen(call: Invocation, arguments: Sequence[int]) -> Calling[int]:
    part = call.thread.process.part
    if call.name == "Op_create":
        part(Library).has_callbacks = True
    else:
        part(Waiting).stalls.is_watching = False
    return part(Library).call(call.name, *arguments)
