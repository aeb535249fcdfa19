import json
import re
import shlex

import pyarrow.parquet
import pytest

import inspector
from inspector.analysis.teams.imbalance import barrier_costs
from inspector.trace.events import Kind
from inspector.trace.records import Clock
from tests.oracles import SAMPLES, run_tool
from tests.trace.helpers import calls_of, kinds_found, milliseconds_in, open_events, sequence_of, spans_of

CALLS = {"fib": 21891, "mix": 1000, "is_even": 51, "is_odd": 50, "stage": 10, "spin": 1}
FIELDS = ("kind", "detail", "state", "site", "subject", "value")


def simulated(name, **options):
    return inspector.run([SAMPLES / "programs" / f"{name}.c"], inspector.BuildOptions(**options))


def exported(trace, export_format, folder, **options):
    inspector.export(trace, export_format, folder / "exported", **options)
    return folder / "exported"


def gprof_calls(gprof, program, profile):
    """From the call graph's primary lines, where `1+21890` adds the recursive calls."""
    lines = re.findall(
        r"^\[\d+\](?: +[\d.]+){3} +([\d+]+) +(\w+)", run_tool(gprof, "-b", program, profile).stdout, re.M
    )
    return {name: sum(map(int, calls.split("+"))) for calls, name in lines}


@pytest.fixture(scope="module")
def counted_on_s390x(tmp_path_factory):
    source = tmp_path_factory.mktemp("calls") / "calls.c"
    source.write_text(
        re.sub(r"60000000|60 \* 1000 \* 1000", "6", (SAMPLES / "programs" / "calls.c").read_text())
    )
    return inspector.run([source], inspector.BuildOptions(target="s390x", mcount=True, optimisation=0))


def test_gprof_reads_a_simulated_s390x_run(tmp_path, counted_on_s390x):
    profile = exported(counted_on_s390x, "gmon", tmp_path)
    assert gprof_calls("s390x-linux-gnu-gprof", f"{profile}.symbols", profile) == CALLS
    assert CALLS.items() <= calls_of(inspector.open(profile, symbols=[f"{profile}.symbols"])).items()


def test_the_suggested_command_reads_an_s390x_profile(tmp_path, counted_on_s390x):
    (note,) = inspector.export(counted_on_s390x, "gmon", tmp_path / "a profile")
    assert gprof_calls(*shlex.split(note.removeprefix("Read it with: "))) == CALLS


def test_gprof_reads_it_with_the_users_own_binary(tmp_path, counted_on_s390x):
    run_tool("gcc", SAMPLES / "programs" / "calls.c", "-o", tmp_path / "calls")
    profile = exported(counted_on_s390x, "gmon", tmp_path, symbols=[tmp_path / "calls"])
    assert gprof_calls("gprof", tmp_path / "calls", profile) == CALLS


def test_a_gmon_that_was_read_gives_gprof_the_same_profile(tmp_path):
    run_tool("gcc", "-O0", "-pg", SAMPLES / "programs" / "calls.c", "-o", tmp_path / "calls")
    run_tool(tmp_path / "calls", cwd=tmp_path)
    profiles = (tmp_path / "gmon.out", exported(inspector.open(tmp_path / "gmon.out"), "gmon", tmp_path))
    flat = [run_tool("gprof", "-bp", tmp_path / "calls", each).stdout.splitlines()[5:] for each in profiles]
    before, after = ({(*row.split()[2:4], row.split()[-1]) for row in rows} for rows in flat)
    assert before == after and len(after) >= len(CALLS)


def test_bolt_merges_an_exported_profile_as_it_does_the_original(tmp_path):
    original = SAMPLES / "bolt" / "calls.prof.fdata"
    copy = exported(inspector.open(original), "fdata", tmp_path)
    merged = [
        sorted(run_tool("merge-fdata-22", each, original).stdout.splitlines()) for each in (original, copy)
    ]
    assert merged[0] == merged[1] and "1 spin 1d 1 spin 10 0 119999998" in merged[1]


def test_bolt_reads_the_counters_of_a_simulated_run(tmp_path):
    profile = exported(simulated("calls", counters=True, optimisation=0), "fdata", tmp_path)
    run_tool(
        "clang-22",
        "-O0",
        "-no-pie",
        "-Wl,--emit-relocs",
        SAMPLES / "programs" / "calls.c",
        "-o",
        tmp_path / "calls",
    )
    options = ("-data", profile, "-o", tmp_path / "bolted", "-print-cfg", "-print-only=mix")
    assert re.search(r"Exec Count\s*: 1000\b", run_tool("llvm-bolt-22", tmp_path / "calls", *options).stdout)
    assert CALLS.items() <= calls_of(inspector.open(profile)).items()


@pytest.mark.parametrize(
    "name", ["task_deps.clang", "nested.gcc", "locks.clang", "sections.clang", "hang.gcc"]
)
def test_an_ompt_log_is_written_as_llvms_tool_wrote_it(tmp_path, name):
    def shapes(path):
        """Each event's line without its numbers, which are the tool's own."""
        lines = re.findall(r"ompt_event_.*", path.read_text())
        return [re.sub(r"(?<=[=(])(\(nil\)|(0x)?[\da-f]+\b)", "", line) for line in lines]

    path = SAMPLES / "ompt" / "llvm22" / f"{name}.log"
    trace = inspector.open(path)
    again = inspector.open(copy := exported(trace, "ompt", tmp_path))
    assert shapes(copy) == shapes(path)
    assert all(
        sequence_of(again, each.id, *FIELDS) == sequence_of(trace, each.id, *FIELDS) for each in trace.threads
    )


