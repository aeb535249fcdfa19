"""`ident_t`, the record by which Clang tells the runtime about a construct."""

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import struct_at
from inspector.compiled.structs import Struct, word
from inspector.model.location import Location
from inspector.openmp.core.state import Process, Thread
from inspector.trace.events import Sync, Work

_ATOMIC_REDUCE, _BARRIER_EXPLICIT, _BARRIER_IMPLICIT = 0x10, 0x20, 0x40
_WORK_SECTIONS, _WORK_DISTRIBUTE = 0x400, 0x800


class Ident(Struct):
    barrier: int = word()  # a `Sync`
    directive: int = word()  # the site of the construct, or 0 without debug information
    work: int = word()  # of a static loop
    has_atomics: bool = word()  # a reduction has code that combines atomically


@compiled
def ident_at(thread: Thread, address: int) -> Ident:
    known = thread.process.known_idents
    return struct_at(known.find(address) or known.keep(address, _read(thread.process, address).address))


@interpreted
def _read(process: Process, address: int) -> Ident:
    """They are constants, so each is read once."""
    idents, memory = process.part(_idents), process.memory
    if address not in idents:
        flags, source = memory.load(memory.layout("4xi8xQ"), address) if address else (0, 0)
        idents[address] = ident = Ident()
        ident.barrier, ident.work = _barrier_kind(flags), _work(flags)
        ident.has_atomics = bool(flags & _ATOMIC_REDUCE)
        ident.directive = _site(process, memory.string(source)) if source else 0
    return idents[address]


def _idents(process: Process) -> dict[int, Ident]:
    return {}


def _site(process: Process, source: str) -> int:
    """From `;file;function;line;column;;`."""
    match source.removeprefix(";").removesuffix(";;").rsplit(";", 3):
        case [file, function, line, column] if line.isdecimal() and column.isdecimal() and int(line):
            return process.host.site_of(Location(file, int(line), function, int(column)))
    return 0


def _barrier_kind(flags: int) -> Sync:
    if flags & _BARRIER_EXPLICIT:
        return Sync.BARRIER_EXPLICIT
    return Sync.BARRIER_WORKSHARE if flags & _BARRIER_IMPLICIT else Sync.BARRIER_IMPLEMENTATION


def _work(flags: int) -> Work:
    if flags & _WORK_SECTIONS:
        return Work.SECTIONS
    return Work.DISTRIBUTE if flags & _WORK_DISTRIBUTE else Work.LOOP_STATIC
