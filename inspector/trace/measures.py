"""What a profile measures of one process. Its size does not follow the run's length."""

from enum import IntEnum

import numpy as np
from msgspec import Struct

from inspector.model.finding import Element
from inspector.model.location import Location

# `weight` is the time that it stands for, and `traffic` the bytes that the code moved in that time.
SAMPLE = np.dtype([("time", "<i8"), ("weight", "<i8"), ("traffic", "<f4"), ("stack", "<u4")])


class ConstructKind(IntEnum):
    SERIAL = 0  # all that lies outside parallel regions
    REGION = 1
    LOOP = 2
    SECTIONS = 3
    SINGLE = 4  # or masked
    TASK = 5
    LOCK = 6


class Construct(Struct):
    """All runs of one construct inside another. Times are its own, and summed over threads."""

    kind: ConstructKind
    parent: int  # an earlier construct's index. The first is the serial code
    location: Location
    name: str  # of a lock
    count: int
    work: int
    barrier_wait: int
    lock_wait: int
    overhead: int


class Phase(Struct):
    """All runs of one stretch of a region, from one barrier to the next. Each figure is summed over them."""

    region: int  # a construct, as are the next two, or 0
    loop: int
    lock: int  # the one that was held longest
    schedule: int  # a `Work`, or 0
    count: int
    shared: list[int]  # by the members of the team: their work outside tasks and `single`
    longest: int  # the greatest of those in each run
    single: int
    task_work: int
    tasks: int
    tasks_of_one: int  # that the busiest implicit task created
    span: int  # the longest chain of work
    trips: int
    chunks: int
    longest_chunk: int
    held: int  # `lock` was
    acquisitions: int


class SharedLine(Struct):
    """Memory that threads write at the same time, with a cache line in common."""

    memory: Element
    parts: list[str]  # the members or elements
    threads: list[int]
    locations: list[Location]
    stack: int  # of the most frequent write
    writes: int  # estimated from samples
    is_atomic: bool  # then they write the same bytes
    is_call: bool = False  # it is the lock inside a library function, which `parts` names


class Samples(Struct):
    rows: bytes = b""  # SAMPLE
    # Outermost first. Each is a function's start, but the last, which is the line that ran, if that is known.
    stacks: list[tuple[Location, ...]] = []
    call_lines: list[tuple[Location, ...]] = []  # for each stack, innermost first: where each frame stands
    shared_lines: list[SharedLine] = []


class Measures(Struct):
    team_size: int  # of a region that asks for none
    serial_time: int  # outside regions, by the clock
    constructs: list[Construct]
    phases: list[Phase]
    holders: list[tuple[int, int, int]]  # a lock's construct, a thread, and how long that held it
    samples: Samples

    def __post_init__(self) -> None:
        """A file may be damaged."""
        count, samples = len(self.constructs), self.samples
        stacks = np.frombuffer(samples.rows, SAMPLE)["stack"].tolist()
        stacks += (each.stack for each in samples.shared_lines)
        is_sound = (
            count > 0
            and self.team_size > 0
            and all(0 <= each.parent < max(index, 1) for index, each in enumerate(self.constructs))
            and all(each.count > 0 and each.shared for each in self.phases)
            and all(
                0 <= index < count for each in self.phases for index in (each.region, each.loop, each.lock)
            )
            and 0 <= min(stacks, default=0) <= max(stacks, default=0) < len(samples.stacks) + (not stacks)
            and all(samples.stacks)
            and len(samples.call_lines) in (0, len(samples.stacks))
        )
        if not is_sound:
            raise ValueError("its profile refers to parts that it lacks")
