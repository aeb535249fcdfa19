"""The rows of the timeline: the regions, a thread's states, one level of its calls, or a counter."""

from itertools import groupby

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPolygonF

from inspector.analysis.function_names import function_label
from inspector.analysis.teams.activity import (
    LateJoins,
    Regions,
    Sampler,
    describe_stretch,
    outermost_regions,
    region_changes,
    stretch_at,
)
from inspector.analysis.teams.calls import (
    CallLevel,
    call_levels,
    call_span,
    dominant_function,
    instants,
    sites_at,
)
from inspector.analysis.teams.labels import STATE_NAMES
from inspector.analysis.teams.processes import has_several_processes, name_process, own_number, title
from inspector.analysis.teams.words import at_site, location_of
from inspector.ir.names import demangle
from inspector.model.location import Location
from inspector.trace.arguments import describe_arguments
from inspector.trace.events import State
from inspector.trace.records import Clock
from inspector.trace.table import Column
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.workspace import Range

_CAPTION_PROBES = (0.38, 0.71)
_CALL_COLOURS = 8
_REGION_COLOUR = len(State) + _CALL_COLOURS
_INSTANT_SIZE = 4
_NO_TIMES = np.empty(0, np.int64)


def palette() -> list[QColor]:
    """What samples index: the states, the colours of functions, and two that regions take in turn."""
    calls = [theme.wash(theme.series_colour(index), 0.45) for index in range(_CALL_COLOURS)]
    regions = [theme.wash(theme.series_colour(2), strength) for strength in (0.25, 0.4)]
    return [theme.state_colour(state) for state in State] + calls + regions


