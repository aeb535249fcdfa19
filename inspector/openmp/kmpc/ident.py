"""`ident_t`, the record by which Clang tells the runtime about a construct."""

from typing import NamedTuple

from inspector.model.location import Location
from inspector.openmp.core.state import Process
from inspector.trace.events import Sync, Work

_ATOMIC_REDUCE, _BARRIER_EXPLICIT, _BARRIER_IMPLICIT = 0x10, 0x20, 0x40
_WORK_SECTIONS, _WORK_DISTRIBUTE = 0x400, 0x800


class Ident(NamedTuple):
    barrier: int  # a `Sync`
    directive: int  # the site of the construct, or 0 without debug information
    work: Work  # of a static loop
    has_atomics: bool  # a reduction has code that combines atomically


class Idents(dict[int, Ident]):
    """By address. They are constants, so each is read once."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._layout = process.memory.layout("4xi8xQ")

    def __missing__(self, address: int) -> Ident:
        memory = self._process.memory
        flags, source = memory.load(self._layout, address) if address else (0, 0)
        ident = self[address] = Ident(
            _barrier_kind(flags).value,
            self._site(memory.string(source)) if source else 0,
            _work(flags),
            bool(flags & _ATOMIC_REDUCE),
        )
        return ident

    def _site(self, source: str) -> int:
        """From `;file;function;line;column;;`."""
        match source.removeprefix(";").removesuffix(";;").rsplit(";", 3):
            case [file, function, line, column] if line.isdecimal() and column.isdecimal() and int(line):
                return self._process.host.site_of(Location(file, int(line), function, int(column)))
        return 0


def _barrier_kind(flags: int) -> Sync:
    if flags & _BARRIER_EXPLICIT:
        return Sync.BARRIER_EXPLICIT
    return Sync.BARRIER_WORKSHARE if flags & _BARRIER_IMPLICIT else Sync.BARRIER_IMPLEMENTATION


def _work(flags: int) -> Work:
    if flags & _WORK_SECTIONS:
        return Work.SECTIONS
    return Work.DISTRIBUTE if flags & _WORK_DISTRIBUTE else Work.LOOP_STATIC
