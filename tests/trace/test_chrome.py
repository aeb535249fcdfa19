import gzip
import json
import random

import pytest

import inspector
from inspector.jobs.open import is_trace
from inspector.model.finding import Severity
from inspector.trace.events import Kind, State, Sync
from inspector.trace.records import DepthUnit
from tests.oracles import SAMPLES, run_tool
from tests.trace.helpers import (
    barriers_of,
    calls_of,
    compile_program,
    complete,
    count,
    kinds_found,
    losses,
    mark,
    milliseconds_in,
    open_bytes,
    open_events,
    sequence_of,
    spans_of,
)

UFTRACE = SAMPLES / "uftrace"


def test_uftrace_recursion():
    trace = inspector.open(UFTRACE / "recursion.chrome.json")
    assert [thread.deepest_call for thread in inspector.report(trace).threads] == [14, 22, 32, 42]
    assert (trace.intake.read["B"], trace.intake.read["E"]) == (217, 217)
    assert all(thread.name.endswith("] recursion.pg") for thread in trace.threads)
    assert (calls_of(trace)["descend"], calls_of(trace)["leaf"]) == (100, 100)
    assert trace.depth_unit is DepthUnit.FRAMES and not kinds_found(trace)


def test_uftrace_barrier_calls_become_barriers():
    trace = inspector.open(UFTRACE / "imbalance.chrome.json")
    assert (trace.intake.events, calls_of(trace)["work"], calls_of(trace)["__kmpc_barrier"]) == (112, 12, 12)
    assert barriers_of(trace) == {Sync.BARRIER_EXPLICIT: 12, Sync.BARRIER_PARALLEL: 4}
    assert milliseconds_in(trace) == [180, 120, 60, 0]
    (finding,) = inspector.findings(trace)
    assert finding.kind == "load-imbalance" and "in main.omp_outlined, where thread 3" in finding.message


def test_the_calls_of_a_hang_never_end_though_uftrace_closes_them():
    trace = inspector.open(UFTRACE / "hang.chrome.json")
    assert (len(trace.threads), trace.intake.read["B"], trace.intake.read["E"]) == (4, 20, 20)
    assert (calls_of(trace)["exchange"], calls_of(trace)["__kmpc_barrier"]) == (2, 4)
    unfinished = [[name for _, name, _, end in spans_of(trace, each) if end is None] for each in range(4)]
    body = ["main.omp_outlined", "exchange"]
    assert unfinished == [["main", "__kmpc_fork_call", *body], [], body, []]
    (finding,) = inspector.findings(trace)
    assert "never end: 6" in finding.message


@pytest.mark.parametrize(("ending", "lost"), [("exit(0)", 0), ("return", 0), ("abort()", 1)])
def test_only_a_program_that_did_not_end_itself_is_unfinished_in_uftrace(tmp_path, ending, lost):
    source = tmp_path / "a.c"
    source.write_text(f"#include <stdlib.h>\nvoid f(void) {{ {ending}; }}\nint main(void) {{ f(); }}\n")
    run_tool("gcc", "-pg", "-Wl,-z,now", source, "-o", tmp_path / "a")
    run_tool("uftrace", "record", tmp_path / "a", cwd=tmp_path, check=False)
    trace = open_bytes(tmp_path, run_tool("uftrace", "dump", "--chrome", cwd=tmp_path).stdout)
    assert calls_of(trace)["f"] == 1 and kinds_found(trace) == ["truncated-trace"] * lost


def test_an_empty_name_is_no_address(tmp_path):
    assert calls_of(open_events(tmp_path, complete("", 0, 5))) == {"(unnamed)": 1}


@pytest.mark.parametrize(
    ("name", "compiler", "regions", "locks", "task_switches"),
    [("locks", "clang-22", 1, 32, 0), ("locks", "gcc", 1, 32, 0), ("task_deps", "clang-22", 1, 0, 8)],
)
def test_fresh_uftrace_recordings_give_teams_and_no_false_finding(
    tmp_path, name, compiler, regions, locks, task_switches
):
    program = compile_program(tmp_path, name, "-pg", "-Wl,-z,now", compiler=compiler)
    run_tool("uftrace", "record", "--no-event", program, cwd=tmp_path)
    trace = open_bytes(tmp_path, run_tool("uftrace", "dump", "--chrome", cwd=tmp_path).stdout)
    kinds = (Kind.PARALLEL_BEGIN, Kind.MUTEX_RELEASED, Kind.TASK_SCHEDULE)
    assert [count(trace, kind) for kind in kinds] == [regions, locks, task_switches]
    assert set(kinds_found(trace)) <= {"load-imbalance"}


