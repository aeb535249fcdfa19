"""The recorded command's processes: their output, and signals to them all."""

import os
import selectors
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from inspector.model.errors import InputError

_READ_BYTES = 1 << 16


class Command:
    """It stays in our process group, so that Ctrl-C and `timeout` reach it as they would without us."""

    def __init__(
        self, words: Sequence[str], folder: Path | None, environment: dict[str, str], stdin: bool
    ) -> None:
        try:
            self.process = subprocess.Popen(
                words,
                cwd=folder,
                env=environment,
                stdin=None if stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise InputError(f"cannot run {words[0]}: {error.strerror}") from None
        self._selector = selectors.DefaultSelector()
        for stream, pipe in ((1, self.process.stdout), (2, self.process.stderr)):
            assert pipe is not None
            self._selector.register(pipe, selectors.EVENT_READ, stream)

    def output(self, seconds: float) -> Iterator[tuple[int, bytes]]:
        """Waits for so long at most, and gives what has been written to each stream."""
        for key, _ in self._selector.select(seconds):
            if data := os.read(key.fd, _READ_BYTES):
                yield key.data, data
            else:
                self._selector.unregister(key.fileobj)

    def signal(self, number: int) -> None:
        if self.process.poll() is None:
            for process in _family(self.process.pid):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(process, number)

    def close(self) -> None:
        self._selector.close()
        self.process.__exit__(None, None, None)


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
