"""Small ways to make and to read traces, shared by these tests."""

import json
from collections import Counter
from pathlib import Path

import numpy as np

import inspector
from inspector.model.finding import FindingKind
from inspector.trace.events import Kind, State, Sync
from inspector.trace.stacks import call_rows
from tests.oracles import SAMPLES, libomp_flags, run_tool

PROGRAMS = Path(__file__).parent / "programs"


def open_bytes(folder, data, **options):
    """The name has no suffix, so that only the content can say what the file is."""
    path = folder / "trace"
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return inspector.open(path, **options)


def open_events(folder, *events):
    return open_bytes(folder, json.dumps({"traceEvents": events}))


def complete(name, start, length, **fields):
    return {"ph": "X", "name": name, "ts": start / 1000, "dur": length / 1000, "pid": 1, "tid": 1, **fields}


def mark(phase, name, time, **fields):
    return {"ph": phase, "name": name, "ts": time / 1000, "pid": 1, "tid": 1, **fields}


def spans_of(trace, thread=0):
    """Each call's level, name, start and end. The end of one that never returns is None."""
    stack = trace.tracks[thread].stack
    times = [*stack["time"].tolist(), None]
    return [
        (int(stack["level"][begin]), trace.function_name(stack["site"][begin]), times[begin], times[end])
        for begin, end in zip(*call_rows(stack), strict=True)
    ]


def calls_of(trace):
    return {function.name: function.calls for function in inspector.report(trace).functions}


def count(trace, kind, detail=None):
    events = trace.events
    return int(np.count_nonzero((events["kind"] == kind) & (detail is None or events["detail"] == detail)))


def barriers_of(trace):
    details = trace.events["detail"][trace.events["kind"] == Kind.SYNC_BEGIN].tolist()
    return Counter(Sync(detail) for detail in details if detail not in (Sync.TASKWAIT, Sync.TASKGROUP))


def sequence_of(trace, thread, *fields):
    rows = trace.tracks[thread].events["row"]
    return list(zip(*(trace.events[name][rows].tolist() for name in fields), strict=True))


def milliseconds_in(trace, state=State.BARRIER):
    """For each thread, to the nearest ten."""
    totals = []
    for thread in trace.threads:
        times, states = np.array(sequence_of(trace, thread.id, "time", "state")).T
        totals.append(int(round(np.diff(times)[states[:-1] == state].sum() / 1e6, -1)))
    return totals


def kinds_found(trace):
    return [finding.kind for finding in inspector.findings(trace)]


def losses(trace):
    return [finding for finding in trace.findings if finding.kind is FindingKind.TRUNCATED_TRACE]


def compile_program(folder, name, *flags, compiler="clang-22"):
    source = next(path for place in (PROGRAMS, SAMPLES / "programs") for path in place.glob(f"{name}.c*"))
    libraries = libomp_flags() if compiler.startswith("clang") else []
    run_tool(compiler, "-O1", "-g", "-fopenmp", *flags, source, *libraries, "-o", folder / name)
    return folder / name


def use_fully(trace, folder):
    """Whatever opens must also be analysed, saved, reopened and exported."""
    inspector.report(trace)
    inspector.state_at(trace, trace.end_time // 2)
    inspector.save(trace, folder / "saved")
    assert len(inspector.open(folder / "saved").events) == len(trace.events)
    for export_format in ("chrome", "ompt", "gmon", "fdata"):
        try:
            inspector.export(trace, export_format, folder / "exported")
        except inspector.InputError as error:
            assert "this trace" in error.message
