"""The engine process: takes one request, runs it, and streams the trace to its parent."""

import gc
import os
import signal
import sys
from multiprocessing.connection import Connection
from threading import Lock

import msgspec

from inspector.engine.execution import Execution
from inspector.engine.messages import Activity, Command, Refusal, Report, Request
from inspector.model.children import STOP_SIGNAL
from inspector.model.errors import InputError


class SocketParent:
    def __init__(self, descriptor: int) -> None:
        os.set_inheritable(descriptor, False)
        self._connection = Connection(descriptor)
        self._encoder = msgspec.msgpack.Encoder()
        self._sending = Lock()  # the linker reports progress from several threads

    def request(self) -> Request:
        return msgspec.msgpack.decode(self._connection.recv_bytes(), type=Request)

    def send(self, report: Report) -> None:
        with self._sending:
            self._connection.send_bytes(self._encoder.encode(report))

    def command(self, wait: bool) -> Command | None:
        if wait or self._connection.poll():
            return msgspec.msgpack.decode(self._connection.recv_bytes(), type=Command)
        return None

    def progress(self, activity: str, fraction: float | None = None) -> None:
        self.send(Activity(activity))


def main(arguments: list[str]) -> int:
    # Ctrl-C reaches the parent too, which stops the run in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(STOP_SIGNAL, signal.SIG_IGN)
    gc.set_threshold(50_000)
    parent = SocketParent(int(arguments[0]))
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1)  # descriptor 2 is about to become the guest's
    try:
        Execution(parent.request(), parent).run()
    except InputError as error:
        parent.send(Refusal(error.message, error.location))
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)  # an ordinary exit would run the guest's handlers outside the scheduler
