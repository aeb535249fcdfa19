"""The recorded command's processes: their output, and signals to them all."""

import os
import selectors
import subprocess
import tty
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from inspector.model.errors import InputError

_READ_BYTES = 1 << 16


class Command:
    """It stays in our process group, so that Ctrl-C and `timeout` reach it as they would without us."""

    def __init__(
        self, words: Sequence[str], folder: Path | None, environment: dict[str, str], live: bool
    ) -> None:
        """A `live` command has no input. Watched output goes to a terminal, so that it is not held back."""
        pipes = {1: os.openpty() if live or os.isatty(1) else os.pipe(), 2: os.pipe()}
        self._selector = selectors.DefaultSelector()
        for stream, (ours, theirs) in pipes.items():
            self._selector.register(ours, selectors.EVENT_READ, stream)
            if os.isatty(theirs):
                tty.setraw(theirs)
        try:
            self.process = subprocess.Popen(
                words,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL if live else None,
                stdout=pipes[1][1],
                stderr=pipes[2][1],
            )
        except OSError as error:
            self._close_pipes()
            raise InputError(f"cannot run {words[0]}: {error.strerror}") from None
        finally:
            for _, theirs in pipes.values():
                os.close(theirs)

    def output(self, seconds: float) -> Iterator[tuple[int, bytes]]:
        """Waits for so long at most, and gives what has been written to each stream."""
        for key, _ in self._selector.select(seconds):
            data = b""
            with suppress(OSError):  # this is how a terminal says that it has ended
                data = os.read(key.fd, _READ_BYTES)
            if data:
                yield key.data, data
            else:
                os.close(self._selector.unregister(key.fd).fd)

    def signal(self, number: int) -> None:
        if self.process.poll() is None:
            for process in _family(self.process.pid):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(process, number)

    def close(self) -> None:
        self._close_pipes()
        self.process.wait()

    def _close_pipes(self) -> None:
        for key in self._selector.get_map().values():
            os.close(key.fd)
        self._selector.close()


def _family(root: int) -> list[int]:
    """A process and all below it."""
    children: dict[int, list[int]] = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            parent = int(status.read_bytes().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(status.parent.name))
    family = [root]
    for process in family:
        family += children.get(process, [])
    return family
