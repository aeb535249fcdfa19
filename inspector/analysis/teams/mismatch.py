"""Members of a team that meet different barriers, and barriers that only some members can reach."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np

from inspector.analysis.teams.barrier import barrier_site, name_barrier
from inspector.analysis.teams.columns import Rows, among, keyed
from inspector.analysis.teams.event import Event, event_at, events_at
from inspector.analysis.teams.evidence import evidence_at
from inspector.analysis.teams.index import JOINS, latest_by_thread, rows_of
from inspector.analysis.teams.passages import Passages, passages
from inspector.analysis.teams.spans import Latest
from inspector.analysis.teams.words import at_site, locations_of, name_mutex
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.trace.events import IMPLICIT_TASK_KINDS, CancelFlag, Kind, Mutex, Sync, Work
from inspector.trace.records import Clock
from inspector.trace.table import Column
from inspector.trace.trace import Trace
from inspector.wording import listed, sentence, threads_do

_DIRECTIVE = re.compile(
    r"\bomp\s+(?:end\s+)?(barrier|for|do|single|sections|workshare|scope)\b", re.IGNORECASE
)
_LOOPS = (Work.LOOP, Work.LOOP_STATIC, Work.LOOP_DYNAMIC, Work.LOOP_GUIDED, Work.LOOP_OTHER)
_CONSTRUCTS = {Work.SINGLE_EXECUTOR: "single", Work.SECTIONS: "sections"} | dict.fromkeys(_LOOPS, "loop")
_RULE = "All threads of a team must meet the same barriers in the same order."
_LOST_CALLS = Finding(
    FindingKind.TRUNCATED_TRACE,
    Severity.WARNING,
    "The file lacks some barrier calls, so its waits cannot be trusted: a thread leaves a barrier before the "
    "rest of its team arrives. uftrace can miss a library call unless you link with -Wl,-z,now.",
)


def mismatch_findings(trace: Trace) -> list[Finding]:
    """Only the first of a region is reported: its team is out of step from then on."""
    last = len(trace.events) - 1
    check = _Check(trace, last)
    suspects = [suspect for batch in passages(trace, last) for suspect in check.suspects(batch)]
    findings: dict[frozenset[Location], Finding] = {}
    regions = set()
    for _, _, region, finding in sorted(suspects, key=lambda suspect: suspect[:2]):
        if region not in regions:
            regions.add(region)
            finding = _LOST_CALLS if region in check.out_of_step else finding
            findings.setdefault(frozenset(finding.locations), finding)
    return list(findings.values())


class _Check:
    def __init__(self, trace: Trace, last: int) -> None:
        self._trace, self._last = trace, last
        self.out_of_step = set[int]()  # regions of which an imported file lacks a barrier
        self._source_lines = cache(
            lambda file: (trace.build.sources.get(file, "") if trace.build else "").split("\n")
        )
        lines: dict[tuple[str, int], int] = {}
        self._line_ids = np.array(
            [
                lines.setdefault((site.location.file, site.location.line), len(lines) + 1)
                if site.location.line and not (site.in_runtime or site.location.other_lines)
                else 0
                for site in trace.sites[:]
            ]
        )
        self._constructs = latest_by_thread(
            trace, Kind.WORK_BEGIN, Kind.WORK_END, Kind.MASKED_BEGIN, Kind.MASKED_END, *IMPLICIT_TASK_KINDS
        )
        self._criticals = Latest(trace.events, _bounds_critical, lambda rows: rows["thread"])
        cancels = Rows(trace.events, rows_of(trace, last, Kind.CANCEL))
        self._with_cancel = cancels["subject"]
        self._cancelled = cancels["subject"][cancels["detail"] & CancelFlag.PARALLEL.value != 0]

    def suspects(self, batch: Passages) -> Iterator[tuple[int, int, int, Finding]]:
        """With the passage's first row, a rank that prefers the better explanation, and the region."""
        if self._trace.intake and self._trace.tracks[0].stack:
            self._note_lost_barriers(batch)
        passage_rows = batch.spread(batch.begins[batch.starts])
        for position, finding in self._enclosed(batch):
            yield int(passage_rows[position]), 0, int(batch.events["subject"][position]), finding
        for position, finding in self._divided(batch):
            yield int(passage_rows[position]), 1, int(batch.events["subject"][position]), finding

    def _note_lost_barriers(self, batch: Passages) -> None:
        times = self._trace.events["time"]
        left = np.where(batch.ends <= self._last, times.take(batch.ends, mode="clip"), self._trace.end_time)
        early = np.minimum.reduceat(left, batch.starts) < np.maximum.reduceat(
            batch.events["time"], batch.starts
        )
        if self._trace.clock is Clock.NANOSECONDS:  # in a real runtime, a join releases no other barrier
            passed = np.logical_or.reduceat(~batch.joins & (batch.ends <= self._last), batch.starts)
            early |= passed & np.logical_or.reduceat(batch.joins, batch.starts)
        self.out_of_step.update(
            np.setdiff1d(batch.events["subject"][batch.starts[early]], self._with_cancel).tolist()
        )

    def _divided(self, batch: Passages) -> Iterator[tuple[int, Finding]]:
        events, named = batch.events, batch.events["value"]
        sites = np.where((named > 0) & (named < len(self._line_ids)), named, events["site"])
        places = np.where(batch.joins, 0, keyed(events["detail"], self._line_ids[sites]))
        low, high = np.minimum.reduceat(places, batch.starts), np.maximum.reduceat(places, batch.starts)
        divided = np.flatnonzero((low != high) & ~np.isin(events["subject"][batch.starts], self._cancelled))
        # A loop repeats the same division, so one passage stands for all that look like it.
        totals = np.add.reduceat(places, batch.starts)
        looks = np.column_stack([low[divided], high[divided], totals[divided]])
        sizes = batch.sizes
        for passage in divided[np.unique(looks, axis=0, return_index=True)[1]]:
            start = int(batch.starts[passage])
            arrivals = events_at(self._trace, batch.begins[start : start + sizes[passage]])
            if finding := self._division(arrivals, int(batch.fork_sites[start])):
                yield start, finding

    def _division(self, arrivals: list[Event], fork_site: int) -> Finding | None:
        trace = self._trace
        groups: dict[str, list[tuple[Event, int]]] = defaultdict(list)
        for arrival in sorted(arrivals, key=lambda arrival: arrival.detail in JOINS):
            site = fork_site if arrival.detail in JOINS else barrier_site(trace, arrival.site, arrival.value)
            groups[name_barrier(trace, arrival.detail, site)].append((arrival, site))
        firsts = [group[0] for group in groups.values()]
        severity = self._certainty(firsts)
        if severity is None or len(groups) < 2:
            return None
        parts = [
            f"{threads_do([arrival.thread for arrival, _ in group], 'reaches', 'reach')} {name}"
            for name, group in groups.items()
        ]
        doubt = " Without the source, a tail call to one barrier would look the same."
        story = sentence(f"{parts[0]} while {listed(parts[1:])}")
        return Finding(
            FindingKind.BARRIER_MISMATCH,
            severity,
            f"{story} {_RULE}{doubt if severity is Severity.WARNING else ''}",
            locations_of(trace, [site for _, site in firsts]),
            tuple(sorted(arrival.thread for arrival in arrivals)),
            max(arrival.time for arrival in arrivals),
            tuple(
                evidence_at(trace, part, arrival.thread, arrival.time, site)
                for part, (arrival, site) in zip(parts, firsts, strict=True)
            ),
        )

    def _certainty(self, firsts: list[tuple[Event, int]]) -> Severity | None:
        """Compilers duplicate, merge and tail-call a barrier's call, so return addresses prove nothing."""
        if len({arrival.detail for arrival, _ in firsts}) > 1:
            return Severity.ERROR
        placed = [(arrival, site) for arrival, site in firsts if self._line_ids[site]]
        proven = {self._line_ids[site] for arrival, site in placed if arrival.value or self._directive(site)}
        if len(proven) > 1:
            return Severity.ERROR
        unseen = [
            site
            for arrival, site in placed
            if arrival.detail == Sync.BARRIER_EXPLICIT and not self._has_source(site)
        ]
        return Severity.WARNING if len(unseen) > 1 else None

    def _enclosed(self, batch: Passages) -> Iterator[tuple[int, Finding]]:
        trace, events = self._trace, batch.events
        explicit = events["detail"] == Sync.BARRIER_EXPLICIT.value
        # GCC calls the same entry for explicit and implicit barriers.
        gomp = events["detail"] == Sync.BARRIER_IMPLEMENTATION.value
        written = [site for site in np.unique(events["site"][gomp]) if self._directive(site) == "barrier"]
        # The end of GCC's `single` leaves no event, but the others then wait on another line.
        lines = self._line_ids[events["site"]]
        lowest = np.minimum.reduceat(np.where(lines > 0, lines, len(self._line_ids)), batch.starts)
        single_shows = explicit | batch.spread(lowest < np.maximum.reduceat(lines, batch.starts))
        uncancelled = ~np.isin(events["subject"], self._with_cancel)
        for latest, candidates in (
            (self._criticals, ~batch.joins),
            (self._constructs, explicit | gomp & np.isin(events["site"], written)),
        ):
            positions = np.flatnonzero(candidates & uncancelled)
            rows = latest.before(events["thread"][positions], batch.begins[positions])
            inside = (rows >= 0) & _opens_construct(Rows(trace.events, rows), single_shows[positions])
            found, openings = positions[inside], rows[inside]
            looks = keyed(events["site"][found], trace.events["site"][openings])
            for first in np.unique(looks, return_index=True)[1]:
                arrival = event_at(trace, batch.begins[found[first]])
                yield int(found[first]), _enclosure(trace, arrival, event_at(trace, openings[first]))

    def _has_source(self, site: int) -> bool:
        return len(self._source_lines(self._trace.sites[site].location.file)) > 1

    def _directive(self, site: int) -> str | None:
        location = self._trace.sites[site].location
        match = _DIRECTIVE.search(
            "".join(self._source_lines(location.file)[location.line - 1 : location.line])
        )
        return match[1].lower() if match else None