class TimelineRow:
    thread: int | None = None
    label = ""
    is_heading = False  # of a process's rows

    def __init__(self, trace: Trace) -> None:
        self.trace = trace

    def sample(self, sampler: Sampler) -> Column:
        """A colour for each of the sampler's times."""
        return np.zeros(len(sampler.times), np.uint8)

    def parts(self, times: Column) -> Column:
        """A number for each time. No caption reaches across a change in it."""
        return np.zeros_like(times)

    def caption(self, start: int, end: int) -> str:
        """To write inside a wide stretch of one colour."""
        return self.name_at((start + end) // 2)

    def name_at(self, time: int) -> str:
        return ""

    def decorate(self, painter: QPainter, area: QRectF, span: Range) -> None:
        """Draws what the raster cannot show."""

    def tooltip(self, time: int, reach: int) -> str:
        """`reach` is how far from `time` a thing of no width still counts."""
        return ""

    def location(self, time: int) -> Location | None:
        return None

    def _extent(self, start: int, end: int) -> str:
        clock = self.trace.clock
        bounds = f"{format_time(clock, start)} to {format_time(clock, end)}"
        return bounds if clock is Clock.ORDER else f"{format_time(clock, end - start)}, from {bounds}"


class StateRow(TimelineRow):
    thread: int

    def __init__(self, trace: Trace, thread: int, late: LateJoins, changes: Column | None = None) -> None:
        """Until the `changes` of region are known, work has no caption: it could be another region's."""
        super().__init__(trace)
        self._region_changes = changes
        self.thread, self.label, self._late = thread, thread_label(trace, thread), late

    def sample(self, sampler: Sampler) -> Column:
        return sampler.states(self.thread)

    def parts(self, times: Column) -> Column:
        """The wait between two regions is often too short to show."""
        changes = self._region_changes
        return super().parts(times) if changes is None else np.searchsorted(changes, times, side="right")

    def caption(self, start: int, end: int) -> str:
        # What is drawn as one stretch may hide others that are thinner than a pixel.
        times = (start + int(share * (end - start)) for share in _CAPTION_PROBES)
        found = filter(None, (stretch_at(self.trace, self.thread, time, self._late) for time in times))
        stretch = max(found, key=lambda each: (each.end or 0) - (each.start or 0), default=None)
        if stretch is None:
            return ""
        if stretch.state is State.WORKING and self.trace.clock is Clock.TICKS:  # only a run sees every call
            if self._region_changes is None:
                return ""
            function = dominant_function(self.trace, self.thread, start, end)
            return function_label(function, self.trace.build) if function else ""
        return "idle" if stretch.state is State.IDLE else describe_stretch(self.trace, stretch)[0]

    def tooltip(self, time: int, reach: int) -> str:
        stretch = stretch_at(self.trace, self.thread, time, self._late)
        if stretch is None:
            return f"{self.label}: not begun"
        lines = [f"{self.label}: {STATE_NAMES[stretch.state]}", describe_stretch(self.trace, stretch)[0]]
        if stretch.start is not None and stretch.end is not None:
            lines.append(self._extent(stretch.start, stretch.end))
        return "\n".join(filter(None, lines))

    def location(self, time: int) -> Location | None:
        stretch = stretch_at(self.trace, self.thread, time, self._late)
        sites = [describe_stretch(self.trace, stretch)[1], stretch.cause.site] if stretch else []
        return location_of(self.trace, *sites)


class RegionRow(TimelineRow):
    def __init__(self, trace: Trace, process: int, regions: Regions | None = None) -> None:
        super().__init__(trace)
        self._regions = regions or Regions(*np.empty((3, 0), np.int64))
        self.is_heading = has_several_processes(trace)
        self.label = title(name_process(trace, process)) if self.is_heading else "Regions"

    def sample(self, sampler: Sampler) -> Column:
        if not len(self._regions.starts):
            return super().sample(sampler)
        positions = self._positions(sampler.times)
        return np.where(positions >= 0, _REGION_COLOUR + positions % 2, 0).astype(np.uint8)

    def name_at(self, time: int) -> str:
        position = self._position(time)
        return f"parallel{at_site(self.trace, self._regions.sites[position])}" if position >= 0 else ""

    def tooltip(self, time: int, reach: int) -> str:
        if (position := self._position(time)) < 0:
            return "No parallel region"
        end = min(int(self._regions.ends[position]), self.trace.end_time)
        return f"{self.name_at(time)}\n{self._extent(int(self._regions.starts[position]), end)}"

    def location(self, time: int) -> Location | None:
        position = self._position(time)
        return location_of(self.trace, self._regions.sites[position]) if position >= 0 else None

    def _position(self, time: int) -> int:
        return int(self._positions(np.array([time]))[0]) if len(self._regions.starts) else -1

    def _positions(self, times: Column) -> Column:
        positions = np.searchsorted(self._regions.starts, times, side="right") - 1
        return np.where(times < self._regions.ends[positions], positions, -1)


class CallRow(TimelineRow):
    def __init__(self, trace: Trace, calls: CallLevel, label: str) -> None:
        super().__init__(trace)
        self.thread, self.label, self._calls = calls.thread, label, calls

    def sample(self, sampler: Sampler) -> Column:
        sites = sites_at(self.trace, self._calls, sampler.times)
        colours = np.where(sites > 0, len(State) + sites % _CALL_COLOURS, 0).astype(np.uint8)
        colours[1:][(colours[1:] == colours[:-1]) & (sites[1:] != sites[:-1])] = 0  # keep neighbours apart
        return colours

    def name_at(self, time: int) -> str:
        location = self.location(time)
        return function_label(location, self.trace.build) if location else ""

    def decorate(self, painter: QPainter, area: QRectF, span: Range) -> None:
        painter.setPen(theme.colours().base)
        painter.setBrush(theme.colours().text)
        for time in instants(self.trace, self._calls, span)[0].tolist():
            x, top = area.left() + (time - span[0]) / (span[1] - span[0]) * area.width(), area.top() + 1
            corners = [(x, top + 2 * _INSTANT_SIZE), (x - _INSTANT_SIZE, top), (x + _INSTANT_SIZE, top)]
            painter.drawPolygon(QPolygonF([QPointF(*corner) for corner in corners]))

    def tooltip(self, time: int, reach: int) -> str:
        trace, thread = self.trace, self._calls.thread
        times, rows = instants(trace, self._calls, (time - reach, time + reach))
        if len(times):
            row, when = int(rows[0]), f"at {format_time(trace.clock, int(times[0]))}"
            name = demangle(trace.function_name(trace.tracks[thread].stack["site"][row]))
        elif (name := self.name_at(time)) and (span := call_span(trace, self._calls, time)):
            row, when = span[0], self._extent(*span[1:])
        else:
            return name
        return "\n".join([name, when, *describe_arguments(trace, thread, row)])

    def location(self, time: int) -> Location | None:
        site = int(sites_at(self.trace, self._calls, np.array([time]))[0])
        return self.trace.sites[site].location if site else None


class CounterRow(TimelineRow):
    def __init__(self, trace: Trace, name: str) -> None:
        super().__init__(trace)
        self.label, self._series = name, trace.counters[name]
        finite = self._series["value"][np.isfinite(self._series["value"])]
        self._low, self._high = float(finite.min(initial=0)), float(finite.max(initial=0))

    def decorate(self, painter: QPainter, area: QRectF, span: Range) -> None:
        values = self._values(np.linspace(*span, max(int(area.width()), 1)).astype(np.int64))
        shares = np.nan_to_num((values - self._low) / (self._high - self._low or 1)).clip(0, 1)
        heights = np.round(shares * (area.height() - 2))
        starts = np.flatnonzero(np.diff(heights, prepend=-1))
        colour = theme.series_colour(2)
        for x, width in zip(starts.tolist(), np.diff(starts, append=len(heights)).tolist(), strict=True):
            painter.fillRect(
                QRectF(area.left() + x, area.bottom() - 1 - heights[x], width, heights[x]), colour
            )

    def tooltip(self, time: int, reach: int) -> str:
        value = self._values(np.array([time]))[0]
        return "" if np.isnan(value) else f"{self.label}: {value:,.10g}"

    def _values(self, times: Column) -> Column:
        rows = np.searchsorted(self._series["time"], times, side="right") - 1
        return np.where(rows >= 0, self._series["value"][rows], np.nan)


def thread_label(trace: Trace, thread: int) -> str:
    """Findings name threads by number, so a thread that has runtime events is labelled with it."""
    return (
        f"Thread {own_number(trace, thread)}"
        if len(trace.tracks[thread].events)
        else trace.threads[thread].name
    )


def state_rows(trace: Trace) -> list[TimelineRow]:
    """What can be drawn at once, with no index."""
    threads = [thread for thread in range(len(trace.threads)) if len(trace.tracks[thread].events)]
    rows: list[TimelineRow] = []
    for process, own in groupby(threads, lambda thread: trace.threads[thread].process):
        rows += RegionRow(trace, process), *(StateRow(trace, thread, {}) for thread in own)
    return rows


def all_rows(trace: Trace, late: LateJoins, with_calls: bool) -> list[TimelineRow]:
    """A thread with no runtime events always shows its calls."""
    rows: list[TimelineRow] = []
    changes, regions = region_changes(trace), outermost_regions(trace) if len(trace.events) else None
    for thread, info in enumerate(trace.threads):
        if regions is not None and not own_number(trace, thread):
            rows.append(RegionRow(trace, info.process, regions.get(info.process)))
        has_states = len(trace.tracks[thread].events) > 0
        own: list[TimelineRow] = (
            [StateRow(trace, thread, late, changes.get(thread, _NO_TIMES))] if has_states else []
        )
        if with_calls or not len(trace.events) or trace.threads[thread].lane:
            for calls in call_levels(trace, thread):
                own.append(CallRow(trace, calls, "" if own else thread_label(trace, thread)))
        rows += own
    return rows + [CounterRow(trace, name) for name, series in trace.counters.items() if len(series)]
