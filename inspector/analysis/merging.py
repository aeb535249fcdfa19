"""Makes one trace and one report of the processes of a command."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace

from inspector.analysis.campaign import identity
from inspector.analysis.coverage import NEVER_RAN, NO_RACE_CHECK, coverage_of
from inspector.analysis.cython import in_cython_terms
from inspector.analysis.findings import trace_findings
from inspector.analysis.stack.advice import stack_advice
from inspector.known.files import together
from inspector.model.build import Build
from inspector.model.finding import Evidence, Finding, Severity
from inspector.model.location import Location
from inspector.model.tape import Tape
from inspector.model.verdict import Gap
from inspector.trace.events import EVENT, count_regions
from inspector.trace.records import Digest, Ending, ProcessInfo
from inspector.trace.renumbering import Offsets, moved_events, moved_stack
from inspector.trace.table import Table
from inspector.trace.trace import Batch, Trace
from inspector.wording import first_few

_NAMES_SHOWN = 6


class Part:
    """One process that has ended. Unless its events are kept, only its report is."""

    def __init__(self, process: ProcessInfo, trace: Trace, keeps_events: bool) -> None:
        self.process, self.trace = replace(process, outcome=trace.outcome), trace
        self.findings = [in_cython_terms(each, trace.sources) for each in trace_findings(trace)]
        self.gaps = [gap for gap in coverage_of(trace, ()) if gap is not NO_RACE_CHECK]
        self.advice, digest = stack_advice(trace), trace.digest
        self.events = digest.events if digest else len(trace.events)
        self.regions = digest.parallel_regions if digest else count_regions(trace.events)
        levels = (int(track.stack["level"].max(initial=0)) for track in trace.tracks)
        self.deepest_calls = digest.deepest_calls if digest else dict(enumerate(levels))
        if not keeps_events:
            trace.events = Table(EVENT)
            trace.tracks = []


def merge(whole: Trace, parts: Sequence[Part], has_succeeded: bool) -> None:
    """`whole` has no threads yet. A command that `has_succeeded` expected its programs' statuses."""
    assert whole.build
    parts = sorted(parts, key=lambda part: (part.process.test, part.process.rank or 0, part.process.command))
    batch, offsets, events = Batch(), Offsets(), [np.empty(0, EVENT)]
    findings: list[tuple[Finding, ProcessInfo]] = []
    deepest_calls, processes = dict[int, int](), []
    for number, part in enumerate(parts):
        trace, first = part.trace, offsets.threads
        prefix = f"{part.process.name}: " * (len(parts) > 1)
        processes.append(part.process)
        batch.threads += (
            replace(each, id=first + each.id, name=prefix + each.name, process=number)
            for each in trace.threads
        )
        batch.sites += trace.sites[1:]
        batch.facts |= trace.facts
        batch.time = max(batch.time, trace.end_time)
        batch.mutex_names |= {offsets.mutexes + key: name for key, name in trace.mutex_names.items()}
        batch.stacks |= {
            first + thread: moved_stack(track.stack, offsets).tobytes()
            for thread, track in enumerate(trace.tracks)
        }
        deepest_calls |= {first + thread: frames for thread, frames in part.deepest_calls.items()}
        hosted = cache(lambda test: replace(part.process, test=test))  # noqa: B023  # a host runs many tests
        findings += ((_moved(each, first), hosted(each.test or part.process.test)) for each in part.findings)
        rows, offsets = moved_events(trace, offsets)
        events.append(rows)
    rows = np.concatenate(events)
    batch.events = rows[np.argsort(rows["time"], kind="stable")].tobytes()
    batch.gaps = [*_gaps(parts, has_succeeded)]
    advice = max(filter(None, (part.advice for part in parts)), key=lambda each: each.size, default=None)
    totals = sum(part.events for part in parts), sum(part.regions for part in parts)
    whole.build = _joined_build(whole.build, [part.trace.build for part in parts if part.trace.build])
    whole.processes = processes
    whole.measures = [each for part in parts for each in part.trace.measures]
    whole.only_process = parts[0].trace if len(parts) == 1 and parts[0].trace.tape else None
    obstacles = (part.trace.tape.obstacle for part in parts if part.trace.tape)
    whole.tape = next((Tape(obstacle=each) for each in obstacles if each), None)
    if options := whole.run_options:
        known = (part.trace.run_options.known for part in parts if part.trace.run_options)
        whole.run_options = replace(options, known=together([options.known, *known]))
    whole.extend(batch)
    whole.digest = Digest([*_once_each(findings)], *totals, deepest_calls, to_builtins(advice))


