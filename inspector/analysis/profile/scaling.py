"""Predicts how long each phase would take on any number of threads, from one run.

The steps follow the POP efficiency metrics: each adds one cause of loss to the time before it.
"""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from heapq import heapreplace
from math import ceil, log2
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from inspector.model.options import DEFAULT_TEAM_SIZE
from inspector.trace.events import Work
from inspector.trace.measures import Measures, Phase, SharedLine
from inspector.trace.records import Clock
from inspector.trace.table import Column

TEAM_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
TICKS_PER_NANOSECOND = 6  # two instructions in each cycle, at 3 GHz
_UNKNOWN_TRIPS = 1 << 12
_MOST_CHUNKS = 1 << 12  # that are handed out one by one
_DYNAMIC = (Work.LOOP_DYNAMIC, Work.LOOP_GUIDED)


class Overheads(NamedTuple):
    """What a runtime such as libomp takes. For teams of one it has short cuts."""

    fork: float
    barrier: float
    chunk: float
    task: float
    lock: float
    shared_write: float  # to a cache line that other threads write too
    atomic: float  # on one that other threads use

    @classmethod
    def of(cls, threads: int, clock: Clock) -> "Overheads":
        levels = log2(threads)
        times = (
            (350 + 200 * levels, 150 + 200 * levels, 60, 120, 50, 4, 20)
            if levels
            else (140, 10, 0, 60, 20, 0, 0)
        )
        return cls(*(time * (TICKS_PER_NANOSECOND if clock is Clock.TICKS else 1) for time in times))


class Loss(Enum):
    SERIAL = auto()
    IMBALANCE = auto()
    LOCK = auto()
    SPAN = auto()
    OVERHEAD = auto()


class Point(Struct, frozen=True):
    """The product of the five efficiencies is `speedup` / `threads`."""

    threads: int
    speedup: float
    serial_region: float  # Amdahl's law
    load_balance: float
    serialisation: float  # locks, and chains of tasks
    transfer: float  # the runtime's overhead
    computation_scalability: float  # cache lines that move between cores


def point(threads: int, steps: Column, alone: float) -> Point:
    """`steps` are the times from the ideal one on, and `alone` is the last of them for one thread."""
    ideal, serial, uneven, waiting, managed, whole = np.maximum(steps, 1e-9).tolist()
    transfer = waiting / managed * alone / (ideal * threads)  # one thread has some overhead too
    factors = ideal / serial, serial / uneven, uneven / waiting, transfer, managed / whole
    return Point(threads, round(float(alone) / whole, 3), *(round(float(each), 4) for each in factors))


