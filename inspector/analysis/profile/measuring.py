"""Measures a process: batch by batch as it runs, or from a whole trace."""

from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np
from msgspec.structs import replace

from inspector.analysis.profile.tally import HOLDER, PHASE, Tally
from inspector.analysis.teams.activity import Sampler, late_joins
from inspector.analysis.teams.words import name_mutex
from inspector.compiled.library import load
from inspector.model.location import Location
from inspector.model.options import team_size
from inspector.model.outlined import is_outlined
from inspector.trace.events import EVENT, State
from inspector.trace.measures import SAMPLE, Construct, ConstructKind, Measures, Phase, Samples
from inspector.trace.records import Clock
from inspector.trace.stacks import frame_rows
from inspector.trace.table import Column
from inspector.trace.trace import LATEST_TIME, Batch, Trace

Span = tuple[int, int]
_CALL_TICKS = 50  # as the scheduler charges
_EVENTS_AT_ONCE = 1 << 18
_MOST_SAMPLES = 1 << 13  # of a trace's stack rows; fewer rows are read exactly
_END_FRAMES = 32  # of a deep stack
_SUMS = (
    *("count", "longest", "single", "task_work", "tasks", "tasks_of_one", "span", "trips", "chunks"),
    *("longest_chunk", "held", "acquisitions"),
)


@cache
def _load_tally() -> None:
    load("profiler", [Tally.add, Tally.finish])


class Meter:
    def __init__(self, clock: Clock, span: Span | None = None) -> None:
        _load_tally()
        self.tally = Tally(_CALL_TICKS if clock is Clock.TICKS else 0, span or (0, LATEST_TIME))
        self._parts: list[Samples] = []

    def add(self, batch: Batch) -> None:
        self._add_events(np.frombuffer(batch.events, EVENT))
        if batch.samples:
            self._parts.append(batch.samples)

    def add_process(self, trace: Trace, process: int) -> int:
        """Gives the time at which it ended."""
        is_own, end_time = np.array([thread.process == process for thread in trace.threads], bool), 0
        for first in range(0, len(trace.events), _EVENTS_AT_ONCE):
            rows = slice(first, first + _EVENTS_AT_ONCE)
            own = is_own[trace.events["thread"][rows]]
            events = np.empty(np.count_nonzero(own), EVENT)
            for name in EVENT.names or ():
                events[name] = trace.events[name][rows][own]
            self._add_events(events)
            end_time = int(events["time"].max(initial=end_time))
        return trace.end_time if is_own.all() else end_time

    def _add_events(self, events: Column) -> None:
        self.tally.add(events.ctypes.data, len(events))

    def measures(self, trace: Trace, end_time: int) -> Measures:
        """`trace` names the sites and locks."""
        tally = self.tally
        tally.finish(end_time)
        entries = [
            dict(zip(tally.entries.dtype.names or (), row, strict=True))
            for row in tally.entries[: tally.used].tolist()
        ]
        kept = [index for index, entry in enumerate(entries) if entry["kind"] < PHASE]
        number = dict(zip(kept, range(len(kept)), strict=True))
        constructs = [_construct(trace, entries[index], number) for index in kept]
        _settle_merged_forks(constructs)
        phases = [
            Phase(
                region=number[entry["parent"]],
                loop=number[entry["loop"]],
                lock=number[entry["lock"]],
                schedule=entry["schedule"],
                shared=tally.members[entry["members"] :][: entry["size"]].tolist(),
                **{name: entry[name] for name in _SUMS},
            )
            for entry in entries
            if entry["kind"] == PHASE and entry["size"]
        ]
        holders = [
            (number[each["parent"]], each["site"], each["held"]) for each in entries if each["kind"] == HOLDER
        ]
        samples = Samples(
            b"".join(each.rows for each in self._parts),
            [*chain.from_iterable(each.stacks for each in self._parts)],
            [*chain.from_iterable(each.call_lines for each in self._parts)],
            [*chain.from_iterable(each.shared_lines for each in self._parts)],
        )
        asked = team_size(trace.run_options) if trace.run_options else 1
        return Measures(asked, tally.serial_time, constructs, phases, holders, samples)


def _construct(trace: Trace, entry: dict[str, int], number: dict[int, int]) -> Construct:
    kind, site = ConstructKind(entry["kind"]), trace.sites[entry["site"]]
    unnamed = Location(function=f"{site.address:#x}" if site.address else "")
    return Construct(
        kind,
        number[entry["parent"]],
        site.location if site.location.function or site.location.line else unnamed,
        name_mutex(trace, entry["mutex"], entry["mutex_kind"]) if kind is ConstructKind.LOCK else "",
        *(entry[name] for name in ("count", "work", "barrier_wait", "lock_wait", "overhead")),
    )


