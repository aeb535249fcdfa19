"""A run, whether live, saved or imported. A live run is a trace that still grows."""

from collections.abc import Iterator
from copy import copy
from threading import Lock
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct, field
from msgspec.structs import astuple

import inspector
from inspector.model.build import Build
from inspector.model.finding import Finding
from inspector.model.options import RunOptions
from inspector.model.tape import Tape
from inspector.model.verdict import Gap
from inspector.trace.events import EVENT, STACK_ROW
from inspector.trace.measures import Measures, Samples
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
    ProcessInfo,
    Site,
    ThreadInfo,
)
from inspector.trace.table import Column, Table, stable_order
from inspector.wording import counted

LATEST_TIME = 1 << 62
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
    omitted_events: int = 0  # of a long Check of which only a report is wanted
    stacks: dict[int, bytes] = {}  # STACK_ROW rows by thread
    mutex_names: dict[int, str] = {}
    facts: dict[str, str] = {}
    findings: list[Finding] = []
    revisions: list[tuple[Finding, Finding]] = []  # an earlier finding, and what takes its place
    withdrawn: list[Finding] = []  # of earlier batches
    gaps: list[Gap] = []
    output: list[Output] = []
    call_counts: list[CallCount] = []
    branch_counts: list[BranchCount] = []
    line_counts: list[LineCounts] = []
    samples: Samples | None = None  # of a profiled run
    outcome: Outcome | None = None

    @property
    def has_findings(self) -> bool:
        return bool(self.findings or self.revisions or self.withdrawn)

    def applied_to(self, earlier: list[Finding]) -> list[Finding]:
        if withdrawn := set(self.withdrawn):
            earlier = [finding for finding in earlier if finding not in withdrawn]
        findings = [*earlier, *self.findings] if self.has_findings else earlier
        for old, new in self.revisions:
            findings = [new if each == old else each for each in findings]
        return findings


class Track:
    """One thread's part of a trace."""

    def __init__(self, events: Table | None = None, stack: Table | None = None) -> None:
        self.events = events or Table(EVENT_INDEX)  # the rows of `Trace.events` that are this thread's
        self.stack = stack or Table(STACK_ROW)


class Contents(Struct):
    """All of a trace but its columns, as a file holds it. A new field needs a default, for older files."""

    clock: Clock
    producer: str
    end_time: Annotated[int, Meta(ge=0, le=LATEST_TIME)] = 0  # time starts at 0
    depth_unit: DepthUnit = DepthUnit.BYTES
    build: Build | None = None
    run_options: RunOptions | None = None
    threads: list[ThreadInfo] = []
    sites: list[Site] = field(default_factory=lambda: [Site()])
    mutex_names: dict[int, str] = {}
    facts: dict[str, str] = {}  # settings and figures of the producer, such as the barrier pattern
    # By the producer itself; analyses add theirs on reading.
    reported: list[Finding] = field(default_factory=list, name="findings")
    output: list[Output] = []
    call_counts: list[CallCount] = []
    branch_counts: list[BranchCount] = []
    self_seconds: dict[int, float] = {}  # a profiler's samples, by site
    line_counts: list[LineCounts] = []
    intake: Intake | None = None  # only when another tool wrote the file
    outcome: Outcome | None = None  # None while live, or when the producer does not say
    gaps: list[Gap] = []  # as `reported`, only the producer's own
    digest: Digest | None = None
    tape: Tape | None = None
    processes: list[ProcessInfo] = []  # of a command
    measures: list[Measures] = []  # of a profiled run, by process


class Trace(Contents, eq=False, dict=True, weakref=True):
    def __post_init__(self) -> None:
        self.events = Table(EVENT)
        self.tracks: list[Track] = []  # by thread id
        self.counters: dict[str, Table] = {}  # COUNTER_ROW series by name
        self.arguments, self.argument_text = Table(ARGUMENT_ROW), Table(TEXT_BYTE)
        self.only_process: Trace | None = None  # of a command, as it ran; no file holds it
        self._growing = Lock()

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.threads), 'thread')}, {counted(len(self.events), 'event')}"
        return f"<Trace by {self.producer}: {sizes}{f', {self.outcome.ending}' if self.outcome else ''}>"

    @property
    def findings(self) -> list[Finding]:
        """For scripts. It runs every analysis."""
        return inspector.findings(self)

    @property
    def sources(self) -> dict[str, str]:
        return self.build.sources if self.build else {}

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
        with self._growing:
            fixed = Trace(*map(copy, astuple(self)))
            fixed.counters = dict(self.counters)
            fixed.arguments, fixed.argument_text = self.arguments, self.argument_text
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
        self.reported = batch.applied_to(self.reported)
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
