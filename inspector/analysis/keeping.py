"""Decides how much of a run its trace keeps. What is not kept is still analysed."""

import os
from typing import TYPE_CHECKING

from msgspec.structs import replace

from inspector.model.finding import Finding, FindingKind, Severity
from inspector.trace.events import EVENT
from inspector.trace.trace import Batch, Trace

if TYPE_CHECKING:
    from inspector.analysis.profile.measuring import Meter
    from inspector.analysis.rolling import RollingAnalysis

# An endless loop around a lock logs ten million a second, and must not take over a quarter of the memory.
EVENT_LIMIT = min(
    200_000_000, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4 // EVENT.itemsize
)
_ROWS_OF_A_SHORT_RUN = 1 << 18


class Keeper:
    def __init__(self, trace: Trace, keeps_events: bool) -> None:
        """Without `keeps_events`, only the trace's report is wanted."""
        self._trace, self._keeps_events = trace, keeps_events
        self._rolling: RollingAnalysis | None = None
        self._meter: Meter | None = None

    def add(self, batch: Batch) -> None:
        trace = self._trace
        if batch.samples and self._meter is None:
            from inspector.analysis.profile.measuring import Meter

            self._meter = Meter(trace.clock)
        if self._meter:
            self._meter.add(batch)
            batch = batch if self._keeps_events else replace(batch, events=b"", stacks={})
            if batch.outcome:  # whoever sees that may read the measures
                trace.extend(Batch(sites=batch.sites, mutex_names=batch.mutex_names))
                batch = replace(batch, sites=[])
                trace.measures = [self._meter.measures(trace, max(trace.end_time, batch.time))]
        is_full = (
            len(trace.events) > EVENT_LIMIT if self._keeps_events else trace.row_count > _ROWS_OF_A_SHORT_RUN
        )
        if is_full and self._rolling is None:
            self._end_recording()
        if self._rolling:
            self._rolling.extend(batch)
            trace.digest = self._rolling.digest() if batch.outcome else None
            batch = replace(batch, events=b"", stacks={}, time=0 if self._keeps_events else batch.time)
        trace.extend(batch)

    def _end_recording(self) -> None:
        from inspector.analysis.rolling import RollingAnalysis

        trace = self._trace
        if self._keeps_events:
            message = (
                f"The trace ends at the limit of {EVENT_LIMIT:,} events. "
                "The rest of the run was checked, but not recorded."
            )
            trace.extend(Batch(findings=[Finding(FindingKind.TRUNCATED_TRACE, Severity.WARNING, message)]))
        self._rolling = RollingAnalysis(trace, EVENT_LIMIT)
