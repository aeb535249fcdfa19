"""The engine process: takes one request, runs it, and streams the trace to its parent."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.reduction import send_handle
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import msgspec

from inspector.engine.execution import Execution
from inspector.engine.joined import CANNOT_RUN, end_as, restore_surroundings
from inspector.engine.messages import Activity, Command, Growth, Refusal, Report, Request
from inspector.engine.process import TUNABLES
from inspector.machine.descriptors import set_aside
from inspector.model.errors import InputError
from inspector.processes.children import STOP_SIGNAL
from inspector.trace.trace import Batch

if TYPE_CHECKING:
    from inspector.machine.native.hosted import HostedMachine

_THREAD_STACK = 16 << 20  # static TLS comes out of it, and `ulimit -s` may leave too little for that
# A handler of the program's that ran between its turns would escape the journal.
_HEARD_IN_A_REPLAY = {
    STOP_SIGNAL,
    *(signal.Signals[f"SIG{name}"] for name in ("SEGV", "BUS", "FPE", "ILL", "TRAP", "SYS", "VTALRM")),
}


class SocketParent:
    def __init__(self, descriptor: int, revise: Callable[[Batch], Batch] | None = None) -> None:
        self._connection, self._revise = Connection(descriptor), revise
        self._encoder = msgspec.msgpack.Encoder()
        self._sending = threading.Lock()  # the linker reports progress from several threads

    def request(self) -> Request:
        message: Request | Refusal = msgspec.msgpack.decode(
            self._connection.recv_bytes(), type=Request | Refusal
        )
        if isinstance(message, Refusal):
            raise InputError(message.message, message.location)
        return message

    def send(self, report: Report) -> None:
        if self._revise and isinstance(report, Growth):
            report.batch = self._revise(report.batch)
        with self._sending:
            self._connection.send_bytes(self._encoder.encode(report))

    def send_descriptor(self, descriptor: int) -> None:
        send_handle(self._connection, descriptor, 0)

    def close(self) -> None:
        self._connection.close()

    def command(self, wait: bool) -> Command | None:
        if wait or self._connection.poll():
            return msgspec.msgpack.decode(self._connection.recv_bytes(), type=Command)
        return None

    def progress(self, activity: str, fraction: float | None = None) -> None:
        self.send(Activity(activity))


def main(arguments: list[str]) -> int:
    # Ctrl-C reaches the parent too, which stops the run in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(GLIBC_TUNABLES=os.environ.get("GLIBC_TUNABLES", "").replace(TUNABLES, ""))
    inherited = {number: set_aside(number) for number in _inherited_descriptors()}
    _serve(SocketParent(inherited[int(arguments[0])]), None)


def join(arguments: list[str]) -> int:
    """In place of a program that a command has started. Its own arguments follow the socket's number."""
    restore_surroundings()
    _serve(SocketParent(set_aside(int(arguments[0]))), arguments[1:])


def serve_host(descriptor: int, host: int) -> NoReturn:
    from inspector.engine.host_tests import HostTests
    from inspector.machine.native.hosted import HostedMachine

    parent = SocketParent(set_aside(descriptor), HostTests().named)
    _serve(parent, ["host"], HostedMachine(host))


def _serve(
    parent: SocketParent, joined_command: list[str] | None, hosted: "HostedMachine | None" = None
) -> NoReturn:
    """An ordinary exit would run the guest's handlers outside the scheduler."""
    signal.signal(STOP_SIGNAL, signal.SIG_IGN)
    gc.set_threshold(50_000)
    threading.stack_size(_THREAD_STACK)
    sys.stderr = os.fdopen(set_aside(os.dup(2)), "w", buffering=1)  # 2 is about to become the guest's
    sys.breakpointhook = _debug
    try:
        request = parent.request()
        if request.journals and request.journals.replays_system_calls:
            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals() - _HEARD_IN_A_REPLAY)
        if request.debugging:
            from inspector.engine.debugger.execution import DebuggedExecution

            DebuggedExecution(request, parent).run()
        outcome = Execution(request, parent, joined_command, hosted).run()
        if hosted:
            hosted.leave()
        if joined_command is not None:
            end_as(outcome)
    except InputError as error:
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # a parent that refuses does not wait for the answer
        with suppress(OSError):
            if joined_command is not None:
                sys.stderr.write(f"inspector: {error}\n")
            parent.send(Refusal(error.message, error.location))
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0 if joined_command is None else CANNOT_RUN)


def _debug() -> None:
    """Talks to the terminal, since the standard streams are the guest's."""
    from pdb import Pdb

    keyboard, screen = (os.fdopen(set_aside(os.open("/dev/tty", os.O_RDWR)), mode) for mode in "rw")
    stepped_over = ["inspector.compiled.*", "numpy.*", "namedtuple_*", *sys.stdlib_module_names]
    Pdb(stdin=keyboard, stdout=screen, skip=stepped_over, nosigint=True).set_trace(sys._getframe(1))


def _inherited_descriptors() -> list[int]:
    """Listing them takes one more, which is closed by the time that it is looked at."""
    return [
        int(entry.name) for entry in [*Path("/dev/fd").iterdir()] if int(entry.name) > 2 and entry.exists()
    ]
