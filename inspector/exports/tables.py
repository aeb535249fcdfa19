"""A trace as Arrow tables with names in place of numbers, for scripts and for Parquet."""

from collections.abc import Callable, Iterable
from typing import Any

import msgspec
import numpy as np

from inspector.analysis.findings import trace_findings
from inspector.analysis.teams.labels import name_detail, name_kind
from inspector.model.errors import InputError
from inspector.trace.arguments import arguments_by_thread
from inspector.trace.events import State
from inspector.trace.readers.numbering import Numbering
from inspector.trace.stacks import call_rows
from inspector.trace.table import Column
from inspector.trace.trace import Trace

Columns = dict[str, Any]


def table(trace: Trace, name: str = "events") -> Any:
    """A `pyarrow.Table`. Its metadata names the clock that its times count, and the unit of depth."""
    import pyarrow

    if name not in _BUILDERS:
        raise InputError(f"there is no table {name!r}; choose from {', '.join(TABLES)}")
    metadata = {
        "table": name,
        "clock": trace.clock,
        "depth_unit": trace.depth_unit,
        "producer": trace.producer,
    }
    return pyarrow.table(_BUILDERS[name](trace.snapshot()), metadata=metadata)


def _named(names: Iterable[str], codes: Column) -> Any:
    """The name of each code, stored once."""
    import pyarrow

    distinct = Numbering[str]()
    numbers = np.array([distinct[name] for name in names], np.int32)
    return pyarrow.DictionaryArray.from_arrays(numbers[codes], pyarrow.array(distinct, pyarrow.string()))


def _places(trace: Trace, sites: Column, prefix: str = "") -> Columns:
    places = [site.location for site in trace.sites]
    return {
        f"{prefix}function": _named((place.function for place in places), sites),
        f"{prefix}file": _named((place.file for place in places), sites),
        f"{prefix}line": np.array([place.line for place in places], np.int32)[sites],
    }


def _joined(parts: Iterable[Column], dtype: str) -> Column:
    return np.concatenate([np.empty(0, dtype), *parts], dtype=dtype, casting="unsafe")


def _events(trace: Trace) -> Columns:
    events = trace.events
    pairs = Numbering[int]()
    codes = pairs.of_column(events["kind"].astype(np.uint16) << 8 | events["detail"])
    return {
        "time": events["time"],
        "thread": events["thread"],
        "kind": _named((name_kind(pair >> 8) for pair in pairs), codes),
        "detail": _named((name_detail(pair >> 8, pair & 0xFF) for pair in pairs), codes),
        "state": _named((state.name.lower() for state in State), events["state"]),
        "subject": events["subject"],
        "value": events["value"],
        "codeptr_ra": np.array([site.address for site in trace.sites], np.uint64)[events["site"]],
        **_places(trace, events["site"]),
    }


def _calls(trace: Trace) -> Columns:
    calls = [(track.stack, *call_rows(track.stack)) for track in trace.tracks]

    def at_entry(name: str, dtype: str) -> Column:
        return _joined((stack[name][begins] for stack, begins, _ in calls), dtype)

    return {
        "thread": np.repeat(np.arange(len(calls), dtype="u4"), [len(begins) for _, begins, _ in calls]),
        "start": at_entry("time", "i8"),
        "end": _joined((np.append(stack["time"], trace.end_time)[ends] for stack, _, ends in calls), "i8"),
        "returned": _joined((ends < len(stack) for stack, _, ends in calls), "?"),
        "level": at_entry("level", "u4"),
        "depth": at_entry("depth", "u4"),
        **_places(trace, at_entry("site", "u4")),
        "args": _arguments(trace, [begins for _, begins, _ in calls]),
    }


def _arguments(trace: Trace, begins: list[Column]) -> Any:
    """As JSON; null for a call that has none."""
    import pyarrow

    if not trace.arguments:
        return pyarrow.nulls(sum(map(len, begins)), pyarrow.large_string())
    texts = []
    for rows, attached in zip(begins, arguments_by_thread(trace), strict=True):
        texts += [msgspec.json.encode(attached[row]) if row in attached else None for row in rows.tolist()]
    return pyarrow.array(texts, pyarrow.large_string())


def _call_counts(trace: Trace) -> Columns:
    rows = [(call.caller, call.callee, call.count) for call in trace.call_counts]
    callers, callees, counts = np.array(rows, np.int64).reshape(-1, 3).T
    addresses = np.array([site.address for site in trace.sites], np.uint64)
    return (
        _places(trace, callers, "caller_")
        | _places(trace, callees)
        | {"address": addresses[callees], "count": counts}
    )


def _counters(trace: Trace) -> Columns:
    series = trace.counters.values()
    return {
        "name": _named(trace.counters, np.repeat(np.arange(len(series)), [*map(len, series)])),
        "time": _joined((samples["time"] for samples in series), "i8"),
        "value": _joined((samples["value"] for samples in series), "f8"),
    }


def _findings(trace: Trace) -> Columns:
    findings = trace_findings(trace)
    places = [finding.locations[0] if finding.locations else None for finding in findings]
    return {
        "kind": [finding.kind.value for finding in findings],
        "severity": [finding.severity.value for finding in findings],
        "message": [finding.message for finding in findings],
        "file": [place and place.file for place in places],
        "line": [place and place.line for place in places],
        "threads": [list(finding.threads) for finding in findings],
        "time": [finding.time for finding in findings],
    }


def _threads(trace: Trace) -> Columns:
    fields = ("id", "name", "lane", "stack_limit", "stack_peak")
    return {name: [getattr(thread, name) for thread in trace.threads] for name in fields}


_BUILDERS: dict[str, Callable[[Trace], Columns]] = {
    "events": _events,
    "calls": _calls,
    "call_counts": _call_counts,
    "counters": _counters,
    "findings": _findings,
    "threads": _threads,
}
TABLES = tuple(_BUILDERS)
