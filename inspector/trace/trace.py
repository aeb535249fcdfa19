"""A run, whether live, saved or imported. A live run is a trace that still grows."""

from collections.abc import Iterator
from copy import copy
from threading import Lock

import numpy as np
from msgspec import Struct

import inspector
from inspector.model.build import Build
from inspector.model.finding import Finding
from inspector.model.options import RunOptions
from inspector.model.verdict import Gap
from inspector.trace.events import EVENT, STACK_ROW
from inspector.trace.records import (
    BranchCount,
    CallCount,
    Clock,
    DepthUnit,
    Digest,
    Intake,
    LineCounts,
    Outcome,
    Output,
    Site,
    ThreadInfo,
)
from inspector.trace.table import Column, Table, stable_order
from inspector.wording import counted

EVENT_INDEX = np.dtype([("row", "<u4")])
COUNTER_ROW = np.dtype([("time", "<i8"), ("value", "<f8")])
# A call, as thread << 32 | its first stack row; and where its arguments' JSON ends in `Trace.argument_text`.
ARGUMENT_ROW = np.dtype([("call", "<u8"), ("end", "<u8")])
TEXT_BYTE = np.dtype([("byte", "u1")])


class Batch(Struct, kw_only=True):
    """What a producer has added since its last batch."""

    time: int = 0  # how far the run has come
    threads: list[ThreadInfo] = []  # new threads, and newer figures for known ones
    sites: list[Site] = []
    events: bytes = b""  # EVENT rows, in order of time
    stacks: dict[int, bytes] = {}  # STACK_ROW rows by thread
    mutex_names: dict[int, str] = {}
    facts: dict[str, str] = {}
    findings: list[Finding] = []
    gaps: list[Gap] = []
    output: list[Output] = []
    call_counts: list[CallCount] = []
    branch_counts: list[BranchCount] = []
    line_counts: list[LineCounts] = []
    outcome: Outcome | None = None


class Track:
    """One thread's part of a trace."""

    def __init__(self, events: Table | None = None, stack: Table | None = None) -> None:
        self.events = events or Table(EVENT_INDEX)  # the rows of `Trace.events` that are this thread's
        self.stack = stack or Table(STACK_ROW)


class Trace:
    def __init__(self, clock: Clock, producer: str) -> None:
        self.clock = clock
        self.producer = producer
        self.build: Build | None = None
        self.run_options: RunOptions | None = None
        self.end_time = 0  # time starts at 0
        self.events = Table(EVENT)
        self.threads: list[ThreadInfo] = []
        self.tracks: list[Track] = []  # by thread id
        self.sites = [Site()]
        self.mutex_names: dict[int, str] = {}
        self.facts: dict[str, str] = {}  # settings and figures of the producer, such as the barrier pattern
        self.reported: list[Finding] = []  # by the producer itself; analyses add theirs on reading
        self.gaps: list[Gap] = []  # likewise
        self.digest: Digest | None = None
        self.output: list[Output] = []
        self.call_counts: list[CallCount] = []
        self.branch_counts: list[BranchCount] = []
        self.line_counts: list[LineCounts] = []
        self.self_seconds: dict[int, float] = {}  # a profiler's samples, by site
        self.counters: dict[str, Table] = {}  # COUNTER_ROW series by name
        self.arguments, self.argument_text = Table(ARGUMENT_ROW), Table(TEXT_BYTE)
        self.depth_unit = DepthUnit.BYTES
        self.intake: Intake | None = None  # only when another tool wrote the file
        self.outcome: Outcome | None = None  # None while live, or when the producer does not say
        self._growing = Lock()

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.threads), 'thread')}, {counted(len(self.events), 'event')}"
        return f"<Trace by {self.producer}: {sizes}{f', {self.outcome.ending}' if self.outcome else ''}>"

    @property
    def findings(self) -> list[Finding]:
        """For scripts. It runs every analysis."""
        return inspector.findings(self)

    @property
    def is_race_checked(self) -> bool:
        return self.build.options.race_probes if self.build else self.producer.startswith("ThreadSanitizer")

    @property
    def row_count(self) -> int:
        """Of events and stacks."""
        return len(self.events) + sum(len(track.stack) for track in self.tracks)

    def extend(self, batch: Batch) -> None:
        with self._growing:
            self._extend(batch)

    def snapshot(self) -> "Trace":
        """The trace as it is between two batches. It shares the columns, and does not grow."""
        fixed = Trace(self.clock, self.producer)
        with self._growing:
            vars(fixed).update(
                {name: copy(value) for name, value in vars(self).items() if not name.startswith("_")}
            )
            fixed.events = self.events.head()
            fixed.tracks = [Track(track.events.head(), track.stack.head()) for track in self.tracks]
        return fixed

    def _extend(self, batch: Batch) -> None:
        """Adds what others refer to first, so that a reader on another thread meets no dangling id."""
        self.sites += batch.sites
        self.mutex_names = self.mutex_names | batch.mutex_names
        self.facts = self.facts | batch.facts
        for thread in batch.threads:
            if thread.id == len(self.threads):
                self.tracks.append(Track())
                self.threads.append(thread)
            else:
                self.threads[thread.id] = thread
        self.add_events(np.frombuffer(batch.events, EVENT))
        for thread_id, rows in batch.stacks.items():
            self.tracks[thread_id].stack.extend(np.frombuffer(rows, STACK_ROW))
        self.output += batch.output
        self.call_counts += batch.call_counts
        self.branch_counts += batch.branch_counts
        self.line_counts += batch.line_counts
        self.reported += batch.findings
        self.gaps += batch.gaps
        self.end_time = max(self.end_time, batch.time)
        self.outcome = batch.outcome or self.outcome

    def add_events(self, events: Column) -> None:
        first_row = len(self.events)
        self.events.extend(events)
        for thread_id, rows in rows_by_key(events["thread"]):
            self.tracks[thread_id].events.extend((rows + first_row).astype("<u4").view(EVENT_INDEX))

    def function_name(self, site: int) -> str:
        """Its address stands in for a name that is not known."""
        return self.sites[site].location.function or f"{self.sites[site].address:#x}"

    def text_of(self, stream: int) -> str:
        """What the program wrote to standard output (1) or standard error (2)."""
        return b"".join(part.data for part in self.output if part.stream == stream).decode(errors="replace")


def rows_by_key(keys: Column) -> Iterator[tuple[int, Column]]:
    """Each distinct key, with the positions that hold it in rising order."""
    if len(keys):
        order = stable_order(keys)
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            yield int(keys[rows[0]]), rows