def _bounds_critical(rows: Rows) -> Column:
    of_mutex = among(rows["kind"], (Kind.MUTEX_ACQUIRED, Kind.MUTEX_RELEASED))
    is_critical = among(rows["detail"], (Mutex.CRITICAL, Mutex.ORDERED))
    return np.asarray(of_mutex & is_critical | among(rows["kind"], IMPLICIT_TASK_KINDS))


def _opens_construct(rows: Rows, single_counts: Column) -> Column:
    work = (rows["kind"] == Kind.WORK_BEGIN.value) & among(rows["detail"], _CONSTRUCTS)
    work &= single_counts | (rows["detail"] != Work.SINGLE_EXECUTOR.value)
    return np.asarray(work | among(rows["kind"], (Kind.MASKED_BEGIN, Kind.MUTEX_ACQUIRED)))


def _enclosure(trace: Trace, arrival: Event, opening: Event) -> Finding:
    if opening.kind == Kind.MUTEX_ACQUIRED:
        construct = name_mutex(trace, opening.subject, opening.detail)
    else:
        noun = "masked" if opening.kind == Kind.MASKED_BEGIN else _CONSTRUCTS[Work(opening.detail)]
        construct = f"the {noun} construct"
    construct += at_site(trace, opening.site)
    site, thread = barrier_site(trace, arrival.site, arrival.value), arrival.thread
    reaches = f"thread {thread} reaches {name_barrier(trace, arrival.detail, site)}"
    return Finding(
        FindingKind.BARRIER_MISMATCH,
        Severity.ERROR,
        f"{sentence(f'{reaches} from inside {construct}, where the rest of its team cannot follow')} {_RULE}",
        locations_of(trace, [site, opening.site]),
        (thread,),
        arrival.time,
        (
            evidence_at(trace, f"thread {thread} enters {construct}", thread, opening.time, opening.site),
            evidence_at(trace, reaches, thread, arrival.time, site),
        ),
    )
