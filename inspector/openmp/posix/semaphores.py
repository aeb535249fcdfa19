"""Semaphores that lie in memory which processes share. Those are the C library's own, and a wait polls."""

from collections.abc import Callable
from errno import EAGAIN, ETIMEDOUT
from functools import partial
from pathlib import Path
from typing import Any

from inspector.machine.guest import Call, Routine
from inspector.openmp.core.state import Process, Thread
from inspector.openmp.posix import waits
from inspector.openmp.posix.objects import ticks_until
from inspector.openmp.posix.timers import usleep
from inspector.openmp.table import EntryTable
from inspector.races.ordering import Handle

ENTRIES = EntryTable()

_INITIALISE, _TRY, _POST, _VALUE = range(4)  # as resources/guest/processes.c has them
_POLL_MICROSECONDS = 200


class _Shared:
    def __init__(self, process: Process) -> None:
        self.operate = process.host.address_of("__inspector_semaphore")  # only if it starts processes
        self.is_shared: dict[int, bool] = {}  # by address
        self.syncs: dict[int, Handle] = {}


def _is_in_shared_memory(address: int) -> bool:
    for span, access in (line.split()[:2] for line in Path("/proc/self/maps").read_bytes().splitlines()):
        if address in range(*(int(edge, 16) for edge in span.split(b"-"))):
            return access.endswith(b"s")
    return False


def _choose(name: str, simulated: Callable[..., Any], thread: Thread, address: int, *more: int) -> Any:
    shared = thread.process.part(_Shared)
    if shared.operate and (name == "sem_init" or address not in shared.is_shared):
        shared.is_shared[address] = _is_in_shared_memory(address)
    if shared.is_shared.get(address):
        return _operate(name, thread, address, *more)
    return simulated(thread, address, *more)


def _operate(name: str, thread: Thread, address: int, *more: int) -> Routine:
    shared, ordering = thread.process.part(_Shared), thread.ordering
    assert shared.operate
    if ordering and address not in shared.syncs:
        shared.syncs[address] = ordering.new_sync()
    if ordering and name == "sem_post":
        ordering.release(thread, shared.syncs[address])
    if (plain := {"sem_init": _INITIALISE, "sem_post": _POST, "sem_getvalue": _VALUE}.get(name)) is not None:
        return (yield Call(shared.operate, (plain, address, *more[-1:])))
    while (yield Call(shared.operate, (_TRY, address))):
        if name == "sem_trywait" or (more and ticks_until(thread, more[-1]) == 1):
            thread.process.host.set_errno(thread, ETIMEDOUT if more else EAGAIN)
            return -1
        if ending := (yield from usleep(thread, _POLL_MICROSECONDS)):  # a signal or a cancel
            return ending
    if ordering:
        ordering.acquire(thread, shared.syncs[address])
    return 0


for _name, _entry in waits.ENTRIES.items():
    if _name.startswith("sem_") and _name != "sem_destroy":
        ENTRIES.serve(_name, _entry.signature)(partial(_choose, _name, _entry.handler))
