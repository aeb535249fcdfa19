"""Moves one process's ids past those of others, so that their events can share a trace."""

from typing import NamedTuple

import numpy as np

from inspector.trace.events import IMPLICIT_TASK_KINDS, MUTEX_KINDS, SYNC_KINDS, Kind, Sync
from inspector.trace.table import Column, Table
from inspector.trace.trace import Trace

_OF_A_TASK = (Kind.TASK_CREATE, Kind.TASK_SCHEDULE, Kind.DEPENDENCE, Kind.TASK_DEPENDENCE)
_OF_NOTHING = (Kind.THREAD_BEGIN, Kind.THREAD_END, Kind.DISPATCH, Kind.FLUSH, Kind.BARRIER_COUNTER)


class Offsets(NamedTuple):
    """How many of each the earlier processes have used."""

    threads: int = 0
    sites: int = 0
    regions: int = 0
    teams: int = 0
    tasks: int = 0
    mutexes: int = 0


def moved_events(trace: Trace, offsets: Offsets) -> tuple[Column, Offsets]:
    """Also the offsets for the next process."""
    rows = _rows(trace.events)
    kind, subject, value = rows["kind"], rows["subject"], rows["value"]
    is_sync, is_task = np.isin(kind, SYNC_KINDS), np.isin(kind, _OF_A_TASK)
    is_join = is_sync & (rows["detail"] == Sync.PTHREAD_JOIN)
    is_mutex = np.isin(kind, (*MUTEX_KINDS, Kind.NEST_LOCK))
    is_mutex |= is_sync & np.isin(rows["detail"], (Sync.PTHREAD_BARRIER, Sync.PTHREAD_CONDITION))
    is_region = ~(is_task | is_join | is_mutex | np.isin(kind, _OF_NOTHING))
    rows["thread"] += offsets.threads
    subject[is_join] += offsets.threads
    _move(rows["site"], kind > 0, offsets.sites)
    _move(value, (kind == Kind.SYNC_BEGIN) & is_region, offsets.sites)
    tasks = max(
        _move(subject, is_task, offsets.tasks),
        _move(value, np.isin(kind, (Kind.TASK_SCHEDULE, Kind.TASK_DEPENDENCE)), offsets.tasks),
        _move(value, np.isin(kind, (*IMPLICIT_TASK_KINDS, Kind.TASK_CREATE)), offsets.tasks, 32),
    )
    teams = max(
        _move(value, kind == Kind.TEAM, offsets.teams),
        _move(subject, kind == Kind.BARRIER_COUNTER, offsets.teams),
    )
    mutexes = max(
        _move(subject, is_mutex, offsets.mutexes), offsets.mutexes + max(trace.mutex_names, default=0)
    )
    threads, sites = offsets.threads + len(trace.threads), offsets.sites + len(trace.sites) - 1
    return rows, Offsets(threads, sites, _move(subject, is_region, offsets.regions), teams, tasks, mutexes)


def moved_stack(stack: Table, offsets: Offsets) -> Column:
    rows = _rows(stack)
    for name in ("site", "caller"):
        _move(rows[name], rows[name] > 0, offsets.sites)
    return rows


def _rows(table: Table) -> Column:
    rows = np.empty(len(table), table.row_type)
    for name in table.names:
        rows[name] = table[name]
    return rows


def _move(column: Column, chosen: Column, offset: int, shift: int = 0) -> int:
    """Id 0 means none, and stays. Gives the highest id."""
    chosen = chosen & (column >> shift != 0)
    column[chosen] += offset << shift
    return max(offset, int(column[chosen].max(initial=0)) >> shift)
