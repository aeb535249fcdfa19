"""All of a saved trace but its columns. A new field needs a default, so that older files still open."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from inspector.model.build import Build
from inspector.model.finding import Finding
from inspector.model.options import RunOptions
from inspector.model.verdict import Gap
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
from inspector.trace.table import Table
from inspector.trace.trace import Trace

LATEST_TIME = 1 << 62


class Contents(Struct, kw_only=True):
    """Each field is the attribute of `Trace` with the same name."""

    clock: Clock
    producer: str
    end_time: Annotated[int, Meta(ge=0, le=LATEST_TIME)]
    depth_unit: DepthUnit
    build: Build | None
    run_options: RunOptions | None
    threads: list[ThreadInfo]
    sites: list[Site]
    mutex_names: dict[int, str]
    facts: dict[str, str]
    reported: list[Finding] = field(name="findings")
    output: list[Output]
    call_counts: list[CallCount]
    branch_counts: list[BranchCount]
    self_seconds: dict[int, float]
    line_counts: list[LineCounts]
    intake: Intake | None
    outcome: Outcome | None
    gaps: list[Gap] = []
    digest: Digest | None = None

    def __post_init__(self) -> None:
        self.build = self.build and replace(self.build, paths=())  # a file's word is no leave to read others


class Manifest(Struct, kw_only=True):
    contents: Contents
    counters: list[str]
    has_arguments: bool = False
    rows: list[Annotated[int, Meta(ge=0)]]  # of each table, in the order of `tables_of`


def tables_of(trace: Trace) -> Iterator[Table]:
    """A trace's tables in the order in which a file holds them."""
    yield trace.events
    for track in trace.tracks:
        yield track.events
        yield track.stack
    yield from trace.counters.values()
    if trace.arguments:
        yield from (trace.arguments, trace.argument_text)