@pytest.mark.parametrize(
    ("compiler", "level"), [("clang++-22", "-O0"), ("clang++-22", "-O2"), ("g++", "-O2")]
)
def test_uftrace_shows_the_teams_of_cxx_functions(tmp_path, compiler, level):
    program = compile_program(tmp_path, "method", level, "-pg", "-Wl,-z,now", compiler=compiler)
    run_tool("uftrace", "record", program, cwd=tmp_path)
    trace = open_bytes(
        tmp_path, run_tool("uftrace", "dump", "--chrome", cwd=tmp_path).stdout, symbols=program
    )
    assert (count(trace, Kind.PARALLEL_BEGIN), count(trace, Kind.TASK_SCHEDULE)) == (2, 0)
    assert barriers_of(trace) == {Sync.BARRIER_EXPLICIT: 6, Sync.BARRIER_PARALLEL: 6}
    assert min(thread.stack_peak for thread in trace.threads) > 5000
    assert {site.location.line for site in trace.sites if site.location.function == "Solver::step"} == {5}


def test_teams_that_run_one_function_at_one_time_are_not_guessed(tmp_path):
    forks = [
        complete(name, start, 90 - start, tid=tid)
        for tid in (1, 2)
        for name, start in (("__kmpc_fork_call", 0), ("f.omp_outlined", 1))
    ]
    trace = open_events(tmp_path, *forks, complete("f.omp_outlined", 5, 50, tid=3))
    assert trace.intake.skipped == {"members of teams that cannot be told apart": 1}
    assert sequence_of(trace, 2, "subject") == [(0,), (0,)]


def test_a_task_that_runs_in_a_barrier_is_not_a_wait(tmp_path):
    trace = open_events(tmp_path, complete("__kmpc_barrier", 0, 90), complete(".omp_task_entry..3", 10, 20))
    states = dict(sequence_of(trace, 0, "time", "state"))
    assert states == {0: State.BARRIER, 10: State.WORKING, 30: State.BARRIER, 90: State.WORKING}


def test_clangs_time_trace():
    trace = inspector.open(SAMPLES / "time-trace" / "task_deps.time-trace.json")
    assert trace.intake.read == {"X": 193, "b": 11, "e": 11, "M": 2}
    assert inspector.report(trace).summary.threads == 137
    _, name, start, end = spans_of(trace)[0]
    assert (name, end - start, trace.threads[0].name) == ("ExecuteCompiler", 16_147_000, "clang-22")
    (lane,) = [thread for thread in trace.threads if thread.lane]
    assert [level for level, *_ in spans_of(trace, lane.id)][:4] == [1, 2, 3, 4] and not trace.findings


def test_frame_sizes_give_bytes(tmp_path):
    listing = tmp_path / "recursion.su"
    listing.write_text("recursion.c:8:descend\t1032\tstatic\nrecursion.c:17:main.omp_outlined\t56\tstatic\n")
    trace = inspector.open(UFTRACE / "recursion.chrome.json", symbols=[listing])
    assert [thread.stack_peak for thread in trace.threads] == [
        64 + 1040 * depth for depth in (10, 20, 30, 40)
    ]
    assert trace.depth_unit is DepthUnit.BYTES


@pytest.mark.parametrize(("machine", "size"), [("x86_64", 1040), ("s390x", 1184)])
@pytest.mark.parametrize("compiler", ["clang", "gcc"])
def test_both_compilers_lists_give_whole_frames(compiler, machine, size):
    listing = SAMPLES / "stack-usage" / f"recursion.{compiler}.{machine}.su"
    trace = inspector.open(UFTRACE / "recursion.chrome.json", symbols=[listing])
    assert trace.threads[3].stack_peak - trace.threads[2].stack_peak == 10 * size


def test_listed_namesakes_share_the_largest_frame(tmp_path):
    listing = tmp_path / "both.su"
    listing.write_text("a.c:8:1:descend\t1040\tstatic\nb.c:3:1:descend\t16\tstatic\n")
    assert (
        inspector.open(UFTRACE / "recursion.chrome.json", symbols=[listing]).threads[0].stack_peak == 10_400
    )


