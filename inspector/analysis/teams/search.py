"""Chooses events by kind, thread, time and words."""

import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from inspector.analysis.teams.columns import Rows, among
from inspector.analysis.teams.index import row_at
from inspector.analysis.teams.labels import name_detail, name_kind
from inspector.analysis.teams.spans import Selector, strides
from inspector.ir.names import demangle
from inspector.trace.events import MUTEX_KINDS, SYNC_KINDS, Kind
from inspector.trace.records import Site
from inspector.trace.table import Column
from inspector.trace.trace import Trace

GROUPS = {
    "Threads and teams": (
        Kind.THREAD_BEGIN,
        Kind.THREAD_END,
        Kind.PARALLEL_BEGIN,
        Kind.PARALLEL_END,
        Kind.IMPLICIT_TASK_BEGIN,
        Kind.IMPLICIT_TASK_END,
        Kind.TEAM,
    ),
    "Worksharing": (Kind.WORK_BEGIN, Kind.WORK_END, Kind.DISPATCH, Kind.MASKED_BEGIN, Kind.MASKED_END),
    "Barriers and waits": (*SYNC_KINDS, Kind.REDUCTION_BEGIN, Kind.REDUCTION_END, Kind.BARRIER_COUNTER),
    "Locks": (*MUTEX_KINDS, Kind.NEST_LOCK),
    "Tasks": (Kind.TASK_CREATE, Kind.TASK_SCHEDULE, Kind.DEPENDENCE, Kind.TASK_DEPENDENCE),
}
_WITH_REGION = {*GROUPS["Threads and teams"], *GROUPS["Worksharing"], *SYNC_KINDS} - {
    Kind.THREAD_BEGIN,
    Kind.THREAD_END,
    Kind.DISPATCH,
}
_NUMBERED = re.compile(r"\b(thread|region|task)[ :=](\d{1,9})\b")


class EventFilter(NamedTuple):
    """Every part must match. In `text`, so must every word, and `thread 3`, `region 2` or `task 7`."""

    text: str = ""
    kinds: tuple[Kind, ...] = ()
    thread: int | None = None
    span: tuple[int, int] | None = None


def matching_rows(trace: Trace, wanted: EventFilter, first: int, last: int) -> Column | range:
    """The matches from row `first` to `last`: a range when only time narrows them."""
    if wanted.span:
        first, last = (
            max(first, row_at(trace, wanted.span[0] - 1) + 1),
            min(last, row_at(trace, wanted.span[1])),
        )
    text = wanted.text.casefold()
    tests = [_numbered(noun, int(number)) for noun, number in _NUMBERED.findall(text)]
    tests += [_word(trace, word) for word in _NUMBERED.sub(" ", text).split()]
    if wanted.kinds:
        tests.append(lambda rows: among(rows["kind"], wanted.kinds))
    if wanted.thread is not None:
        tests.append(_numbered("thread", wanted.thread))
    if not tests:
        return range(first, max(last + 1, first))
    found = [np.empty(0, np.uint32)]
    for piece in strides(last, first):
        rows = Rows(trace.events, piece)
        matches = np.logical_and.reduce([test(rows) for test in tests])
        found.append((piece.start + np.flatnonzero(matches)).astype(np.uint32))
    return np.concatenate(found)


def describe_address(site: Site) -> str:
    return " ".join(["runtime"] * site.in_runtime + [f"{site.address:#x}"] * bool(site.address))


def _numbered(noun: str, number: int) -> Selector:
    if noun == "thread":
        return lambda rows: rows["thread"] == number
    if noun == "region":
        return lambda rows: (rows["subject"] == number) & among(rows["kind"], _WITH_REGION)
    return lambda rows: (
        among(rows["kind"], GROUPS["Tasks"])
        & (
            (rows["subject"] == number)
            | (rows["kind"] == Kind.TASK_SCHEDULE.value) & (rows["value"] == number)
        )
    )


def _word(trace: Trace, word: str) -> Selector:
    """Looks the word up once in each table of names, and then only compares numbers."""
    # Joined as OMPT spells them, so that `sync_begin` matches too.
    by_event = _holds(word, (" ".join(parts).replace(" ", "_") for parts in event_names()))
    by_site = _holds(
        word,
        (
            f"{site.location} {demangle(site.location.function)} {describe_address(site)}"
            for site in trace.sites[:]
        ),
    )
    by_site[0] = False
    mutexes = [mutex for mutex, name in trace.mutex_names.items() if word in name.casefold()]

    def test(rows: Rows) -> Column:
        matches = np.zeros(len(rows["kind"]), bool)
        if by_event.any():
            matches |= by_event[rows["kind"].astype(np.uint16) << 8 | rows["detail"]]
        if by_site.any():
            matches |= by_site[rows["site"]]
        if mutexes:
            matches |= among(rows["kind"], GROUPS["Locks"]) & np.isin(rows["subject"], mutexes)
        return matches

    return test


@cache
def event_names() -> list[tuple[str, str]]:
    """The names of the kind and the detail, by kind << 8 | detail."""
    names = [("", "")] * ((max(Kind) + 1) << 8)
    for kind in Kind:
        for detail in range(256):
            names[kind << 8 | detail] = name_kind(kind), name_detail(kind, detail)
    return names


def _holds(word: str, names: Iterable[str]) -> Column:
    return np.array([word in name.casefold() for name in names])
