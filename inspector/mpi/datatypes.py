"""Which bytes of a buffer a datatype covers."""

import mmap
from typing import NamedTuple

import numpy as np

from inspector.machine.memory import address_of
from inspector.mpi.library import Calling, Library
from inspector.openmp.core.state import Process, Thread

WIDEST_ELEMENT = 1 << 30


class Layout(NamedTuple):
    size: int  # of one element's data, in bytes
    extent: int  # from one element to the next
    runs: int  # the address of the offset and size of each stretch of its bytes
    run_count: int  # 0 if they are not known

    @property
    def is_dense(self) -> bool:
        return self.run_count == 1 and self.size == self.extent


class Datatypes:
    def __init__(self, process: Process) -> None:
        self._library, self._memory = process.part(Library), process.memory
        self._layouts: dict[int, Layout] = {}
        self._runs: dict[bytes, int] = {}  # a type that is made anew for each message is held once

    def forget(self, datatype: int) -> None:
        self._layouts.pop(datatype, None)

    def layout(self, thread: Thread, datatype: int) -> Calling[Layout]:
        datatype = self._library.handle(datatype)
        if datatype not in self._layouts:
            size = yield from self._library.ask(thread, "Type_size", datatype)
            _, extent = yield from self._bounds(thread, "Type_get_extent", datatype)
            low, width = yield from self._bounds(thread, "Type_get_true_extent", datatype)
            runs = np.array([(low, size)] if size == width else [], np.int64)
            if thread.ordering and 0 < size != width <= WIDEST_ELEMENT:
                runs = yield from self._scatter(thread, datatype, size, low, width)
            self._layouts[datatype] = Layout(max(size, 0), extent, self._in_guest(runs.tobytes()), len(runs))
        return self._layouts[datatype]

    def _bounds(self, thread: Thread, query: str, datatype: int) -> Calling[tuple[int, int]]:
        cells = self._library.scratch(thread)
        yield from self._library.call(query, datatype, cells.first, cells.second)
        return self._memory.read(cells.first), self._memory.read(cells.second)

    def _scatter(self, thread: Thread, datatype: int, size: int, low: int, width: int) -> Calling[np.ndarray]:
        """The library unpacks ones into zeroed memory, which serves every way to construct a type."""
        library, ones = self._library, np.ones(size, np.uint8)
        pages, position = mmap.mmap(-1, width + 2, mmap.MAP_PRIVATE), library.scratch(thread).first
        self._memory.write(position, 0)
        element = address_of(pages) + 1 - low
        yield from library.call(
            "Unpack", ones.ctypes.data, size, position, element, 1, datatype, library.interface.world
        )
        marks = np.frombuffer(pages, np.uint8)
        starts, ends = np.flatnonzero(marks[1:] != marks[:-1]).reshape(-1, 2).T
        return np.column_stack((starts + low, ends - starts))

    def _in_guest(self, runs: bytes) -> int:
        if runs not in self._runs:
            self._runs[runs] = self._memory.allocate(len(runs) or 1)
            self._memory.view(self._runs[runs], len(runs))[:] = runs
        return self._runs[runs]