def test_an_empty_list_of_frame_sizes_is_refused(tmp_path):
    (tmp_path / "empty.su").touch()
    with pytest.raises(inspector.InputError, match="none of the trace's functions"):
        inspector.open(UFTRACE / "recursion.chrome.json", symbols=[tmp_path / "empty.su"])


def test_the_binary_gives_bytes_and_lines(tmp_path):
    binary = compile_program(tmp_path, "recursion", "-fstack-usage")
    listed = next(line for line in next(tmp_path.glob("*.su")).read_text().splitlines() if "descend" in line)
    trace = inspector.open(UFTRACE / "recursion.chrome.json", symbols=[binary])
    assert trace.threads[3].stack_peak - trace.threads[2].stack_peak == 10 * (int(listed.split()[1]) + 8)
    assert "recursion.c:8" in [str(site.location) for site in trace.sites]


EVENTS = [
    mark("B", 'a "},{" ]', 0),
    complete("é", 1, 2, args={"list": [{"ph": 1}, {"ph": 2}]}),
    mark("E", "", 9),
]
TEXT = json.dumps(EVENTS, ensure_ascii=False)


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT[:-1] + ",\n]",
        json.dumps(EVENTS, indent=2).replace("\n", "\r\n"),
        json.dumps({"other": {"traceEvents": 1, "text": "x" * 600_000}, "traceEvents": EVENTS, "after": [1]}),
        f'\ufeffWarning: [1] a banner\n\n{{"traceEvents": {TEXT}}}\n',
        TEXT.replace('"ts": 0.001', '"ts": "0.001", "extra": NaN, "id": null'),
        gzip.compress(TEXT.encode()),
    ],
    ids=lambda data: str(len(data)),
)
def test_every_form_gives_the_same_spans(tmp_path, data):
    trace = open_bytes(tmp_path, data)
    assert spans_of(trace) == [(1, 'a "},{" ]', 0, 9), (2, "é", 1, 3)]
    assert not trace.findings and not trace.intake.skipped and is_trace(tmp_path / "trace")


@pytest.mark.parametrize("ending", ["", ",", ",\n"])
def test_an_unclosed_array_is_legal(tmp_path, ending):
    trace = open_bytes(tmp_path, TEXT[:-1] + ending)
    assert len(spans_of(trace)) == 2 and [each.severity for each in trace.findings] == [Severity.NOTE]


def test_equal_timestamps_nest_by_length_and_by_order(tmp_path):
    events = [complete("inner", 0, 5), mark("B", "outer", 0), complete("last", 5, 5), mark("E", "outer", 10)]
    trace = open_events(
        tmp_path, *events, complete("next", 10, 2), complete("twin", 10, 2), mark("i", "tick", 10)
    )
    assert spans_of(trace) == [
        (1, "outer", 0, 10),
        (2, "inner", 0, 5),
        (2, "last", 5, 10),
        (1, "next", 10, 12),
        (2, "twin", 10, 12),
        (3, "tick", 10, 10),
    ]


def test_begins_and_ends_at_one_time_keep_the_files_order(tmp_path):
    trace = open_events(
        tmp_path, *(mark(phase, name, 7) for phase, name in zip("BBEEBE", "abbacc", strict=True))
    )
    assert [span[:2] for span in spans_of(trace)] == [(1, "a"), (2, "b"), (1, "c")]


@pytest.mark.parametrize("also_sleeps", [False, True])
def test_the_end_that_uftrace_writes_for_a_preemption_ends_no_call(tmp_path, also_sleeps):
    calls = [("B", "main"), ("B", "work"), ("E", "linux:schedule"), ("E", "work")]
    calls += [("B", "linux:schedule")] * also_sleeps
    trace = open_events(tmp_path, *(mark(*call, time) for time, call in enumerate(calls)))
    assert spans_of(trace)[:2] == [(1, "main", 0, None), (2, "work", 1, 3)]
    assert trace.intake.skipped == {"ends of spans that never began": 1}


@pytest.mark.parametrize("outer_end", ["outer", "done"])
def test_an_end_may_have_another_name_than_its_span(tmp_path, outer_end):
    calls = [("B", "outer"), ("B", "load"), ("E", "done"), ("E", outer_end)]
    trace = open_events(tmp_path, *(mark(*call, time) for time, call in enumerate(calls)))
    assert spans_of(trace) == [(1, "outer", 0, 3), (2, "load", 1, 2)]


