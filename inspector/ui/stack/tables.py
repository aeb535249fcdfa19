"""The Stack tab's tables: threads, one call stack, and the call graph."""

from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from PySide6.QtGui import QColor, QIcon, QPixmap

from inspector.analysis.stack.depth import Span, TraceDepths
from inspector.analysis.stack.usage import Share
from inspector.model.location import Location
from inspector.model.sizes import format_size
from inspector.trace.records import DepthUnit, ThreadInfo
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.stack.labels import depth_text, function_name, with_repeats
from inspector.ui.widgets.table import Column, DataTable

NO_CALLER = "(unknown caller)"


class ThreadRow(NamedTuple):
    info: ThreadInfo
    unit: DepthUnit
    peak: int
    change: int | None  # from the baseline's thread of that number

    @property
    def overflows(self) -> bool:
        return self.unit is DepthUnit.BYTES and 0 < self.info.stack_limit < self.peak


class Arc(NamedTuple):
    caller: Location | None
    callee: Location
    calls: int
    self_seconds: float | None  # the callee's, from all its callers


def thread_rows(depths: TraceDepths, baseline: TraceDepths | None, span: Span | None) -> list[ThreadRow]:
    earlier = _peaks(baseline, span) if baseline else {}
    trace = depths.trace
    return [
        ThreadRow(
            trace.threads[thread],
            trace.depth_unit,
            peak,
            peak - earlier[thread] if thread in earlier else None,
        )
        for thread, peak in sorted(_peaks(depths, span).items())
    ]


def _peaks(depths: TraceDepths, span: Span | None) -> dict[int, int]:
    """What library calls used is known only for the whole run."""
    trace = depths.trace
    whole = span is None and trace.depth_unit is DepthUnit.BYTES
    return {
        thread: max(peak.depth, trace.threads[thread].stack_peak * whole)
        for thread, peak in depths.peaks(span).items()
    }


def thread_table() -> DataTable[ThreadRow]:
    def alarm(row: ThreadRow) -> QColor | None:
        return theme.colours().error if row.overflows else None

    columns: list[Column[ThreadRow]] = [
        Column(
            "Thread",
            lambda row: row.info.id,
            lambda row: row.info.name,
            stretch=True,
            icon=lambda row: _swatch(theme.series_colour(row.info.id).rgb()),
        ),
        Column(
            "Peak",
            lambda row: row.peak,
            lambda row: depth_text(row.unit, row.peak, exact=True),
            numeric=True,
            colour=alarm,
            tooltip=lambda row: "Past the limit" if row.overflows else "With what library calls used",
        ),
        Column(
            "Limit",
            lambda row: row.info.stack_limit,
            lambda row: format_size(row.info.stack_limit) if row.info.stack_limit else "",
            numeric=True,
        ),
        Column(
            "Change",
            lambda row: row.change,
            lambda row: "" if row.change is None else f"{row.change:+,}",
            numeric=True,
        ),
    ]
    return DataTable("Threads' stacks", columns, filterable=False)


@cache
def _swatch(colour: int) -> QIcon:
    square = QPixmap(10, 10)
    square.fill(QColor(colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)
    return icon


def call_stack_table() -> DataTable[Share]:
    columns: list[Column[Share]] = [
        Column("Function", lambda share: with_repeats(share.function, share.frames), stretch=True),
        Column(
            "Bytes",
            lambda share: share.size,
            numeric=True,
            tooltip=lambda share: f"{share.size // share.frames:,} a frame",
        ),
        Column("Called from", lambda share: str(share.called_from) if share.called_from.line else ""),
    ]
    return DataTable("Call stack", columns, filterable=False)


def arcs(trace: Trace) -> list[Arc]:
    """Call sites in one function are summed. The most frequent come first."""

    def function_at(site: int) -> Location:
        location = trace.sites[site].location
        return location if location.function else Location(function=f"{trace.sites[site].address:#x}")

    counts, places = Counter[tuple[str, str]](), dict[str, Location]()
    for call in trace.call_counts:
        caller, callee = function_at(call.caller), function_at(call.callee)
        places.setdefault(caller.function, caller)
        places[callee.function] = callee
        counts[caller.function if call.caller else "", callee.function] += call.count
    seconds = defaultdict[str, float](float)
    for site, time in trace.self_seconds.items():
        seconds[function_at(site).function] += time
    return [
        Arc(places[caller] if caller else None, places[callee], calls, seconds.get(callee))
        for (caller, callee), calls in counts.most_common()
    ]


def call_graph_table() -> DataTable[Arc]:
    columns: list[Column[Arc]] = [
        Column(
            "Caller",
            lambda arc: function_name(arc.caller) if arc.caller else NO_CALLER,
            stretch=True,
            colour=lambda arc: None if arc.caller else theme.colours().warning,
        ),
        Column("Callee", lambda arc: function_name(arc.callee), stretch=True),
        Column("Calls", lambda arc: arc.calls, numeric=True),
        Column(
            "Callee's own time",
            lambda arc: arc.self_seconds,
            lambda arc: "" if arc.self_seconds is None else f"{arc.self_seconds:.2f} s",
            numeric=True,
        ),
    ]
    return DataTable("Call graph", columns)
