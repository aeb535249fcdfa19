"""A user's command as a child process."""

import os
import selectors
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from time import monotonic

from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.processes.lifeline import Lifeline

_GRACE_SECONDS = 3.0
_READ_BYTES = 1 << 16

Listener = Callable[[int, bytes], object]  # takes the stream, 1 or 2, and what was written to it


class RunningCommand:
    def __init__(
        self,
        words: Sequence[str],
        environment: Mapping[str, str],
        folder: str | None,
        stdin: int | None,
        listener: Listener | None,
    ) -> None:
        """With no `stdin` it has this process's input, and with no `listener` its output."""
        if not words:
            raise InputError("the command is empty")
        self._listener, self._stop_time, self._lifeline = listener, 0.0, Lifeline()
        # Only the terminal's own group may read it. There, Ctrl-C reaches every process anyway.
        self._has_group = stdin is not None or not os.isatty(0)
        output = subprocess.PIPE if listener else None
        try:
            self._process = self._lifeline.start(
                words,
                env=environment,
                cwd=folder,
                stdin=stdin,
                stdout=output,
                stderr=output,
                pass_fds=(),
                **({"process_group": 0} if self._has_group else {}),
            )
        except OSError as error:
            what = "work in this folder" if folder and error.filename == folder else "run this command"
            raise InputError(
                f"cannot {what}: {error.strerror}", Location(os.fsdecode(error.filename or words[0]))
            ) from None
        self._files = ExitStack()
        self._selector = self._files.enter_context(selectors.DefaultSelector())
        self._end = os.pidfd_open(self._process.pid)
        self._files.callback(os.close, self._end)
        self._selector.register(self._end, selectors.EVENT_READ, lambda: self._selector.unregister(self._end))
        for number, stream in enumerate((self._process.stdout, self._process.stderr), 1):
            if stream:
                self._listen(number, self._files.enter_context(stream).fileno())

    @property
    def id(self) -> int:
        return self._process.pid

    @property
    def status(self) -> int | None:
        """As a shell gives it. None while the command runs."""
        status = self._process.poll()
        return status if status is None or status >= 0 else 128 - status

    def watch(self, descriptor: int, on_ready: Callable[[], object]) -> None:
        self._selector.register(descriptor, selectors.EVENT_READ, on_ready)

    def wait(self, seconds: float) -> bool:
        """Passes on output. Gives whether anything happened."""
        if self._stop_time and monotonic() > self._stop_time + _GRACE_SECONDS:
            self._signal(signal.SIGKILL)
        events = self._selector.select(seconds)
        for key, _ in events:
            key.data()
        return bool(events)

    def stop(self) -> None:
        if not self._stop_time:
            self._stop_time = monotonic()
            self._signal(signal.SIGTERM)

    def close(self) -> None:
        if self.status is None:
            self._signal(signal.SIGKILL)
        self._process.wait()
        self._lifeline.cut()
        self._files.close()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.id, number) if self._has_group else self._process.send_signal(number)

    def _listen(self, stream: int, descriptor: int) -> None:
        def read() -> None:
            assert self._listener
            if data := os.read(descriptor, _READ_BYTES):
                self._listener(stream, data)
            else:
                self._selector.unregister(descriptor)

        self.watch(descriptor, read)
