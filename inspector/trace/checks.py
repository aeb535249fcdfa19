"""What views take for granted about a trace. A checksum shows that a file is intact, not that it is sane."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from inspector.model.finding import Finding
from inspector.trace.events import DETAIL_TYPES, BarrierType, Counter, Kind, State, counter_detail
from inspector.trace.records import Site
from inspector.trace.table import Column, Table
from inspector.trace.trace import LATEST_TIME, Trace

BLOCK_ROWS = 1 << 16  # a block of a column stays in the processor's cache from its checksum to its check

BlockCheck = Callable[[Column], None]

_TASK_IN_VALUE = {Kind.IMPLICIT_TASK_BEGIN: 32, Kind.IMPLICIT_TASK_END: 32, Kind.TASK_CREATE: 32}
_TASK_IN_VALUE |= {Kind.TASK_SCHEDULE: 0, Kind.TASK_DEPENDENCE: 0}
_SPARE_IDS = 1 << 20


class Damage(Exception):
    """Says what is wrong with a file."""


def require(condition: object, damage: str) -> None:
    if not condition:
        raise Damage(damage)


def _known_pairs() -> Column:
    known = np.zeros((256, 256), bool)
    known[list(Kind)] = True
    details = {kind: [*map(int, values)] for kind, values in DETAIL_TYPES.items() if kind != Kind.DEPENDENCE}
    details[Kind.BARRIER_COUNTER] = [counter_detail(each, name) for each in BarrierType for name in Counter]
    for kind, values in details.items():
        known[kind] = np.isin(np.arange(256), values)
    return known.ravel()


_KNOWN_PAIRS = _known_pairs()


def known_events(kinds: Column, details: Column) -> Column:
    """Which events have a kind and a detail that this version defines."""
    known: Column = _KNOWN_PAIRS.take(kinds.astype(np.uint16) << 8 | details, mode="wrap")
    return known


def wild_ids(event_count: int, *columns: Column) -> Column:
    """The rows of `kind`, `subject` and `value` with an id too high to have been given out in turn.

    Analyses make arrays as long as the highest id.
    """
    (kinds, subjects, values), bound = columns, 2 * event_count + _SPARE_IDS
    high = np.flatnonzero(subjects >= bound)
    wild = [high[kinds[high] != Kind.DISPATCH]]
    for kind, shift in _TASK_IN_VALUE.items():
        rows = np.flatnonzero(kinds == kind.value)
        wild.append(rows[values[rows].view("<u8") >> shift >= bound])
    return np.concatenate(wild)


def check_records(trace: Trace) -> None:
    require(trace.sites, "it lacks the null site")
    for index, thread in enumerate(trace.threads):
        require(thread.id == index, "its threads are out of order")
        require(_counts(thread.stack_limit, thread.stack_peak), "a stack has an impossible size")
    for site in trace.sites:
        check_site(site)
    edges = [(call.caller, call.callee, call.count) for call in trace.call_counts]
    edges += [(branch.source, branch.target, branch.count) for branch in trace.branch_counts]
    edges += [(site, site, 0) for site in trace.self_seconds]
    for source, target, count in edges:
        require(_counts(source, target, count), "a count is negative")
        require(max(source, target) < len(trace.sites), "a count refers to a site that does not exist")
    require(all(_counts(part.time) for part in trace.output), "its output has an impossible time")
    others = (each for part in (trace.build, trace.digest) if part for each in part.findings)
    for finding in (*trace.reported, *others):
        _check_finding(finding, len(trace.threads))
    _check_lines(
        *(number for gap in trace.gaps for place in gap.locations for number in (place.line, place.column))
    )
    units = trace.build.units if trace.build else []
    for counted in trace.line_counts:
        require(0 <= counted.unit < len(units) and units[counted.unit].stages, "it counts IR that it lacks")
        require(len(counted.starts) == len(counted.counts), "its line counts are incomplete")
    for unit in units:
        for stage in unit.stages:
            _check_lines(*(number for remark in stage.remarks for number in (remark.line, remark.ir_line)))
            lines = [1, *stage.inserted_lines]
            require(min(lines) >= 1 and max(lines) <= stage.ir.count("\n") + 1, "it marks IR that it lacks")


def check_site(site: Site) -> None:
    require(0 <= site.address < 1 << 64 and _counts(site.offset), "a site has an impossible address")
    _check_lines(site.location.line, site.location.column)


def _check_lines(*numbers: int) -> None:
    require(0 <= min(numbers, default=0) <= max(numbers, default=0) < 1 << 31, "a line number is impossible")


def _counts(*numbers: int) -> bool:
    return all(0 <= number <= LATEST_TIME for number in numbers)


def _check_finding(finding: Finding, thread_count: int) -> None:
    threads = [*finding.threads, *(fact.thread for fact in finding.evidence if fact.thread is not None)]
    require(all(0 <= thread < thread_count for thread in threads), "a finding names an unknown thread")
    places = [*finding.locations, *(frame for fact in finding.evidence for frame in fact.stack)]
    if finding.memory and finding.memory.allocated_at:
        places.append(finding.memory.allocated_at)
    _check_lines(*(number for place in places for number in (place.line, place.column)))
    times = [finding.time, *(fact.time for fact in finding.evidence)]
    require(_counts(*filter(None, times)), "a finding has an impossible time")


def block_check(trace: Trace, table: Table, name: str) -> BlockCheck | None:
    """The check for each block of a column. Successive blocks are given with one row in common."""
    if name == "time":
        return _check_times
    if table.row_type[name].kind == "f":
        return lambda values: require(np.isfinite(values).all(), "a counter is not a number")
    if name == "row":
        return partial(_check_rows, len(trace.events))
    bounds = {
        "thread": len(trace.threads),
        "state": len(State),
        "site": len(trace.sites),
        "caller": len(trace.sites),
        "level": len(table) + 1,
    }
    return partial(_check_below, bounds[name], name) if name in bounds else None


def _check_times(times: Column) -> None:
    require(times[0] >= 0 and times[-1] <= LATEST_TIME, "a time is out of range")
    require((times[1:] >= times[:-1]).all(), "its times are out of order")


def _check_rows(event_count: int, rows: Column) -> None:
    require(rows[-1] < event_count and (rows[1:] > rows[:-1]).all(), "a thread's index is out of order")


def _check_below(bound: int, name: str, values: Column) -> None:
    require(values.max() < bound, f"a {name} is out of range")


def cross_checks(trace: Trace) -> Iterator[Callable[[], None]]:
    """The checks that read more than one column. They may run in any order."""
    yield partial(_check_index, trace)
    yield partial(_check_kinds, trace.events["kind"], trace.events["detail"])
    yield partial(_check_ids, trace.events)


def _check_kinds(kinds: Column, details: Column) -> None:
    for start in range(0, len(kinds), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        require(known_events(kinds[block], details[block]).all(), "it holds an unknown kind of event")


def _check_ids(events: Table) -> None:
    for start in range(0, len(events), BLOCK_ROWS):
        block = (events[name][start : start + BLOCK_ROWS] for name in ("kind", "subject", "value"))
        require(not len(wild_ids(len(events), *block)), "the id of a region, task or mutex is out of range")


def _check_index(trace: Trace) -> None:
    damage = "the threads' indexes do not match the events"
    require(sum(len(track.events) for track in trace.tracks) == len(trace.events), damage)
    owners = trace.events["thread"].astype(np.min_scalar_type(len(trace.threads)))
    for thread, track in enumerate(trace.tracks):
        rows = track.events["row"]
        for start in range(0, len(rows), BLOCK_ROWS):
            require((owners.take(rows[start : start + BLOCK_ROWS], mode="clip") == thread).all(), damage)
