"""Cuts a trace down to what its later events can refer to."""

import numpy as np

from inspector.analysis.teams.columns import among
from inspector.analysis.teams.index import index_of, latest_by_thread, neighbours, rows_of
from inspector.trace.events import IMPLICIT_TASK_KINDS, Kind
from inspector.trace.stacks import frame_rows
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace, Track, rows_by_key

_OF_A_REGION = (Kind.PARALLEL_BEGIN, Kind.PARALLEL_END, Kind.TEAM, Kind.CANCEL, *IMPLICIT_TASK_KINDS)
_CONSTRUCT_BEGINS = (Kind.WORK_BEGIN, Kind.MASKED_BEGIN)


def last_row_without_tasks(trace: Trace) -> int:
    """The last event after which every explicit task has ended, and so has every barrier that ran one."""
    index, last = index_of(trace), len(trace.events) - 1
    arrivals, releases = index.arrivals.until(last)
    switches = index.last_switches.before(trace.events["thread"][arrivals], releases.clip(max=last + 1))
    busy = np.array([arrivals, releases])[:, switches > arrivals]
    begins, ends = np.concatenate([index.tasks.until(last), busy], axis=1).astype(np.int64)
    order = np.argsort(begins)
    reach = np.maximum.accumulate(np.append(-1, ends[order]))  # of the spans before each, and of all
    following = np.append(begins[order], last + 1)
    return int(following[reach < following][-1]) - 1


def remainder(trace: Trace, row: int) -> Trace:
    """All that follows `row`, and of the rest what still holds there."""
    index, events = index_of(trace), trace.events
    open_rows = _open_rows(trace, row)
    kept = np.concatenate([open_rows, index.counters.at(row)])
    # A thread's last event gives its state, but must not close a span whose beginning is dropped.
    states = np.setdiff1d(index.last_events.at(row), kept)
    rows = np.union1d(np.concatenate([kept, states]), np.arange(row + 1, len(events)))
    chosen = _gathered(events, rows)
    chosen["kind"][np.isin(rows, states) & (chosen["kind"] != Kind.MUTEX_ACQUIRE.value)] = Kind.FLUSH

    rest = trace.snapshot()
    rest.events, rest.tracks = Table(events.row_type), [Track() for _ in trace.tracks]
    rest.add_events(chosen)
    moments = {
        thread: events["time"][open_rows[own]] for thread, own in rows_by_key(events["thread"][open_rows])
    }
    for thread, track in enumerate(trace.tracks):
        times = np.append(moments.get(thread, []), events["time"][row]).astype(np.int64)
        rest.tracks[thread].stack.extend(_gathered(track.stack, _stack_rows(track.stack, times)))
    return rest


def without_late_calls(trace: Trace) -> Trace:
    """Of each thread's stacks since the last event, only the deepest and the latest stay."""
    rest, since = trace.snapshot(), trace.events["time"][-1:].max(initial=-1)
    for thread, track in enumerate(trace.tracks):
        stack = track.stack
        start = int(stack["time"].searchsorted(since, "right"))
        if len(stack) > 2 * start:  # or copying the earlier rows would cost more than it saves
            deepest = frame_rows(stack["level"], start + int(stack["depth"][start:].argmax()))
            rows = np.concatenate([np.arange(start), deepest, _stack_rows(stack, stack["time"][-1:])])
            rest.tracks[thread].stack = Table(stack.row_type)
            rest.tracks[thread].stack.extend(_gathered(stack, np.unique(rows)))
    return rest


def _open_rows(trace: Trace, row: int) -> Column:
    index, subjects = index_of(trace), trace.events["subject"]
    regions = subjects[np.concatenate([index.regions.open_at(row), index.members.open_at(row)])]
    of_regions = rows_of(trace, row, *_OF_A_REGION)
    bounds = (*_CONSTRUCT_BEGINS, Kind.WORK_END, Kind.MASKED_END, *IMPLICIT_TASK_KINDS)
    constructs = latest_by_thread(trace, *bounds).at(row)
    parts = (
        of_regions[np.isin(subjects[of_regions], regions)],
        constructs[among(trace.events["kind"][constructs], _CONSTRUCT_BEGINS)],
        index.other_waits.open_at(row),
        index.holds.open_at(row),
        _latest_barriers(trace, row, regions),
    )
    return np.concatenate(parts).astype(np.int64)


def _latest_barriers(trace: Trace, row: int, regions: Column) -> Column:
    """Of each region the last two, so that all its members lose as many and stay in step."""
    index = index_of(trace)
    (begins, ends), ordinals = index.arrivals.until(row), index.ordinals(row).astype(np.int64)
    subjects = trace.events["subject"][begins]
    parts = [np.empty(0, np.int64)]
    arrivals = np.flatnonzero(np.isin(subjects, regions))
    for _, own in rows_by_key(subjects[arrivals]):
        parts.append(arrivals[own][ordinals[arrivals[own]] >= ordinals[arrivals[own]].max() - 1])
    latest = np.concatenate(parts)
    # The wait that follows an arrival tells what type its barrier is.
    following = np.concatenate([neighbours(trace, begins[latest], step) for step in (1, 2)])
    waits = following[trace.events["kind"][following] == Kind.WAIT_BEGIN.value]
    return np.concatenate([begins[latest], ends[latest][ends[latest] <= row], waits])


def _stack_rows(stack: Table, times: Column) -> Column:
    """Those that make up the stack at and just before each of these times, and all after the last."""
    tops = np.unique([stack["time"].searchsorted(times, side) - 1 for side in ("left", "right")])
    frames = (frame_rows(stack["level"], top) for top in tops.tolist())
    return np.append(
        np.unique(np.concatenate([tops[tops >= 0], *frames])), np.arange(tops[-1] + 1, len(stack))
    )


def _gathered(table: Table, rows: Column) -> Column:
    gathered = np.empty(len(rows), table.row_type)
    for name in table.names:
        gathered[name] = table[name][rows]
    return gathered
