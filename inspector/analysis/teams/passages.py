"""Every passage of a team through a barrier: the n-th arrival of each member in one region."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from inspector.analysis.teams.columns import Rows, among, group_starts, sort_order
from inspector.analysis.teams.index import JOINS, fork_sites, index_of
from inspector.analysis.teams.spans import STRIDE
from inspector.trace.table import Column
from inspector.trace.trace import Trace


@dataclass(frozen=True)
class Passages:
    """Arrivals in order of passage, then of time. Every column but `starts` has an item for each."""

    starts: Column  # the first arrival of each passage
    begins: Column
    ends: Column
    events: Rows  # those at `begins`
    joins: Column  # whether it is at the end of the region
    fork_sites: Column

    @property
    def sizes(self) -> Column:
        return np.diff(self.starts, append=len(self.begins))

    def spread(self, per_passage: Column) -> Column:
        """Gives each arrival its passage's value."""
        return np.repeat(per_passage, self.sizes)


def passages(trace: Trace, last: int) -> Iterator[Passages]:
    """In batches, each of whole passages. Those that members never reached come in the last."""
    index = index_of(trace)
    (begins, ends), ordinals = index.arrivals.until(last), index.ordinals(last)
    regions, team_sizes, sites = _regions(trace, last)
    pending = np.empty(0, np.int64)
    for start in range(0, len(begins) if len(regions) else 0, STRIDE):
        positions = np.concatenate([pending, np.arange(start, min(start + STRIDE, len(begins)))])
        subjects = trace.events["subject"][begins[positions]]
        region = np.searchsorted(regions, subjects).clip(max=len(regions) - 1)
        in_team = (regions[region] == subjects) & (team_sizes[region] > 1)
        positions, region = positions[in_team], region[in_team]
        order = sort_order(region, ordinals[positions])
        positions, region = positions[order], region[order]
        firsts = group_starts(region, ordinals[positions])
        passage = np.cumsum(firsts) - 1
        ready = (np.bincount(passage)[passage] >= team_sizes[region]) | (start + STRIDE >= len(begins))
        pending, positions = positions[~ready], positions[ready]
        if len(positions):
            events = Rows(trace.events, begins[positions])
            yield Passages(
                np.flatnonzero(firsts[ready]),
                begins[positions],
                ends[positions],
                events,
                among(events["detail"], JOINS),
                sites[region[ready]],
            )


def _regions(trace: Trace, last: int) -> tuple[Column, Column, Column]:
    """The regions' ids in rising order, their teams' sizes, and the sites of their forks."""
    index = index_of(trace)
    forks = index.regions.until(last)[0]
    forks = forks[trace.events["subject"][forks] != 0]
    regions, first = np.unique(trace.events["subject"][forks], return_index=True)
    sizes = np.zeros(len(regions) + 1, np.uint16)
    tasks = index.members.until(last)[0]
    for start in range(0, len(tasks), STRIDE):
        members = Rows(trace.events, tasks[start : start + STRIDE])
        in_region = members["subject"] != 0
        positions = np.searchsorted(regions, members["subject"][in_region])
        np.maximum.at(sizes, positions, (members["value"][in_region] >> 16).astype(np.uint16))
    return regions, sizes, fork_sites(trace, forks[first])
