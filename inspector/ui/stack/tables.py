"""The tables of threads, one call stack, and the call graph."""

from typing import NamedTuple

from PySide6.QtGui import QColor

from inspector.analysis.stack.call_graph import Arc
from inspector.analysis.stack.depth import Span, TraceDepths
from inspector.analysis.stack.usage import Share
from inspector.trace.records import DepthUnit, ThreadInfo
from inspector.ui import theme
from inspector.ui.stack.labels import Namer, depth_text, with_repeats
from inspector.ui.widgets.icons import swatch
from inspector.ui.widgets.range_note import marked
from inspector.ui.widgets.table import Column, DataTable
from inspector.wording import format_size

NO_CALLER = "(unknown caller)"


class ThreadRow(NamedTuple):
    info: ThreadInfo
    unit: DepthUnit
    peak: int
    change: int | None  # from the baseline's thread of that number

    @property
    def overflows(self) -> bool:
        return self.unit is DepthUnit.BYTES and 0 < self.info.stack_limit < self.peak


def thread_rows(depths: TraceDepths, baseline: TraceDepths | None, span: Span | None) -> list[ThreadRow]:
    trace, earlier = depths.trace, baseline.deepest(span) if baseline else {}
    rows = []
    for thread, peak in sorted(depths.deepest(span).items()):
        change = peak - earlier[thread] if thread in earlier else None
        rows.append(ThreadRow(trace.threads[thread], trace.depth_unit, peak, change))
    return rows


def thread_table() -> DataTable[ThreadRow]:
    def alarm(row: ThreadRow) -> QColor | None:
        return theme.colours().error if row.overflows else None

    columns: list[Column[ThreadRow]] = [
        Column(
            "Thread",
            lambda row: row.info.id,
            lambda row: row.info.name,
            icon=lambda row: swatch(theme.series_colour(row.info.id)),
        ),
        Column(
            "Peak",
            lambda row: row.peak,
            lambda row: depth_text(row.unit, row.peak, exact=True),
            numeric=True,
            colour=alarm,
            tooltip=lambda row: "Past the limit" if row.overflows else "With what library calls used",
        ),
        Column("Limit", lambda row: row.info.stack_limit or None, spell=format_size, numeric=True),
        Column("Change", lambda row: row.change, spell="{:+,}".format, numeric=True),
    ]
    return DataTable("Threads' stacks", columns)


def call_stack_table(name_of: Namer) -> DataTable[Share]:
    columns: list[Column[Share]] = [
        Column(
            "Function",
            lambda share: with_repeats(name_of(share.function), share.frames),
            stretch=True,
            tooltip=lambda share: f"Called from {share.called_from}" if share.called_from.line else "",
        ),
        Column(
            "Bytes",
            lambda share: share.size,
            numeric=True,
            tooltip=lambda share: f"{share.size // share.frames:,} a frame",
        ),
        Column("Called from", lambda share: str(share.called_from) if share.called_from.line else ""),
    ]
    return DataTable("Call stack", columns)


def call_graph_table(name_of: Namer) -> DataTable[Arc]:
    columns: list[Column[Arc]] = [
        Column(
            "Caller",
            lambda arc: name_of(arc.caller) if arc.caller else NO_CALLER,
            stretch=True,
            colour=lambda arc: None if arc.caller else theme.colours().warning,
        ),
        Column("Callee", lambda arc: name_of(arc.callee), stretch=True),
        Column(
            "Calls",
            lambda arc: arc.calls.number,
            lambda arc: marked(f"{arc.calls.number:,}", arc.calls.untimed),
            numeric=True,
        ),
        Column(
            "Callee's own time",
            lambda arc: arc.self_seconds,
            spell="{:.2f} s".format,
            numeric=True,
            optional=True,
        ),
    ]
    return DataTable("Call graph", columns, filterable=True)
