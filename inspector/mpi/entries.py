"""Every MPI function that the program calls is an entry. Those with a handler are, for its libraries too.

That is how Fortran is served: its bindings call the C functions, and its own entries only note the caller.
"""

import re
from collections.abc import Set
from functools import partial
from struct import Struct

from inspector.algorithms.integers import signed
from inspector.machine import layout
from inspector.machine.guest import Call, Entry, Routine
from inspector.model.verdict import Gap
from inspector.mpi import files, lifetimes, requests  # noqa: F401  # they fill the table
from inspector.mpi.levels import Levels
from inspector.mpi.library import Library
from inspector.mpi.table import HANDLERS
from inspector.mpi.transfers import Invocation, Transfers
from inspector.openmp.core.state import Process, Thread

_IN_REGISTERS, _ON_STACK = Struct("6Q"), Struct("8Q")  # no function has more arguments
_C = re.compile(r"P?MPI_([A-Z][a-z]\w*)")
_FORTRAN = re.compile(r"p?mpi_(?!fortran_|f08_|t_)(\w+?)(?:_f08(?:ts)?(?:_large)?)?_")
# The standard lets any thread call most of these at any time, and programs do so with the others.
_UNRESTRICTED = re.compile(
    r"Initialized|Finalized|Query_thread|Is_thread_main|Get_(library_)?version|Wtime|Wtick|Pcontrol|Sizeof\w*"
    r"|Error_\w+|Info_\w+|Aint_\w+|\w+_(fn|fn_null|f2c|c2f)"
)
_HAS_BUFFERS = re.compile(
    r"File_i?(read|write)\w*|R(put|get|accumulate)|R?[Gg]et_accumulate|Fetch_and_op|Compare_and_swap"
    r"|Isendrecv\w*|Pack|Unpack|Reduce_local|\w+_c|(?!Session)\w+_init"
)


class _Calls:
    def __init__(self, process: Process) -> None:
        self.is_known: bool | None = None  # the library's binary interface
        self.of_fortran: dict[Thread, Invocation] = {}  # under way


def _name_of(symbol: str) -> str:
    match = _C.fullmatch(symbol) or _FORTRAN.fullmatch(symbol)
    name = match[1].capitalize() if match else ""
    return "" if _UNRESTRICTED.fullmatch(name) else name


def mpi_entries(undefined: Set[str]) -> dict[str, Entry]:
    used = [*filter(_name_of, undefined)]
    symbols = {*used, *(f"{prefix}MPI_{name}" for name in HANDLERS for prefix in ("", "P") if used)}
    return {symbol: Entry("", partial(_enter, symbol, _name_of(symbol))) for symbol in sorted(symbols)}


def _enter(symbol: str, name: str, thread: Thread) -> Routine:
    """Our own calls into the guest are no sign that a loop gets anywhere."""
    had_moved_on = thread.has_moved_on
    result = yield from _serve(symbol, name, thread)
    thread.has_moved_on = had_moved_on
    return result


def _arguments(thread: Thread) -> tuple[int, ...]:
    first = thread.memory.load(_IN_REGISTERS, thread.context + layout.Thread.ARGUMENTS)
    return first + thread.memory.load(_ON_STACK, thread.stack_pointer() + thread.stack_arguments_at)


def _serve(symbol: str, name: str, thread: Thread) -> Routine:
    host, part, is_fortran = thread.process.host, thread.process.part, symbol.islower()
    library, calls, arguments = part(Library), part(_Calls), _arguments(thread)
    outer = calls.of_fortran.get(thread)
    call = Invocation(
        thread, name, outer.caller if outer else thread.return_address, is_fortran or bool(outer)
    )
    if calls.is_known is None:
        yield from library.require(symbol)
        calls.is_known = yield from library.identify()
        if not calls.is_known:
            host.note_relatives(share_memory=True)  # for all that is known
            host.note_gap(Gap("MPI calls were not checked: the library is neither Open MPI nor like MPICH."))
    part(Levels).has_session |= name == "Session_init"
    if calls.is_known and not outer:
        yield from part(Levels).check(call)
        if name not in HANDLERS and _HAS_BUFFERS.fullmatch(name):
            part(Transfers).note_unchecked(call)
    if is_fortran or not calls.is_known:
        calls.of_fortran[thread] = call
        result = yield Call((yield from library.require(symbol)), [signed(each, 64) for each in arguments])
        calls.of_fortran.pop(thread, None)
        return result
    if name in HANDLERS:
        return (yield from HANDLERS[name](call, arguments))
    return (yield from library.call(name, *arguments))
