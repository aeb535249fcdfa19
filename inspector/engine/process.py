"""The parent's handle on one engine process, which serves one run."""

import mmap
import os
import socket
import subprocess
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing.connection import Connection
from multiprocessing.reduction import recv_handle
from threading import Lock
from typing import TYPE_CHECKING

import msgspec

from inspector.compiled import IS_JIT_DISABLED
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.options import RunOptions
from inspector.processes.children import STOP_SIGNAL, Child, child_command
from inspector.processes.lifeline import Lifeline

if TYPE_CHECKING:
    from inspector.engine.messages import Command, Refusal, Report, Request

# Objects that were made for an executable need the first, and the second gives large blocks huge pages.
# The engine keeps them from the programs that it starts.
TUNABLES = "glibc.rtld.optional_static_tls=2097152:glibc.malloc.hugetlb=1:"
_SETTINGS = ("OMP_", "KMP_", "GOMP_")
_EXIT_SECONDS = 3


@cache
def _decoder() -> "msgspec.msgpack.Decoder[Report]":
    """The messages import NumPy, which the engine's start need not wait for."""
    from inspector.engine.messages import Report

    return msgspec.msgpack.Decoder(Report)


class Engine(ABC):
    def __init__(self, connection: Connection, settings: Mapping[str, str]) -> None:
        self._connection, self.settings = connection, settings
        self._sending = Lock()

    @abstractmethod
    def send_signal(self, number: int) -> None: ...

    @abstractmethod
    def close(self) -> int | None:
        """Gives its exit status, if it is this process's child."""

    def send(self, message: "Request | Refusal | Command") -> None:
        """Any thread may call this. An engine that has gone shows in `receive`."""
        try:
            data = msgspec.msgpack.encode(message)
        except OverflowError:
            raise InputError("a seed, a size or a count is beyond 64 bits") from None
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object[:200]!a} is not UTF-8, which names and arguments must be"
            ) from None
        with self._sending, suppress(OSError):
            self._connection.send_bytes(data)

    def receive(self, seconds: float) -> "Report | None":
        """Raises `EOFError` once the engine has gone."""
        try:
            return (
                _decoder().decode(self._connection.recv_bytes()) if self._connection.poll(seconds) else None
            )
        except OSError as error:
            raise EOFError from error

    def receive_descriptor(self) -> int:
        return int(recv_handle(self._connection))

    def interrupt(self) -> None:
        """Breaks into a guest that does not trap, such as one that waits for input."""
        self.send_signal(STOP_SIGNAL)


class EngineProcess(Engine):
    """Starts at once, so that its imports can overlap the build."""

    def __init__(self, options: RunOptions, settings: Mapping[str, str] | None = None) -> None:
        """`settings` take the place of this process's OpenMP variables."""
        # The runtime is loaded as an ELF shared object, and guests' pages are handed back one by one.
        if sys.platform != "linux" or mmap.PAGESIZE != 4096:
            raise InputError(
                "running a program needs Linux with 4 KiB pages, and x86-64 unless the target is s390x"
            )
        others = {name: value for name, value in os.environ.items() if not name.startswith(_SETTINGS)}
        ours, theirs = socket.socketpair()
        self._lifeline = Lifeline()
        with theirs, ExitStack() as files:
            super().__init__(Connection(ours.detach()), own_settings() if settings is None else settings)
            self._process = self._lifeline.start(
                child_command(Child.ENGINE, str(theirs.fileno())),
                stdin=input_descriptor(options.stdin, files),
                stdout=subprocess.DEVNULL,
                pass_fds=(theirs.fileno(),),
                env={
                    "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would only slow the engine's start
                    **others,
                    **self.settings,
                    "GLIBC_TUNABLES": TUNABLES + os.environ.get("GLIBC_TUNABLES", ""),
                },
            )

    def send_signal(self, number: int) -> None:
        self._process.send_signal(number)

    def close(self) -> int:
        """Ends the process if need be, and gives its exit status."""
        if IS_JIT_DISABLED:  # a tool that measures coverage writes its data as the engine exits
            with self._sending, suppress(subprocess.TimeoutExpired):
                self._connection.close()
                self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        status = self._process.wait()
        self._lifeline.cut()
        with self._sending:
            self._connection.close()
        return status


def own_settings() -> dict[str, str]:
    """This process's OpenMP variables. Dask puts a team size of 1 into any process that starts workers."""
    settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
    if "distributed" in sys.modules and settings.get("OMP_NUM_THREADS") == "1":
        del settings["OMP_NUM_THREADS"]
    return settings


def input_descriptor(name: str | None, files: ExitStack) -> int | None:
    if name is None or (name == "-" and sys.stdin is None):
        return subprocess.DEVNULL
    if name == "-":
        return None
    try:
        descriptor = os.open(name, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot read the program's input: {error.strerror}", Location(name)) from None
    files.callback(os.close, descriptor)
    return descriptor
