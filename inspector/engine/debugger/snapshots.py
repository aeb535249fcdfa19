"""Snapshots of a replay. Each is a fork that sleeps, and that forks again for every inquiry."""

import ctypes
import fcntl
import os
import platform
import re
import resource
import signal
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from types import GeneratorType
from typing import NoReturn

from inspector.engine.debugger.inquiries import Inquiries
from inspector.engine.debugger.program import Program, Running
from inspector.machine.memory import PAGE
from inspector.machine.stops import Cause
from inspector.model.errors import InputError

MOST_SNAPSHOTS = 160
_SECONDS, _LONGEST_SECONDS = 0.13, 0.25  # between two: of its own work, and with faults and waits
_MOST_BYTES = 4 << 30
_SHARE_OF_MEMORY = 4
_CLONE = {"x86_64": 56, "aarch64": 220, "riscv64": 220}.get(platform.machine(), 120)
_ANY_CHILD = 0x40000000  # __WALL
_LOOKS_IN_A_TURN = 16


class Snapshots:
    """The first replay takes them. Past its budget, it ends those whose loss lengthens a seek least."""

    def __init__(
        self, program: Program, announce: Callable[[socket.socket], None], budget: int | None
    ) -> None:
        """`announce` hands over a snapshot's socket."""
        self._program, self._announce = program, announce
        self._budget = budget or min(_MOST_BYTES, os.sysconf("SC_PHYS_PAGES") * PAGE // _SHARE_OF_MEMORY)
        self._kept: list[tuple[int, float]] = []  # a process, and the seconds before it
        self._bytes = self._last_cost = 0

    def take_all(self, in_each: Callable[[], None], until: int) -> Running[None]:
        """Returns when the run has ended."""
        program, due, latest, earliest = self._program, 0.0, 0.0, 0
        while True:
            is_last = program.cause is Cause.END or program.now > until
            if is_last or (program.now >= earliest and (time.monotonic() >= latest or _own_seconds() >= due)):
                self._last_cost = _private_bytes("self") if self._kept else 0
                ours, theirs = socket.socketpair()
                if not (process := fork(program)):
                    theirs.close()
                    in_each()
                    yield from serve_copies(program, ours)
                with ours, theirs:
                    self._announce(theirs)
                self._keep(process)
                if is_last:
                    return
                due, latest = _own_seconds() + _SECONDS, time.monotonic() + _LONGEST_SECONDS
                earliest = program.now + (until - program.now) // self._count_affordable()
            yield from program.run(min(until, program.now + program.machine.quantum // _LOOKS_IN_A_TURN))

    def _count_affordable(self) -> int:
        """From now to the end, so that they can be spread evenly. Some always are, at the cost of others."""
        count = min((self._budget - self._bytes) // max(self._last_cost, 1), MOST_SNAPSHOTS - len(self._kept))
        return max(count, len(self._kept) // 4, 2)

    def _keep(self, process: int) -> None:
        """It costs the pages that were written since the one before."""
        kept = self._kept
        kept.append((process, time.process_time()))
        self._bytes += self._last_cost
        while len(kept) > 2 and (len(kept) > MOST_SNAPSHOTS or self._bytes > self._budget):
            _, index = min((kept[each + 1][1] - kept[each - 1][1], each) for each in range(1, len(kept) - 1))
            self._bytes -= _private_bytes(process := kept.pop(index)[0])
            os.kill(process, signal.SIGKILL)
            os.waitpid(process, _ANY_CHILD)


def _own_seconds() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_utime


def _private_bytes(process: int | str) -> int:
    with suppress(OSError):  # something else may have ended it
        if found := re.search(r"Private_Dirty: +(\d+)", Path(f"/proc/{process}/smaps_rollup").read_text()):
            return int(found[1]) << 10
    return 0


def collect_children() -> None:
    """Waits until all have ended."""
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-1, _ANY_CHILD)


def fork(program: Program) -> int:
    """The C library's own would give the stacks of the threads that lend their storage to the next new ones.

    A child that sends no signal as it ends is also none of the guest's, which asks whether it has any.
    """
    library = ctypes.PyDLL(None, use_errno=True)
    if (process := library.syscall(_CLONE, *[ctypes.c_long()] * 5)) < 0:
        raise InputError(f"the system refused a process for the replay ({os.strerror(ctypes.get_errno())})")
    if not process:
        program.stops.after_fork()
    return int(process)


def serve_copies(program: Program, requests: socket.socket) -> Running[NoReturn]:
    """A request brings the copy's socket, and a pipe whose closing ends it even while the guest runs."""
    while True:
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG | _ANY_CHILD)[0]:
                pass
        try:
            _, descriptors, _, _ = socket.recv_fds(requests, 1, 2)
        except OSError:
            descriptors = []
        if len(descriptors) < 2:
            os._exit(0)
        if not fork(program):
            requests.close()
            fcntl.fcntl(descriptors[1], fcntl.F_SETOWN, os.getpid())
            fcntl.fcntl(descriptors[1], fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(descriptors[1], fcntl.F_SETFL, os.O_ASYNC)
            yield from _answer(program, Connection(descriptors[0]))
        for descriptor in descriptors:
            os.close(descriptor)


def _answer(program: Program, connection: Connection) -> Running[NoReturn]:
    inquiries = Inquiries(program)
    try:
        connection.send(None)
        while True:
            name, arguments = connection.recv()
            if name == "become_snapshot":
                yield from program.run(*arguments)
                connection.send(program.horizon)
                yield from serve_copies(program, socket.socket(fileno=os.dup(connection.fileno())))
            try:
                result = getattr(inquiries, name)(*arguments)
                result = (yield from result) if isinstance(result, GeneratorType) else result
            except InputError as error:
                result = InputError(error.message, error.location)
            except Exception:
                result = RuntimeError(traceback.format_exc())
            connection.send(result)
    except (EOFError, OSError):
        os._exit(0)