@pytest.mark.parametrize(("leaves", "kind"), [(20, "truncated-trace"), (40, "barrier-mismatch")])
def test_a_barrier_call_that_the_tracer_missed_is_no_mismatch(tmp_path, leaves, kind):
    """No thread can have left a barrier at 20 that another only reached at 30."""
    trace = open_events(
        tmp_path,
        complete("GOMP_parallel", 0, 100),
        *(complete("main._omp_fn.0", 1, 50, tid=tid) for tid in (1, 2)),
        complete("GOMP_loop_end", 10, leaves - 10, tid=2),
        complete("GOMP_barrier", 30, 10),
    )
    assert [found for found in kinds_found(trace) if found != "load-imbalance"] == [kind]


@pytest.mark.parametrize(("returns", "kind"), [(True, "truncated-trace"), (False, "barrier-mismatch")])
def test_a_barrier_that_only_one_thread_passes_was_missed_in_the_others(tmp_path, returns, kind):
    first = [mark("B", "GOMP_parallel", 0), complete("main._omp_fn.0", 1, 20)]
    second = [mark("B", "main._omp_fn.0", 1, tid=2), mark("B", "GOMP_barrier", 10, tid=2)]
    ends = [mark("E", "", 40, tid=2), mark("E", "", 50, tid=2), mark("E", "", 60)] * returns
    found = set(kinds_found(open_events(tmp_path, *first, *second, *ends)))
    assert kind in found and ("barrier-mismatch" in found) != returns


def test_of_equal_spans_written_at_their_ends_the_later_is_the_outer(tmp_path):
    trace = open_events(tmp_path, complete("leaf", 2, 3), complete("wrapper", 2, 3), complete("main", 0, 9))
    assert [name for _, name, *_ in spans_of(trace)] == ["main", "wrapper", "leaf"]


@pytest.mark.parametrize("seed", range(20))
def test_no_span_is_lost_or_bent_however_they_overlap(tmp_path, seed):
    generator = random.Random(seed)
    wanted = [(f"f{number}", generator.randrange(60), generator.randrange(25)) for number in range(40)]
    wanted.append(("first", 0, 0))
    trace = open_events(tmp_path, *(complete(*span) for span in wanted))
    spans = [span for thread in trace.threads for span in spans_of(trace, thread.id)]
    assert sorted((name, start, end - start) for _, name, start, end in spans) == sorted(wanted)
    assert [thread.lane for thread in trace.threads] == [False] + [True] * (len(trace.threads) - 1)


def test_a_long_trace_nests_across_blocks(tmp_path):
    calls = [
        complete(f"f{level}", 100 * number + level, 99 - 2 * level)
        for number in range(15_000)
        for level in range(5)
    ]
    trace = open_events(tmp_path, complete("main", 0, 10**7), *calls)
    frames = inspector.call_stack(trace, 0, 1_499_996)
    assert [frame.function.function for frame in frames] == ["f2", "f1", "f0", "main"]
    assert calls_of(trace) == {"main": 1} | {f"f{level}": 15_000 for level in range(5)}


def test_ids_may_be_missing_or_text(tmp_path):
    ids = [{}, {"pid": "app", "tid": "io"}, {"pid": 5}, {"pid": "5", "tid": "5"}]
    trace = open_events(tmp_path, *({"ph": "X", "ts": 1, "dur": 1, "name": "f", **each} for each in ids))
    assert [len(spans_of(trace, thread.id)) for thread in trace.threads] == [1, 2, 1]


def test_counters_keep_each_series(tmp_path):
    samples = [
        mark("C", "heap", 9, args={"value": 2.5}),
        mark("C", "heap", 4, args={"value": "7", "free": 1, "x": []}),
    ]
    trace = open_events(tmp_path, *samples)
    series = {name: (each["time"].tolist(), each["value"].tolist()) for name, each in trace.counters.items()}
    assert series == {"heap": ([0, 5], [7, 2.5]), "heap free": ([0], [1])}
    assert trace.intake.skipped == {"counter values that are not numbers": 1}


