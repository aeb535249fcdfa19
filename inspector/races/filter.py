"""The engine's side of resources/guest/race_filter.c, which keeps most accesses out of the log."""

from collections.abc import Sequence
from enum import IntEnum

from inspector.compiled.functions import compiled
from inspector.compiled.structs import Struct, held, word
from inspector.machine.memory import Memory
from inspector.machine.probe_codes import GUESSES, INTERVALS
from inspector.model.doubts import Doubts, Skipping
from inspector.races.records import Concurrency

_GUESS = "u8, u4, u2, u2"  # `struct guess`
_CONFLICTS, _IS_DOUBTED = "f2", "f3"
_DISTRUSTED = 0xFFFF  # as a count of conflicts


class _Field(IntEnum):
    """Of `struct filter`."""

    INTERVAL = 0
    CONCURRENCY = 8
    REGION = 16
    MAY_SKIP = 24
    PROBATION = 32
    IS_REPLAY = 40
    HAS_TASKS = 48
    IS_IN_DOUBT = 56
    DOUBTS_START = 64
    DOUBTS_END = 72
    IS_DOUBTFUL = 80


class Filter(Struct):
    memory: Memory = held()
    state: int = word()  # its address, or 0 before the guest is loaded
    concurrency: int = word()
    awaits_region: bool = word()

    def open(self, memory: Memory, state: int, guesses: int) -> None:
        self.memory, self.state = memory, state
        self._guesses = memory.array(guesses, _GUESS, GUESSES)
        self._is_doubtful = memory.array(state + _Field.IS_DOUBTFUL, "u1", INTERVALS)

    def allow(self, skipping: Skipping | None) -> None:
        """It may skip only while the run can be made again."""
        self.memory.write(self.state + _Field.MAY_SKIP, skipping is not None)
        if skipping:
            self.memory.write(self.state + _Field.PROBATION, skipping.probation)
            self._guesses[_CONFLICTS][list(skipping.distrusted)] = _DISTRUSTED

    def confine(self, intervals: Sequence[int]) -> None:
        """To these, and to the accesses that are sampled."""
        self.memory.write(self.state + _Field.IS_REPLAY, 1)
        self._is_doubtful[list(intervals)] = 1

    @compiled
    def begin_interval(self, concurrency: int) -> None:
        if self.state and self.concurrency != Concurrency.ANY:
            self.awaits_region = self.concurrency == Concurrency.NONE
            self.concurrency = concurrency
            self.memory.write(self.state + _Field.CONCURRENCY, concurrency)
            self.memory.write(self.state + _Field.HAS_TASKS, 0)
            self.memory.write(self.state, self.memory.read(self.state + _Field.INTERVAL) + 1)

    @compiled
    def note_spawn(self, call: int) -> None:
        if self.concurrency == Concurrency.NONE:
            self.begin_interval(Concurrency.ANY)
        elif self.awaits_region:
            self.awaits_region = False
            self.memory.write(self.state + _Field.REGION, call)

    @compiled
    def note_task(self) -> None:
        if self.state:
            self.memory.write(self.state + _Field.HAS_TASKS, 1)

    def doubts(self, now: int) -> Doubts | None:
        if not self.state:
            return None
        is_open = self.memory.read(self.state + _Field.IS_IN_DOUBT)
        if until := now if is_open else self.memory.read(self.state + _Field.DOUBTS_END):
            since = self.memory.read(self.state + _Field.DOUBTS_START)
            guesses, intervals = (
                tuple(flags.nonzero()[0].tolist())
                for flags in (self._guesses[_IS_DOUBTED], self._is_doubtful)
            )
            return Doubts(since, until, guesses, intervals)
        return None