class Model:
    """Of one process."""

    def __init__(self, measures: Measures, clock: Clock) -> None:
        self.measures, self.clock = measures, clock
        work_by_size: dict[int, int] = {}
        for phase in measures.phases:
            size = len(phase.shared)
            work_by_size[size] = work_by_size.get(size, 0) + work_of(phase) * (size > 1)
        # Teams of the usual size grow with the machine. A smaller one has been held back by the program.
        self.usual_size = max(work_by_size, key=lambda size: (work_by_size[size], size), default=1)
        self.usual_size = measures.team_size if self.usual_size == 1 else self.usual_size
        self.threads = self.usual_size if self.usual_size > 1 else DEFAULT_TEAM_SIZE  # gains are for so many
        constructs = measures.constructs
        outside = sum(each.work for each in constructs) - sum(map(work_of, measures.phases))
        self.has_own_threads = outside > 1.5 * measures.serial_time
        self.serial = measures.serial_time if self.has_own_threads or constructs[0].barrier_wait else outside

    def team(self, phase: Phase, threads: int) -> int:
        return min(threads, len(phase.shared)) if len(phase.shared) < self.usual_size else threads

    def steps(
        self, phase: Phase, threads: int, cured: Loss | None = None, loop: float | None = None
    ) -> Column:
        """`loop` is the time of another schedule, overhead included."""
        size = threads if cured is Loss.SERIAL else self.team(phase, threads)
        costs, work, shared = Overheads.of(size, self.clock), work_of(phase), sum(phase.shared)
        is_dynamic = phase.schedule in _DYNAMIC
        single = phase.single / size if cured is Loss.SERIAL else phase.single

        def beside_single(time: float) -> float:
            return max(work / size, max(single, time) if is_dynamic else single + time)

        serial = beside_single(shared / size)
        slowest = shared / size if cured is Loss.IMBALANCE else _slowest_member(phase, size)
        uneven = beside_single(slowest if loop is None else loop)
        chain: float = phase.span if phase.tasks and cured not in (Loss.SPAN, Loss.SERIAL) else 0
        chain = min(chain, phase.task_work + uneven)  # the implicit tasks' part of it shrinks with the team
        waiting = max(uneven, chain, 0 if cured is Loss.LOCK else phase.held)
        chunks = phase.chunks if is_dynamic and loop is None else 0
        if phase.schedule == Work.LOOP_GUIDED:
            chunks = min(chunks * size // len(phase.shared), phase.trips)
        locks = 0 if cured is Loss.LOCK else phase.acquisitions * costs.lock
        # One thread may make all the tasks, and one counter hands out all the chunks.
        busiest = max(phase.tasks * costs.task / size, phase.tasks_of_one * costs.task / 2)
        busiest += chunks * costs.chunk / min(size, 4)
        overhead = 0 if cured is Loss.OVERHEAD else busiest + phase.count * costs.barrier
        # While a lock is the bottleneck, handing it over adds to the time in full.
        waiting += locks * (phase.held / waiting if size > 1 and waiting else 0) * (1 - 1 / size)
        managed = waiting + locks / size + overhead
        return np.array([work / threads, serial, uneven, waiting, managed, managed])

    def forks(self, region: int, threads: int) -> float:
        size = max((self.team(each, threads) for each in self.phases_of(region)), default=1)
        return self.measures.constructs[region].count * Overheads.of(size, self.clock).fork

    def phases_of(self, region: int) -> list[Phase]:
        return [each for each in self.measures.phases if each.region == region]

    def sharing(self, line: SharedLine, threads: int) -> float:
        costs = Overheads.of(threads, self.clock)
        return line.writes * (costs.atomic if line.is_atomic else costs.shared_write / threads)

    def region_steps(self, region: int, threads: int) -> Column:
        steps = sum((self.steps(each, threads) for each in self.phases_of(region)), np.zeros(6))
        steps[4:] += self.forks(region, threads)
        place = self.measures.constructs[region].location
        for line in self.measures.samples.shared_lines:
            if place in self.measures.samples.stacks[line.stack]:
                steps[5] += self.sharing(line, threads)
        return steps

    def whole_steps(self, threads: int) -> Column:
        phases = self.measures.phases
        steps = sum((self.steps(each, threads) for each in phases), np.zeros(6))
        steps[4:] += sum(self.forks(region, threads) for region in {each.region for each in phases})
        steps[5] += sum(self.sharing(line, threads) for line in self.measures.samples.shared_lines)
        steps[0] += self.serial / threads
        steps[1:] += self.serial
        return steps

    def schedules(self, phase: Phase, threads: int) -> Iterator[tuple[str, float]]:
        """Each with the time of the loop's slowest thread. Of two that are as good, the safer comes first."""
        edges, sums = _cost_curve(phase)
        trips, cost = int(edges[-1]), Overheads.of(threads, self.clock).chunk * phase.count
        sizes = [size for size in (4096, 1024, 256, 64, 16, 4, 1) if size == 1 or size * threads <= trips]
        sizes = [size for size in sizes if trips <= size * _MOST_CHUNKS] or [ceil(trips / _MOST_CHUNKS)]
        chunks = {size: np.diff(np.interp([*range(0, trips, size), trips], edges, sums)) for size in sizes}
        for size, work in chunks.items():
            yield f"dynamic, {size}", _hand_out(work + cost, threads)
        starts = [0]
        while starts[-1] < trips:
            starts.append(starts[-1] + max((trips - starts[-1]) // (2 * threads), 1))
        yield "guided", _hand_out(np.diff(np.interp(starts, edges, sums)) + cost, threads)
        for size, work in chunks.items():
            slowest = np.bincount(np.arange(len(work)) % threads, work).max()
            yield f"static, {size}", float(slowest) * _wandering(phase, threads)


def work_of(phase: Phase) -> int:
    return sum(phase.shared) + phase.single + phase.task_work


def trips_of(phase: Phase) -> int:
    """In an average run. No event counts the iterations of a loop that the program divides itself."""
    return max(round(phase.trips / phase.count), 1) if phase.schedule else _UNKNOWN_TRIPS


def _block_edges(trips: int, parts: int) -> Column:
    part = np.arange(min(parts, trips) + 1)
    return part * (trips // parts) + np.minimum(part, trips % parts)


def _cost_curve(phase: Phase) -> tuple[Column, Column]:
    """Iterations, and the work up to each. Between two of them, iterations are taken to cost the same."""
    trips, total = trips_of(phase), sum(phase.shared)
    if phase.schedule in _DYNAMIC:  # only the dearest chunk is known
        is_guided = phase.schedule == Work.LOOP_GUIDED
        chunk = trips // (2 * len(phase.shared)) if is_guided else round(phase.trips / max(phase.chunks, 1))
        return np.array([0, min(max(chunk, 1), trips), trips]), np.array([0, phase.longest_chunk, total])
    edges = _block_edges(trips, len(phase.shared))
    sums = np.cumsum([0, *phase.shared[: len(edges) - 1]])
    return edges, sums * (total / max(int(sums[-1]), 1))


def _wandering(phase: Phase, threads: int) -> float:
    """The sums by member hide the imbalance that moves from one member to another between runs."""
    size, heaviest = len(phase.shared), max(phase.shared)
    if size == 1 or not heaviest or phase.schedule in _DYNAMIC:
        return 1
    return 1 + (phase.longest / heaviest - 1) * min((threads - 1) / (size - 1), 1)


def _slowest_member(phase: Phase, threads: int) -> float:
    total, size = sum(phase.shared), len(phase.shared)
    if threads == 1:
        return total
    if phase.schedule == Work.LOOP_DYNAMIC and size > 1:
        chunks = max(round(phase.chunks / phase.count), 1)
        return min(max(phase.longest_chunk, total * ceil(chunks / threads) / chunks), total)
    if phase.schedule in _DYNAMIC:
        first = phase.longest_chunk * min(size / threads, 1) if size > 1 else 0
        return max(first, total / min(threads, trips_of(phase)))
    edges, sums = _cost_curve(phase)
    blocks = np.diff(np.interp(_block_edges(int(edges[-1]), threads), edges, sums))
    return min(float(blocks.max()) * _wandering(phase, threads), total)


def _hand_out(chunks: Sequence[float] | Column, threads: int) -> float:
    """Each chunk goes to the thread that is free first."""
    clocks = [0.0] * threads
    for chunk in chunks:
        heapreplace(clocks, clocks[0] + float(chunk))
    return max(clocks)