def test_the_log_of_a_simulated_hang_keeps_its_lines(tmp_path):
    again = inspector.open(exported(simulated("hang"), "ompt", tmp_path))
    assert "threads 0 and 2 wait at hang.c:8" in inspector.findings(again)[0].message


@pytest.mark.parametrize("sample", ["uftrace/imbalance.chrome.json", "time-trace/task_deps.time-trace.json"])
def test_chrome_json_keeps_every_span(tmp_path, sample):
    trace = inspector.open(SAMPLES / sample)
    again = inspector.open(exported(trace, "chrome", tmp_path))
    assert [spans_of(again, each.id) for each in again.threads] == [
        spans_of(trace, each.id) for each in trace.threads
    ]


def test_chrome_json_of_a_run_keeps_its_clock_and_its_waits(tmp_path):
    trace = simulated("imbalance", optimisation=1)
    path = exported(trace, "chrome", tmp_path)
    names = [event["name"] for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]
    again = inspector.open(path)
    assert (names.count("OpenMP barrier @imbalance.c:11"), names.count("work")) == (12, 12)
    assert again.clock is Clock.TICKS and len(again.threads) == 4
    assert milliseconds_in(again) == milliseconds_in(trace) and kinds_found(again) == ["load-imbalance"]


def barrier_waits(trace):
    return {cost.name: (cost.straggler, cost.passages, cost.waits.tolist()) for cost in barrier_costs(trace)}


@pytest.mark.parametrize(
    "program",
    [
        "resources/examples/imbalance.c",  # the straggler waits for no time at the join
        "tests/samples/programs/imbalance.c",  # its last barrier is a tail call
        "tests/samples/programs/sections.c",
        "tests/samples/programs/locks.c",
    ],
)
def test_chrome_json_of_a_run_gives_the_same_stragglers(tmp_path, program):
    trace = inspector.run(
        [SAMPLES.parents[1] / program], inspector.BuildOptions(), inspector.RunOptions(threads=4)
    )
    again = inspector.open(exported(trace, "chrome", tmp_path))
    assert barrier_waits(again) == barrier_waits(trace)
    (finding,) = inspector.findings(trace)
    assert [each.message for each in inspector.findings(again)] == [finding.message]


def test_chrome_json_tells_nested_teams_apart(tmp_path):
    trace = simulated("nested")
    assert barrier_waits(inspector.open(exported(trace, "chrome", tmp_path))) == barrier_waits(trace)


@pytest.mark.parametrize(
    ("program", "kind"),
    [("resources/examples/hang.c", "deadlock"), ("tests/samples/programs/lock_order.c", "lock-order")],
)
def test_chrome_json_keeps_who_holds_which_lock(tmp_path, program, kind):
    trace = inspector.run([SAMPLES.parents[1] / program])
    again = inspector.open(exported(trace, "chrome", tmp_path))
    before, after = (
        [found.message for found in inspector.findings(each) if found.kind == kind] for each in (trace, again)
    )
    assert before == after and len(after) == 1


@pytest.mark.parametrize("event", [None, "x", [14], [14, 999, 0], [3, 1, 0], [14, 1, 1 << 63], [14, 200, 0]])
def test_a_lock_event_that_we_did_not_write_is_left_out(tmp_path, event):
    arguments = {"mutex id": 1, "mutex": [], "begin event": event, "region id": {}}
    trace = open_events(
        tmp_path, {"ph": "X", "name": "OpenMP acquire mutex", "ts": 0, "dur": 1, "args": arguments}
    )
    assert trace.events["kind"].tolist() == [Kind.THREAD_BEGIN, Kind.IMPLICIT_TASK_BEGIN]


@pytest.mark.parametrize(("name", "errors"), [("task_deps", []), ("hang", ["deadlock", "barrier-mismatch"])])
def test_chrome_json_of_a_run_gives_the_same_errors(tmp_path, name, errors):
    again = inspector.open(exported(simulated(name, optimisation=1), "chrome", tmp_path))
    assert [finding.kind for finding in inspector.findings(again) if finding.severity == "error"] == errors


def test_names_stay_text_in_every_format(tmp_path):
    name = '<b>"a\\ b",\n1 x 0 1 y 0 0 9</b>'
    trace = open_events(tmp_path, *({"ph": "X", "name": each, "ts": 0, "dur": 1} for each in ("main", name)))
    assert name in calls_of(inspector.open(exported(trace, "chrome", tmp_path)))
    assert calls_of(inspector.open(exported(trace, "fdata", tmp_path))) == {
        "main": 1,
        name.replace("\n", "?"): 1,
    }
    assert pyarrow.parquet.read_table(exported(trace, "parquet", tmp_path))["function"].to_pylist() == [
        "main",
        name,
    ]


def test_parquet_holds_the_scripts_table(tmp_path):
    trace = simulated("locks")
    table = pyarrow.parquet.read_table(exported(trace, "parquet", tmp_path))
    assert (
        table.to_pylist() == inspector.table(trace).to_pylist()
        and table.schema.metadata[b"clock"] == b"ticks"
    )
    first = table.to_pylist()[trace.events["kind"].tolist().index(Kind.PARALLEL_BEGIN)]
    assert (first["kind"], first["function"], first["line"]) == ("parallel begin", "main", 12)


@pytest.mark.parametrize(
    ("sample", "export_format", "message"),
    [
        ("ompt/llvm22/locks.gcc.log", "gmon", "counts no calls"),
        ("bolt/calls.prof.fdata", "ompt", "no OpenMP events"),
    ],
)
def test_a_format_that_the_trace_cannot_fill_is_refused(tmp_path, sample, export_format, message):
    with pytest.raises(inspector.InputError, match=message):
        exported(inspector.open(SAMPLES / sample), export_format, tmp_path)
    assert not [*tmp_path.iterdir()]