def _settle_merged_forks(constructs: list[Construct]) -> None:
    """The optimiser may make one call of several regions' forks. What lies inside tells which one ran."""
    for index, region in enumerate(constructs):
        if region.kind is ConstructKind.REGION and region.location.other_lines:
            candidates = sorted(region.location.candidates(), key=lambda each: -each.line)
            nearest = {
                next((each for each in candidates if each.line <= inner.location.line), region.location)
                for inner in constructs
                if inner.parent == index and inner.location.file == region.location.file
            }
            region.location = nearest.pop() if len(nearest) == 1 else region.location


def measures_of(trace: Trace, span: Span | None = None) -> list[Measures]:
    """One for each process."""
    if trace.measures and not span:
        return trace.measures
    process_of = np.array([thread.process for thread in trace.threads], np.int64)
    found = []
    for process in np.unique(process_of).tolist() or [0]:
        meter = Meter(trace.clock, span)
        measures = meter.measures(trace, meter.add_process(trace, process))
        if process < len(trace.measures) and span:
            samples = trace.measures[process].samples
            taken = np.frombuffer(samples.rows, SAMPLE)
            within = taken[(taken["time"] >= span[0]) & (taken["time"] <= span[1])]
            measures.samples = replace(samples, rows=within.tobytes(), shared_lines=[])
        else:
            measures.samples = _from_stacks(trace, np.flatnonzero(process_of == process).tolist(), span)
        found.append(measures)
    return found


def _from_stacks(trace: Trace, threads: list[int], span: Span | None) -> Samples:
    """What each thread's stack was while it worked. A profiler's own samples stand in for stacks."""
    stacks: dict[tuple[Location, ...], int] = {}
    rows = [
        (time, weight, 0, stacks.setdefault(stack, len(stacks)))
        for time, weight, stack in _sampled(trace, threads, span or (0, trace.end_time))
    ]
    for site, seconds in () if rows else trace.self_seconds.items():
        stack = _function_at(trace, site), Location()
        rows.append((0, round(seconds * 1e9), 0, stacks.setdefault(stack, len(stacks))))
    return Samples(np.array(rows, SAMPLE).tobytes(), [*stacks])


def _sampled(trace: Trace, threads: list[int], span: Span) -> Iterator[tuple[int, int, tuple[Location, ...]]]:
    threads = [each for each in threads if len(trace.tracks[each].stack) and not trace.threads[each].lane]
    late = late_joins(trace) if threads else {}
    for thread in threads:
        track, most = trace.tracks[thread], max(_MOST_SAMPLES // len(threads), 16)
        if len(track.stack) + len(track.events) <= most:
            changes = np.concatenate([span, track.stack["time"], trace.events["time"][track.events["row"]]])
            edges = np.unique(changes.clip(*span))
            times = edges[:-1]
        else:
            edges = np.unique(np.linspace(*span, most + 1).astype(np.int64))
            # Evenly spaced samples would keep hitting the same phase of a loop.
            times = edges[:-1] + (np.arange(len(edges) - 1) * 0.6180339887 % 1 * np.diff(edges)).astype(
                np.int64
            )
        if not len(times):
            continue
        states = Sampler(trace, times, late).states(thread)
        works = (states == State.WORKING) | (states == State.ABSENT)
        for time, weight in zip(times[works].tolist(), np.diff(edges)[works].tolist(), strict=True):
            own = _functions_at(trace, thread, time)
            if own and thread != threads[0] and is_outlined(own[0].function):
                callers = _functions_at(trace, threads[0], time)
                forked = (index for index, each in enumerate(callers) if is_outlined(each.function))
                own = callers[: next(forked, None)] + own
            if own:
                yield time, weight, (*own, Location())


def _functions_at(trace: Trace, thread: int, time: int) -> list[Location]:
    stack = trace.tracks[thread].stack
    rows = frame_rows(stack["level"], int(np.searchsorted(stack["time"], time, side="right")) - 1)[::-1]
    rows = np.delete(rows, np.s_[_END_FRAMES:-_END_FRAMES])
    return [_function_at(trace, site) for site in stack["site"][rows].tolist()]


def _function_at(trace: Trace, site: int) -> Location:
    location = trace.sites[site].location
    return location if location.function else Location(function=trace.function_name(site))
