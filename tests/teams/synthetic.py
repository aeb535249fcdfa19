"""Large traces with known answers, made without running anything."""

import numpy as np

from inspector.model.location import Location
from inspector.trace.events import EVENT, Kind, State, Sync, ThreadType, membership
from inspector.trace.records import Clock, Ending, Outcome, Site, ThreadInfo
from inspector.trace.trace import Batch, Trace

FORK, BARRIER = 1, 2  # sites
ROUND = 1_000_000  # ticks
_EVENTS_PER_BATCH = 1 << 20


def barrier_rounds(threads, rounds, seed=0):
    """One region that meets a barrier `rounds` times. The last thread is always the last to arrive."""
    trace = Trace(Clock.TICKS, "synthetic")
    for batch in barrier_round_batches(threads, rounds, seed):
        trace.extend(batch)
    return trace


def barrier_round_batches(threads, rounds, seed=0, events_per_batch=_EVENTS_PER_BATCH):
    everyone = np.arange(threads)
    seats = [membership(2 + number, threads, number) for number in range(threads)]
    opening = [
        _rows(0, everyone, Kind.THREAD_BEGIN, ThreadType.WORKER),
        _rows(0, [0], Kind.PARALLEL_BEGIN, site=FORK, value=threads),
        _rows(0, everyone, Kind.IMPLICIT_TASK_BEGIN, value=seats),
    ]
    yield Batch(
        threads=[ThreadInfo(number, f"worker {number}") for number in range(threads)],
        sites=[Site(0x1000, Location("solve.c", 10, "main")), Site(0x2000, Location("solve.c", 14, "main"))],
        events=np.concatenate(opening).tobytes(),
    )
    random, step = np.random.default_rng(seed), max(events_per_batch // (4 * threads), 1)
    for first in range(0, rounds, step):
        starts = np.arange(first, min(first + step, rounds))[:, None] * ROUND
        work = (
            random.integers(ROUND // 5, ROUND // 2, (len(starts), threads)) + everyone * ROUND // 4 // threads
        )
        work[:, -1] = ROUND * 9 // 10
        arrivals, releases = (starts + work).ravel(), (starts + ROUND - threads + everyone).ravel()
        who = np.tile(everyone, len(starts))
        events = np.concatenate(
            [
                _rows(times, who, kind, Sync.BARRIER_EXPLICIT, state, BARRIER)
                for times, kind, state in (
                    (arrivals, Kind.SYNC_BEGIN, State.BARRIER),
                    (arrivals, Kind.WAIT_BEGIN, State.BARRIER),
                    (releases, Kind.WAIT_END, State.WORKING),
                    (releases, Kind.SYNC_END, State.WORKING),
                )
            ]
        )
        yield Batch(
            time=int(releases.max()), events=events[np.argsort(events["time"], kind="stable")].tobytes()
        )
    yield Batch(time=rounds * ROUND, outcome=Outcome(Ending.STOPPED))


def _rows(times, threads, kind, detail=0, state=State.WORKING, site=0, value=0):
    rows = np.zeros(len(threads), EVENT)
    for name, column in zip(EVENT.names, (times, threads, kind, detail, state, site, 1, value), strict=True):
        rows[name] = column
    return rows
