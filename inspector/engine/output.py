"""Captures the guest's standard output and standard error."""

import mmap
import os
from tempfile import TemporaryFile

from inspector.machine.descriptors import set_aside
from inspector.machine.memory import address_of
from inspector.trace.records import Output

OUTPUT_LIMIT = 256 << 20
_STREAMS = (1, 2)


class Capture:
    """Into files, since the guest and its reader share a thread and a full pipe would never drain.

    Each file is rewound once read. Its first byte is mapped, so that looking for news needs no system call.
    """

    def __init__(self, is_wanted: bool) -> None:
        """If not, the guest writes to the process's own streams, and there is never any news."""
        self.total_bytes = 0
        self._first_bytes: list[mmap.mmap] = []
        self._files: list[int] = []
        self._time = 0
        self._starts = dict.fromkeys(_STREAMS, 0)
        self.is_shared = False  # other processes write too, so a rewind could lose something
        for stream in _STREAMS:
            if not is_wanted:
                self._first_bytes.append(mmap.mmap(-1, 1))
                continue
            with TemporaryFile() as file:
                file.truncate(1)
                os.dup2(file.fileno(), stream)
                self._files.append(set_aside(os.dup(stream)))
                self._first_bytes.append(mmap.mmap(stream, 1))
        self.marks = [*map(address_of, self._first_bytes)]

    def read(self, time: int) -> list[Output]:
        """Output keeps the order in which it was written, though a turn runs ahead of other threads."""
        parts = []
        for stream, file, first_byte in zip(_STREAMS, self._files, self._first_bytes, strict=False):
            start = self._starts[stream]
            if size := os.lseek(file, 0, os.SEEK_CUR) - start:
                self._time = max(self._time, time)
                if kept := min(size, max(0, OUTPUT_LIMIT - self.total_bytes)):
                    parts.append(Output(self._time, stream, os.pread(file, kept, start)))
                self.total_bytes += size
                self._starts[stream] = start + size if self.is_shared else os.lseek(file, 0, os.SEEK_SET)
                first_byte[0] = 0
        return parts

    def leave_to_parent(self) -> None:
        """In a forked child."""
        self.read = lambda time: []  # type: ignore[method-assign]
