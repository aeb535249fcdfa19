"""Each thread's OMPT events, with their source lines, equal those of real libomp."""

import re
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import pytest

from inspector.analysis.findings import trace_findings
from inspector.model.finding import FindingKind
from inspector.model.options import Fault
from inspector.trace.events import Dispatch, Kind, Mutex, Sync, Work
from tests.openmp.support import PROGRAMS, events_of, real_build, run_real, simulate
from tests.oracles import run_tool

NULL, RUNTIME, USER = "null", "runtime", "user"
CASES = (
    "regions",
    "nested",
    "loops",
    "doacross",
    "alone",
    "reductions",
    "locks",
    "tasks",
    "deferred",
    "league",
)
OUTLINED_LINES = {
    number
    for number, line in enumerate((PROGRAMS / "events.c").read_text().splitlines(), 1)
    if re.match(r"#pragma omp (parallel|task|taskloop)\b", line)
}
# Events whose address libomp loses, or takes from inside itself. docs/openmp.md lists them.
BARRIER_EVENTS = ("SYNC_BEGIN", "WAIT_BEGIN", "WAIT_END", "SYNC_END")
LOST_WITH_BOTH = {
    *product(("WAIT_END", "SYNC_END"), (Sync.BARRIER_PARALLEL,)),
    *product(("WORK_BEGIN", "WORK_END"), (Work.TASKLOOP,)),
    ("TASK_CREATE", 0),
    ("MUTEX_RELEASED", Mutex.CRITICAL),
}
LOST_BY_LIBOMP = {
    "clang-22": {*LOST_WITH_BOTH, ("PARALLEL_END", 0), ("REDUCTION_BEGIN", 0), ("REDUCTION_END", 0)},
    "gcc": {
        *LOST_WITH_BOTH,
        *product(BARRIER_EVENTS, (Sync.BARRIER_IMPLEMENTATION, Sync.BARRIER_TEAMS)),
        *product(("PARALLEL_BEGIN", "PARALLEL_END"), (1,)),
        *product(("WORK_BEGIN",), (Work.LOOP_STATIC, Work.LOOP_DYNAMIC)),
    },
}


class Event(NamedTuple):
    name: str
    detail: int
    number: int
    line: int | str


def real_events(program, compiler, *arguments):
    headers = run_tool("clang-22", "-print-resource-dir").stdout.strip() + "/include"
    executable = real_build(program, compiler, PROGRAMS / "ompt_logger.c", "-idirafter", headers)
    rows = [
        line.split() for line in run_real(executable, *arguments, OMP_NUM_THREADS="3").stderr.splitlines()
    ]
    addresses = sorted({int(row[4]) for row in rows} - {0})
    places = run_tool("llvm-addr2line-22", "-e", executable, *(hex(address - 1) for address in addresses))
    lines = {0: NULL}
    for address, place in zip(addresses, places.stdout.splitlines(), strict=True):
        lines[address] = RUNTIME if place.startswith("??") else int(place.split(":")[1].split()[0])
    threads = defaultdict(list)
    for thread, name, detail, number, address in rows:
        threads[thread].append(Event(name, int(detail), int(number), lines[int(address)]))
    return list(threads.values())


def number_of(event):
    """What the logger prints, which leaves out ids."""
    match event.kind:
        case Kind.PARALLEL_BEGIN | Kind.WORK_BEGIN | Kind.WORK_END | Kind.NEST_LOCK:
            return event.value
        case Kind.IMPLICIT_TASK_BEGIN | Kind.TASK_CREATE if event.subject:
            return event.value & 0xFFFFFFFF
        case Kind.DISPATCH if event.detail != Dispatch.SECTION:
            return event.value << 16 | event.subject
    return 0


def simulated_events(trace):
    threads = defaultdict(list)
    for event in events_of(trace):
        if event.kind in (Kind.TEAM, Kind.BARRIER_COUNTER) or (
            event.kind in (Kind.WAIT_BEGIN, Kind.WAIT_END) and event.detail == Sync.DOACROSS
        ):
            continue
        site = trace.sites[event.site]
        line = RUNTIME if site.in_runtime else site.location.line if event.site else NULL
        detail = 0 if event.kind == Kind.NEST_LOCK else int(event.detail)
        threads[event.thread].append(Event(Kind(event.kind).name, detail, int(number_of(event)), line))
    return list(threads.values())


def primary_first(threads):
    return sorted(threads, key=lambda events: [e.number for e in events if e.name == "IMPLICIT_TASK_BEGIN"])


def is_excused(compiler, real, ours):
    """libomp has no usable address here, and we have the construct's."""
    if compiler == "gcc" and ours.line in OUTLINED_LINES and real.line not in (NULL, RUNTIME):
        return real.line < ours.line  # GCC gives these calls no line, so addr2line names an earlier one
    lost = real.line in (NULL, RUNTIME) or (real.name, real.detail) == ("MUTEX_RELEASED", Mutex.CRITICAL)
    known = (real.name, real.detail) in LOST_BY_LIBOMP[compiler]
    return lost and known and ours.line not in (NULL, RUNTIME)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("compiler", ["clang-22", "gcc"])
def test_each_thread_has_the_events_that_libomp_reports(compiler, case):
    trace = simulate("events.c", compiler, {"optimisation": 0}, threads=3, arguments=(case,))
    ours, real = (
        primary_first(simulated_events(trace)),
        primary_first(real_events("events.c", compiler, case)),
    )
    assert len(ours) == len(real)
    for our_events, real_thread in zip(ours, real, strict=True):
        # libomp notes a taskloop's chunk only after the task has been started.
        our_events = [event for event in our_events if event[:2] != ("DISPATCH", Dispatch.TASKLOOP_CHUNK)]
        assert [event[:3] for event in our_events] == [event[:3] for event in real_thread]
        pairs = zip(real_thread, our_events, strict=True)
        assert [pair for pair in pairs if pair[0] != pair[1] and not is_excused(compiler, *pair)] == []


def addresses(trace, kind):
    """Whose code each thread's events of that kind point to: one set for the primary, one for workers."""
    found = (set(), set())
    for event in events_of(trace, kind):
        site = trace.sites[event.site]
        found[int(event.thread > 0)].add(RUNTIME if site.in_runtime else USER if event.site else NULL)
    return found


def test_the_older_combined_entries_keep_the_users_address_for_each_event():
    trace = simulate("old_gomp.c", "gcc", threads=3)
    assert addresses(trace, Kind.WORK_BEGIN) == ({USER}, {NULL})
    assert addresses(trace, Kind.WORK_END) == ({USER}, {USER})
    assert addresses(trace, Kind.PARALLEL_BEGIN) == addresses(trace, Kind.PARALLEL_END) == ({USER}, set())


def test_the_fault_loses_the_addresses_that_libomp_once_lost():
    trace = simulate("old_gomp.c", "gcc", {"faults": (Fault.GOMP_RETURN_ADDRESS,)}, threads=3)
    assert addresses(trace, Kind.WORK_BEGIN) == ({NULL}, {RUNTIME})
    assert addresses(trace, Kind.WORK_END) == ({USER, RUNTIME}, {USER, RUNTIME})  # loops, and sections
    assert addresses(trace, Kind.PARALLEL_BEGIN) == ({USER}, set())
    assert FindingKind.BAD_CODEPTR in {finding.kind for finding in trace_findings(trace)}
