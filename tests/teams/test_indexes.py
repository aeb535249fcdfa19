"""The growing indexes against a plain replay."""

import numpy as np
import pytest

from inspector.analysis.teams import spans
from inspector.analysis.teams.cycles import edges_on_cycles
from inspector.analysis.teams.index import of_kind
from inspector.trace.events import EVENT, Kind
from inspector.trace.table import Table
from inspector.wording import name_threads


@pytest.fixture
def short_stride(monkeypatch):
    monkeypatch.setattr(spans, "STRIDE", 16)


def random_events(seed, count=400):
    random = np.random.default_rng(seed)
    events = np.zeros(count, EVENT)
    events["kind"] = random.choice([Kind.SYNC_BEGIN, Kind.SYNC_END, Kind.FLUSH], count)
    events["thread"] = random.integers(0, 5, count)
    return events


def growing(events, table, seed):
    """Appends in uneven batches, and after each names a row to ask about."""
    random = np.random.default_rng(seed)
    for batch in np.split(events, np.sort(random.choice(np.arange(1, len(events)), 30, replace=False))):
        table.extend(batch)
        yield int(random.integers(-1, len(table)))
    yield from range(len(events))


@pytest.mark.parametrize("seed", range(8))
def test_open_spans_equal_a_replay_even_with_unpaired_events(short_stride, seed):
    events, table = random_events(seed), Table(EVENT)
    index = spans.Spans(table, of_kind(Kind.SYNC_BEGIN), of_kind(Kind.SYNC_END), lambda rows: rows["thread"])
    stacks, expected = [[] for _ in range(5)], {-1: []}
    for row, event in enumerate(events):
        if event["kind"] == Kind.SYNC_BEGIN:
            stacks[event["thread"]].append(row)
        elif event["kind"] == Kind.SYNC_END:
            del stacks[event["thread"]][-1:]
        expected[row] = sorted(begin for stack in stacks for begin in stack)
    for row in growing(events, table, seed):
        assert index.open_at(row).tolist() == expected[row]


@pytest.mark.parametrize("seed", range(4))
def test_latest_events_equal_a_replay(short_stride, seed):
    events, table = random_events(seed), Table(EVENT)
    index = spans.Latest(table, of_kind(Kind.FLUSH), lambda rows: rows["thread"])
    for row in growing(events, table, seed):
        latest = {
            int(events["thread"][each]): each for each in range(row + 1) if events["kind"][each] == Kind.FLUSH
        }
        assert index.at(row).tolist() == [latest[thread] for thread in sorted(latest)]
        assert index.before(np.arange(5), np.full(5, row + 1)).tolist() == [
            latest.get(t, -1) for t in range(5)
        ]


def test_only_edges_that_lead_back_are_on_cycles():
    ring = {(1, 2), (2, 3), (3, 1), (5, 5)}
    assert edges_on_cycles([*ring, (0, 1), (3, 4), (4, 5)]) == ring


def test_a_long_chain_needs_no_recursion():
    assert not edges_on_cycles((node, node + 1) for node in range(5000))


@pytest.mark.parametrize(
    ("threads", "words"),
    [
        ([3], "thread 3"),
        ([2, 0], "threads 0 and 2"),
        ([1, 2, 3], "threads 1, 2 and 3"),
        ([0, 2, 3, 4, 5, 9], "threads 0, 2-5 and 9"),
        (range(0, 1024, 2), "threads 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22 and 500 more"),
    ],
)
def test_threads_are_named_briefly(threads, words):
    assert name_threads(threads) == words
