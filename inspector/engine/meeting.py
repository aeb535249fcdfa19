"""Where the processes of a command report. resources/guest/attach.c is the other end of the socket."""

import os
import signal
import socket
import struct
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from inspector.engine.hosted import HOST_GREETING
from inspector.engine.process import TUNABLES, Engine
from inspector.processes.children import Child, isolated_command

_CREDENTIALS = struct.Struct("iII")


class Process(NamedTuple):
    """As it was when it started."""

    id: int
    program: str
    command: list[str]
    environment: dict[str, str]
    folder: str

    @classmethod
    def read(cls, number: int) -> "Process":
        """Raises `OSError` if it has ended."""
        home = Path("/proc", str(number))
        command, variables = (
            os.fsdecode((home / name).read_bytes()).split("\0")[:-1] for name in ("cmdline", "environ")
        )
        environment = {name: value for name, _, value in (each.partition("=") for each in variables) if name}
        return cls(
            number, str((home / "exe").readlink()), command, environment, str((home / "cwd").readlink())
        )

    def ancestors(self) -> list["Process"]:
        """Its parent first, and as far up as this process."""
        found, number = [], self.id
        with suppress(OSError):
            while (
                number := int(Path(f"/proc/{number}/stat").read_bytes().rpartition(b")")[2].split()[1])
            ) != os.getpid():
                found.append(Process.read(number))
        return found


class Caller:
    """A process that waits for an answer."""

    def __init__(self, connection: Connection, number: int) -> None:
        self._connection = connection
        question = connection.recv_bytes()
        self.is_host = question == HOST_GREETING  # an engine has started in it
        self.library = "" if self.is_host else os.fsdecode(question)  # that it is about to load
        self.process = Process.read(number)

    def answer(self, text: str) -> None:
        """With nothing, it goes on as if it had not asked."""
        with self._connection, suppress(OSError):
            self._connection.send_bytes(os.fsencode(text))

    def join(self) -> "JoinedEngine":
        """Has the process replace itself with an engine, unless it is a host."""
        engine = JoinedEngine(self._connection, self.process.id)
        if self.is_host:
            return engine
        words = [f"GLIBC_TUNABLES={TUNABLES}", *isolated_command(Child.JOINED_ENGINE)]
        self._connection.send_bytes(os.fsencode("\0".join(words)))
        return engine


class JoinedEngine(Engine):
    """Another process started it, and waits for its status. So it ends by itself, as the program would."""

    def __init__(self, connection: Connection, number: int) -> None:
        super().__init__(connection, {})
        self._handle: int | None = os.pidfd_open(number)  # unlike its number, this is never another's

    def send_signal(self, number: int) -> None:
        if self._handle is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._handle, number)

    def close(self) -> None:
        with self._sending:
            self._connection.close()
            if self._handle is not None:
                os.close(self._handle)
            self._handle = None


class Meeting:
    def __init__(self) -> None:
        self.name = f"inspector-{os.urandom(12).hex()}"
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.bind(f"\0{self.name}")  # it has no file, so none is left behind
        self.socket.listen(socket.SOMAXCONN)

    def accept(self) -> Caller | None:
        """None for another user's process, or one that has ended meanwhile."""
        with suppress(OSError, EOFError), self.socket.accept()[0] as peer:
            credentials = peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
            number, user, _ = _CREDENTIALS.unpack(credentials)
            if user == os.geteuid():
                return Caller(Connection(peer.detach()), number)
        return None

    def close(self) -> None:
        self.socket.close()