def test_asynchronous_spans_pair_by_id_across_threads(tmp_path):
    marks = [
        ("b", 0, "0x1", 1),
        ("b", 2, "0x2", 1),
        ("e", 4, "0x1", 2),
        ("e", 6, "0x2", 3),
        ("e", 7, "0x3", 1),
    ]
    trace = open_events(
        tmp_path, *(mark(phase, "get", time, id=key, tid=tid, cat="net") for phase, time, key, tid in marks)
    )
    assert [spans_of(trace, lane) for lane in (0, 1)] == [[(1, "get", 0, 4)], [(1, "get", 2, 6)]]
    assert trace.intake.skipped == {"ends of spans that never began": 1}


def test_whatever_is_not_shown_is_counted(tmp_path):
    unusable = [
        mark("E", "stray", 0),
        mark("s", "flow", 1),
        {"ph": "B", "name": "timeless"},
        7,
        {"ph": "X", "ts": []},
    ]
    trace = open_events(tmp_path, *unusable, mark("B", "open", 3))
    assert trace.intake.skipped == {
        "ends of spans that never began": 1,
        "events of phase 's'": 1,
        "events without a usable time": 1,
        "not an event": 2,
    }
    assert spans_of(trace, 1) == [(1, "open", 3, None)] and "never end: 1" in losses(trace)[0].message


@pytest.mark.parametrize(
    "text", ['{"name": "package"}', '[{"directory": "/", "file": "a.c"}]', "[1, 2]", "[section]\nkey"]
)
def test_other_json_is_refused(tmp_path, text):
    with pytest.raises(inspector.InputError, match="no Chrome trace"):
        open_bytes(tmp_path, text)
    assert not is_trace(tmp_path / "trace")


@pytest.mark.parametrize(
    "form", ["%s", '{"traceEvents": %s}', '{"traceEvents": %s, "pad": "' + "x" * 600_000 + '"}'], ids=len
)
def test_a_second_trace_in_the_file_is_not_lost_silently(tmp_path, form):
    assert not open_bytes(tmp_path, form % TEXT).findings
    assert "More events follow" in losses(open_bytes(tmp_path, form % TEXT * 2))[0].message


def test_fractions_of_a_nanosecond_do_not_push_a_call_out_of_its_caller(tmp_path):
    trace = open_events(tmp_path, complete("outer", 123.4, 1000.4), complete("inner", 500.6, 622.6))
    assert spans_of(trace) == [(1, "outer", 0, 1001), (2, "inner", 378, 1000)]


def test_a_span_with_a_global_id_may_end_in_another_process(tmp_path):
    marks = [mark(phase, "get", pid, pid=pid, id2={"global": "0x1"}) for pid, phase in enumerate("be")]
    trace = open_events(tmp_path, *marks)
    assert spans_of(trace) == [(1, "get", 0, 1)] and not trace.findings


def test_a_thread_does_not_take_its_name_from_another_process(tmp_path):
    name = mark("M", "thread_name", 0, args={"name": "first"})
    trace = open_events(tmp_path, name, complete("f", 0, 1), complete("f", 0, 1, pid=2))
    assert [thread.name for thread in trace.threads] == ["first", "thread 1"]


def test_a_plain_id_is_global_and_a_local_one_is_not(tmp_path):
    def lanes(end_key, **begin_key):
        marks = [mark("b", "get", 10, **begin_key), mark("e", "get", 20, pid=2, **end_key)]
        return spans_of(open_events(tmp_path, *marks, complete("all", 0, 100)), 1)

    assert lanes({"id": "0x1"}, id="0x1") == lanes({"id2": {"global": 7}}, id=7) == [(1, "get", 10, 20)]
    assert lanes({"id2": {"local": 7}}, id2={"local": 7}) == [(1, "get", 10, 100)]


def test_processes_that_number_their_ids_alike_keep_their_own_spans(tmp_path):
    marks = [("b", 0, 1), ("b", 5, 2), ("e", 10, 1), ("e", 30, 2)]
    trace = open_events(tmp_path, *(mark(phase, "get", time, pid=pid, id=0) for phase, time, pid in marks))
    assert [spans_of(trace, lane) for lane in (0, 1)] == [[(1, "get", 0, 10)], [(1, "get", 5, 30)]]


def test_spans_that_do_not_nest_are_counted_as_calls_and_named(tmp_path):
    trace = open_events(tmp_path, complete("a", 0, 10), complete("b", 5, 10), complete("b", 7, 10))
    assert calls_of(trace) == {"a": 1, "b": 2}
    assert [(each.severity, each.message[:19]) for each in trace.findings] == [
        ("note", "2 spans do not nest")
    ]
