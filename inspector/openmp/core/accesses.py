"""What the runtime reads and writes of the program's memory on its behalf. It can race like any access."""

from collections.abc import Generator
from typing import NamedTuple

from inspector.machine.guest import Call, Routine
from inspector.openmp.core.state import Process, Thread


class Access(NamedTuple):
    address: int
    size: int
    writes: bool


def read(address: int, size: int) -> Access:
    return Access(address, size, False)


def write(address: int, size: int) -> Access:
    return Access(address, size, True)


def record(thread: Thread, *accesses: Access) -> Generator[Call, int, None]:
    """In a Check, has the guest log them as made by the call being served. Null pointers are passed over."""
    if thread.ordering:
        probe, caller = thread.process.part(_probe), thread.return_address
        for access in accesses:
            if access.address and access.size:
                yield Call(probe, (*access, caller))
        thread.return_address = caller


def after(thread: Thread, *accesses: Access, result: int = 0) -> Routine | int:
    """What a handler that has made these accesses returns. A run that checks nothing needs no routine."""

    def routine() -> Routine:
        yield from record(thread, *accesses)
        return result

    return routine() if thread.ordering else result


def _probe(process: Process) -> int:
    return process.host.address_of("__inspector_runtime_access") or 0
