"""The journal of a run's turns: how each ended, and how long it took.

Another build of the program takes other times, and so would get another schedule. Given these, its runtime
hands out the same chunks, tasks and locks at the same ticks.
"""

from contextlib import suppress
from typing import BinaryIO

import numpy as np

from inspector.compiled.functions import compiled, interpreted
from inspector.compiled.primitives import WORD, rows_at
from inspector.compiled.structs import Struct, word

MOST_WORDS = 1 << 22
END = -1
_BUFFERED_WORDS = 1 << 13


class Turns(Struct):
    """A stream of words that are not negative. It is either written or followed."""

    is_written: bool = word()
    is_followed: bool = word()
    words: int = word()  # the buffer's address
    position: int = word()
    count: int = word()

    def open(self, file: BinaryIO, is_followed: bool) -> None:
        self._file, self._buffer = file, np.zeros(_BUFFERED_WORDS, WORD)
        self.words, self.is_written, self.is_followed = self._buffer.ctypes.data, not is_followed, is_followed

    @compiled
    def put(self, value: int) -> None:
        if self.is_written:
            rows_at(WORD, self.words)[self.position] = value
            self.position += 1
            if self.position == _BUFFERED_WORDS:
                self.flush()

    @compiled
    def take(self) -> int:
        if self.position == self.count and not self._refill():
            return END
        self.position += 1
        return int(rows_at(WORD, self.words)[self.position - 1])

    @interpreted
    def flush(self) -> None:
        if self.is_written:
            self.is_written = False
            with suppress(OSError):  # a replay then finds that the journal ends early
                self._file.write(self._buffer[: self.position].data)
                self._file.flush()
                self.is_written, self.position = self._file.tell() < MOST_WORDS * WORD.itemsize, 0

    @interpreted
    def _refill(self) -> bool:
        words = np.frombuffer(data := self._file.read(self._buffer.nbytes), WORD, len(data) // WORD.itemsize)
        self._buffer[: len(words)], self.position, self.count = words, 0, len(words)
        return self.count > 0
