"""The file that the recording tool writes. resources/guest/recorder/recorder.h holds the same layout."""

import os
import struct
from collections import defaultdict, deque
from typing import NamedTuple

import numpy as np

from inspector.trace.table import Column

MAGIC = b"\x89IRSPOOL"
HEADER_BYTES = 1 << 18
FRAME, CALL, RETURN, CRASH = 252, 253, 254, 255

_CHUNK_BYTES = 1 << 17
_HEADER = struct.Struct("<8s5I4xQQ")
_MODULE = struct.Struct("<QQQ1000s")
_CHUNK = struct.Struct("<IIQ")
# The tool leaves `thread` out, since a chunk is one thread's; it is filled in on reading.
RECORD = np.dtype(
    [
        ("time", "<i8"),
        ("address", "<u8"),
        ("subject", "<u8"),
        ("value", "<i8"),
        ("depth", "<u4"),
        ("kind", "u1"),
        ("detail", "u1"),
        ("thread", "<u2"),
    ]
)
_CHUNK_RECORDS = (_CHUNK_BYTES - _CHUNK.size) // RECORD.itemsize
_BATCH_RECORDS = 1 << 17
_FOR_EVER = (1 << 63) - 1


class Status(NamedTuple):
    owner: int  # the id of the recorded process, or 0 if none has had anything to record
    other_processes: int
    chunks: int
    modules: int
    exited: int
    lost_events: int
    runtime_address: int


class Module(NamedTuple):
    start: int
    end: int
    bias: int  # what loading added to the file's addresses
    path: str


class Spool:
    """Merges the threads' records in order of time, even while they are being written."""

    def __init__(self, descriptor: int) -> None:
        self.stack_sizes: dict[int, int] = {}  # by thread
        self._file = descriptor
        self._chunks_seen = 0
        self._unstarted: list[int] = []
        self._chunks: dict[int, deque[int]] = defaultdict(deque)  # by thread: those not yet read to the end
        self._taken: dict[int, int] = defaultdict(int)  # by thread: the records read from the first of them
        self._pending: dict[int, Column] = defaultdict(lambda: np.empty(0, RECORD))
        self._latest: dict[int, int] = defaultdict(int)  # by thread: the time of the last record read

    def status(self) -> Status:
        return Status(*self._unpack(_HEADER, 0)[1:])

    def modules(self) -> list[Module]:
        table = self._read(
            _MODULE.size, min(self.status().modules * _MODULE.size, HEADER_BYTES - _MODULE.size)
        )
        slots = _MODULE.iter_unpack(table[: len(table) - len(table) % _MODULE.size])
        return [
            Module(start, end, bias, os.fsdecode(path.partition(b"\0")[0]))
            for start, end, bias, path in slots
        ]

    def fraction_read(self) -> float:
        return 1 - sum(map(len, self._chunks.values())) / max(self._chunks_seen, 1)

    def take(self, until: int | None) -> Column:
        """The next records, if there are any. A live spool is read only `until` a time that has passed."""
        self._find_chunks()
        share = _BATCH_RECORDS // max(len(self._chunks), 1)
        limit = _FOR_EVER if until is None else until
        for thread in self._chunks:
            if self._load(thread, share, live=until is not None):
                limit = min(limit, self._latest[thread])
        parts = [np.empty(0, RECORD)]
        for thread, records in self._pending.items():
            count = int(records["time"].searchsorted(limit, "right"))
            parts.append(records[:count])
            self._pending[thread] = records[count:]
        merged = _joined(parts)
        return merged.take(np.argsort(merged["time"], kind="stable"))

    def _read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file, size, offset)

    def _unpack(self, layout: struct.Struct, offset: int) -> tuple[int, ...]:
        return layout.unpack(self._read(offset, layout.size).ljust(layout.size, b"\0"))

    def _chunk_header(self, chunk: int) -> tuple[int, ...]:
        return self._unpack(_CHUNK, HEADER_BYTES + chunk * _CHUNK_BYTES)

    def _find_chunks(self) -> None:
        size = os.fstat(self._file).st_size - HEADER_BYTES
        count = -(-max(size, 0) // _CHUNK_BYTES)
        chunks, self._unstarted = [*self._unstarted, *range(self._chunks_seen, count)], []
        self._chunks_seen = max(count, self._chunks_seen)
        # From the last, so that a thread's later chunk is never seen without its earlier one.
        headers = {chunk: self._chunk_header(chunk) for chunk in reversed(chunks)}
        for chunk, (progress, thread, stack_size) in reversed(headers.items()):
            if progress and thread < 1 << 16:
                self._chunks[thread].append(chunk)
                self.stack_sizes[thread] = stack_size
            else:
                self._unstarted.append(chunk)

    def _load(self, thread: int, share: int, live: bool) -> bool:
        """Reads about `share` records ahead. True if the thread has more, which no other's may overtake."""
        chunks, parts = self._chunks[thread], [self._pending[thread]]
        loaded, more = len(parts[0]), True
        while more and loaded <= share:
            progress = self._chunk_header(chunks[0])[0]
            first, count = self._taken[thread], min(progress // 2, _CHUNK_RECORDS)
            offset = HEADER_BYTES + chunks[0] * _CHUNK_BYTES + _CHUNK.size + first * RECORD.itemsize
            data = self._read(offset, max(count - first, 0) * RECORD.itemsize)
            parts.append(np.frombuffer(data, RECORD, len(data) // RECORD.itemsize))
            loaded += len(parts[-1])
            more, self._taken[thread] = len(chunks) > 1, count
            if more:
                chunks.popleft()
                self._taken[thread] = 0
            elif live and progress % 2:
                more = True
                break
        if loaded > len(parts[0]):
            self._pending[thread] = records = _joined(parts)
            records["thread"] = thread
            records["time"] = np.maximum.accumulate(records["time"])
            self._latest[thread] = int(records["time"][-1])
        return more


def _joined(parts: list[Column]) -> Column:
    """As bytes, since NumPy copies records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(RECORD)