def _joined_build(empty: Build, builds: Sequence[Build]) -> Build:
    builds = [*{id(build.units): build for build in builds}.values()]
    units = {unit.path: replace(unit, module=0) for build in builds for unit in build.units}
    return replace(
        empty,
        units=[*units.values()],
        sources={path: text for build in builds for path, text in build.sources.items()},
        directives=[
            *{(each.location, each.name): each for build in builds for each in build.directives}.values()
        ],
    )


def _moved(finding: Finding, first_thread: int) -> Finding:
    evidence = (
        each if each.thread is None else replace(each, thread=first_thread + each.thread)
        for each in finding.evidence
    )
    return replace(
        finding, threads=tuple(first_thread + each for each in finding.threads), evidence=tuple(evidence)
    )


def _once_each(findings: Sequence[tuple[Finding, ProcessInfo]]) -> Iterator[Finding]:
    """A fault that many tests or ranks meet is one finding. It is told as the first of them saw it."""
    alike = defaultdict[object, list[tuple[Finding, ProcessInfo]]](list)
    ordinals = Counter[object]()
    for finding, process in findings:
        key = identity(finding), finding.message if not finding.locations else ""
        ordinals[key, id(process)] += 1  # one process may have several findings at the same lines
        alike[key, ordinals[key, id(process)]].append((finding, process))
    for group in alike.values():
        finding, first = group[0]
        if finding.severity is Severity.NOTE and not finding.threads:
            yield finding
            continue
        if finding.ranks:  # between ranks, each of which knows only its own threads
            finding = _with_every_ranks_thread([each for each, _ in group])
        where = Evidence(f"In {_names([process for _, process in group])}")
        tests = dict.fromkeys(process.test for _, process in group if process.test)
        ranks = sorted({process.rank for _, process in group if process.rank is not None})
        yield replace(
            finding,
            evidence=(*finding.evidence, where),
            test=first.test or None,
            rank=first.rank,
            tests=tuple(tests),
            ranks=tuple(ranks),
        )


def _with_every_ranks_thread(views: Sequence[Finding]) -> Finding:
    alike = [each for each in views if each.message == views[0].message]
    evidence = (
        next((each for each in items if each.thread is not None), items[0])
        for items in zip(*(each.evidence for each in alike), strict=True)
    )
    threads = (thread for each in alike for thread in each.threads)
    return replace(views[0], evidence=tuple(evidence), threads=tuple(threads))


def _names(processes: Sequence[ProcessInfo]) -> str:
    return first_few([*dict.fromkeys(process.name for process in processes)], _NAMES_SHOWN, str)


def _gaps(parts: Sequence[Part], has_succeeded: bool) -> Iterator[Gap]:
    """A construct need only have run in one process."""
    alike = defaultdict[tuple[str, bool], list[tuple[Gap, ProcessInfo]]](list)
    missed, ran = dict[Location, None](), set[Location]()
    for part in parts:
        never = {place: None for gap in part.gaps if gap.message == NEVER_RAN for place in gap.locations}
        missed |= never
        if part.trace.threads and part.trace.build:
            ran |= {
                each.location for each in part.trace.build.directives if not each.is_unreachable
            } - never.keys()
        for gap in part.gaps:
            outcome = part.process.outcome
            is_expected = (
                has_succeeded and outcome and outcome.ending is Ending.EXITED and gap not in part.trace.gaps
            )
            alike[gap.message, gap.incomplete and not is_expected].append((gap, part.process))
    for (message, is_incomplete), group in alike.items():
        places = tuple(dict.fromkeys(place for gap, _ in group for place in gap.locations))
        if message != NEVER_RAN:
            is_local = group[0][0].incomplete or len(group) < len(parts)
            where = f" In {_names([process for _, process in group])}." * is_local
            yield Gap(message + where, places, is_incomplete)
    if places := tuple(place for place in missed if place not in ran):
        yield Gap(NEVER_RAN, places)
