"""The real MPI library, called from a routine. Open MPI has one binary interface, and MPICH another."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from inspector.algorithms.integers import signed
from inspector.machine.guest import Call, Request
from inspector.model.errors import InputError
from inspector.openmp.core.state import Process, Thread

Result = TypeVar("Result")
Calling = Generator[Request, int, Result]


class Interface(NamedTuple):
    handle_bytes: int
    in_place: int
    status_ignore: int
    proc_null: int
    any_source: int
    world: int = 0x44000000
    comm_null: int = 0x04000000
    byte: int = 0x4C00010D
    packed: int = 0x4C00010F


_MPICH = Interface(4, 2**64 - 1, 1, -1, -2)
_OPEN_MPI = Interface(8, 1, 0, -2, -1)
_OPEN_MPI_OBJECTS = "comm_world", "comm_null", "byte", "packed"
_SCRATCH_BYTES = 256


class Scratch(NamedTuple):
    """Guest memory for the results of one thread's calls."""

    first: int
    second: int
    requests: int  # room for two
    status: int


class Library:
    def __init__(self, process: Process) -> None:
        self._host, self._memory = process.host, process.memory
        self._call = process.host.stub_call("__inspector_mpi_call").function
        self._symbols: dict[str, int] = {}
        self._scratch: dict[int, Scratch] = {}
        self.interface = _MPICH
        self.has_callbacks = False

    def identify(self) -> Calling[bool]:
        """Whether its binary interface is known."""
        objects = []
        for name in _OPEN_MPI_OBJECTS:
            objects.append((yield from self.find(f"ompi_mpi_{name}", is_data=True)))
        if all(objects):
            self.interface = Interface(*_OPEN_MPI[: -len(objects)], *objects)
        return all(objects) or bool((yield from self.find("MPIR_Dup_fn")))

    def find(self, symbol: str, is_data: bool = False) -> Calling[int]:
        """0 if there is none."""
        if symbol not in self._symbols:
            text = self._memory.new_string(symbol)
            self._symbols[symbol] = yield self._host.stub_call("__inspector_mpi_find", text, is_data)
        return self._symbols[symbol]

    def require(self, symbol: str) -> Calling[int]:
        if address := self._symbols.get(symbol) or (yield from self.find(symbol)):
            return address
        raise InputError(f"nothing defines {symbol.removeprefix('P')}; add the MPI library with -l")

    def call(self, name: str, *arguments: int, tries: int = 1, flag: int = 0) -> Calling[int]:
        """`name` lacks the `MPI_`. It is called again until it sets the `flag`. Gives MPI's error code."""
        function = self._symbols.get(symbol := f"PMPI_{name}") or (yield from self.require(symbol))
        words = (signed(each, 64) for each in arguments)
        return (yield Call(self._call, (function, tries, flag, self.has_callbacks, *words)))

    def ask(self, thread: Thread, name: str, *arguments: int) -> Calling[int]:
        """For a call whose last parameter is where to put an `int`."""
        cell = self.scratch(thread).first
        self._memory.write(cell, 0)
        yield from self.call(name, *arguments, cell)
        return self._memory.read(cell, 4)

    def scratch(self, thread: Thread) -> Scratch:
        if thread.id not in self._scratch:
            start = self._memory.allocate(_SCRATCH_BYTES)
            self._scratch[thread.id] = Scratch(start, start + 8, start + 16, start + 32)
        return self._scratch[thread.id]

    def handle(self, argument: int) -> int:
        """Without whatever else its register held."""
        return argument % (1 << 8 * self.interface.handle_bytes)

    def handles_at(self, address: int, count: int = 1) -> list[int]:
        size = self.interface.handle_bytes
        return self._memory.array(address, f"u{size}", count).tolist() if address and count > 0 else []

    def flush(self) -> Call:
        """Has the findings so far sent, before a call that may end the process."""
        return self._host.stub_call("__inspector_mpi_flush")
