import json
import os
import random
import signal
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import inspector
from inspector.jobs.record import Recording
from inspector.trace.events import Kind, State, Sync
from inspector.trace.readers.spool import HEADER_BYTES, MAGIC
from inspector.trace.records import Ending
from tests.oracles import SAMPLES, run_tool
from tests.support import INSPECTOR
from tests.trace.helpers import (
    barriers_of,
    calls_of,
    compile_program,
    count,
    kinds_found,
    losses,
    open_bytes,
    sequence_of,
    spans_of,
    use_fully,
)

HANG = "threads 0 and 2 wait at hang.c:8 in a barrier for threads 1 and 3; threads 1 and 3 are at the end"
COMMAND = [*INSPECTOR, "record"]


@pytest.fixture(scope="module")
def misbehave(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("misbehave"), "misbehave", "-finstrument-functions")


@pytest.fixture(scope="module")
def hang(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("hang"), "hang")


def record(folder, *command):
    """What is tested is the file, not the trace in memory."""
    inspector.record(command, folder / "real.irtrace")
    return inspector.open(folder / "real.irtrace")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def process_states(program):
    states = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "exe").samefile(program):
                states.append((process / "stat").read_text().rpartition(")")[2].split()[0])
    return states


def is_hung(trace):
    return count(trace, Kind.WAIT_BEGIN) == 8


@pytest.mark.parametrize("name", ["imbalance", "nested", "recursion", "locks"])
@pytest.mark.parametrize("compiler", ["clang-22", "gcc"])
def test_each_thread_has_the_events_that_llvms_own_tool_logs(tmp_path, monkeypatch, name, compiler):
    monkeypatch.setenv("KMP_HOT_TEAMS_MAX_LEVEL", "2")  # or a late inner team may reuse the other's workers
    trace = record(tmp_path, compile_program(tmp_path, name, compiler=compiler))
    logged = inspector.open(SAMPLES / "ompt" / "llvm22" / f"{name}.{compiler.removesuffix('-22')}.log")

    def sequences(trace):
        return sorted(sequence_of(trace, thread.id, "kind", "detail", "state") for thread in trace.threads)

    assert sequences(trace) == sequences(logged)
    assert trace.outcome.ending is Ending.EXITED and not trace.reported
    assert any(Path(path).name == f"{name}.c" for path in trace.build.sources)


def test_tasks_and_dependences(tmp_path):
    trace = record(tmp_path, compile_program(tmp_path, "task_deps"))
    kinds = (Kind.TASK_CREATE, Kind.TASK_SCHEDULE, Kind.DEPENDENCE)
    assert [count(trace, kind) for kind in kinds] == [4, 8, 8]


def test_a_private_output_stays_private(tmp_path):
    (output := tmp_path / "real.irtrace").touch(0o600)
    inspector.record(compile_program(tmp_path, "sections"), output)
    assert output.stat().st_mode & 0o777 == 0o600 and inspector.open(output).events


def test_a_program_with_gccs_address_sanitizer(tmp_path, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    program = compile_program(tmp_path, "sections", "-fsanitize=address", compiler="gcc")
    assert count(record(tmp_path, "setarch", "-R", program), Kind.PARALLEL_BEGIN) == 1


def test_a_temporary_folder_with_a_space_in_its_name(tmp_path, monkeypatch):
    program = compile_program(tmp_path, "sections")
    (tmp_path / "my files").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "my files"))
    assert count(record(tmp_path, program), Kind.PARALLEL_BEGIN) == 1


def test_a_gcc_program_behind_a_launcher_gets_libomp(tmp_path):
    program = compile_program(tmp_path, "dynamic_loop", compiler="gcc")
    trace = record(tmp_path, "sh", "-c", f"echo before; {program}; {program}")
    assert count(trace, Kind.DISPATCH) == 8 and trace.text_of(1).startswith("before\n")
    assert "the events of 1 more are lost" in losses(trace)[0].message


def test_hooks_give_each_call_and_its_depth(tmp_path):
    trace = record(
        tmp_path, compile_program(tmp_path, "recursion", "-finstrument-functions", "-fstack-usage")
    )
    listed = next(line for line in next(tmp_path.glob("*.su")).read_text().splitlines() if "descend" in line)
    stack = trace.tracks[3].stack
    frames = inspector.call_stack(trace, 3, int(stack["time"][stack["level"].argmax()]))
    assert [frame.function.function for frame in frames[:41]] == ["leaf"] + ["descend"] * 40
    assert {frame.size for frame in frames[1:40]} == {int(listed.split()[1]) + 8}
    assert (calls_of(trace)["descend"], calls_of(trace)["leaf"]) == (100, 100)


def test_frames_that_longjmp_leaves_are_ended(tmp_path, misbehave):
    spans = spans_of(record(tmp_path, misbehave, "longjmp"))
    assert [level for level, name, *_ in spans if name in ("jump", "meet")] == [2, 2, 3, 4, 5, 6, 7, 2]


@pytest.mark.parametrize(
    ("way", "ending", "status", "message"),
    [
        ("crash", Ending.CRASHED, 139, "Thread 1 crashed at misbehave.c:41: Segmentation fault"),
        ("overflow", Ending.CRASHED, 139, "Thread 1 overflowed its stack of 25"),
        ("abort", Ending.CRASHED, 134, "Thread 1 crashed at misbehave.c:49: Aborted"),
        ("kill", Ending.STOPPED, 137, None),
        ("_exit", Ending.EXITED, 3, None),
    ],
)
def test_events_survive_any_end(tmp_path, misbehave, monkeypatch, way, ending, status, message):
    monkeypatch.setenv("OMP_STACKSIZE", "256K")
    trace = record(tmp_path, misbehave, way)
    assert (trace.outcome.ending, trace.outcome.exit_code) == (ending, status)
    assert barriers_of(trace)[Sync.BARRIER_EXPLICIT] == 6
    findings = [each for each in trace.findings if each.kind != "load-imbalance"]  # as on a busy machine
    assert [finding.message[: len(message)] for finding in findings] == [message] * bool(message)


def test_a_forked_child_does_not_write_into_its_parents_recording(tmp_path, misbehave):
    trace = record(tmp_path, misbehave, "fork")
    assert (count(trace, Kind.PARALLEL_BEGIN), trace.text_of(1)) == (2, "done\n")
    assert "the events of 1 more are lost" in losses(trace)[0].message


def test_a_file_that_takes_the_tools_descriptor_is_left_alone(tmp_path, misbehave):
    (victim := tmp_path / "data").write_text("precious")
    trace = record(tmp_path, misbehave, "descriptors", victim)
    assert victim.read_text() == "precious" and "events are lost" in losses(trace)[0].message


@pytest.mark.parametrize("live", [False, True])
def test_many_chunks_merge_in_order_without_loss(tmp_path, live):
    command = [str(compile_program(tmp_path, "busy_locks")), "100000"]
    trace = Recording(command, tmp_path / "real.irtrace", live=live).execute()
    for thread in range(2):
        kinds = trace.events["kind"][trace.tracks[thread].events["row"]]
        locking = kinds[(kinds >= Kind.MUTEX_ACQUIRE) & (kinds <= Kind.MUTEX_RELEASED)]
        assert np.array_equal(
            locking, np.tile([Kind.MUTEX_ACQUIRE, Kind.MUTEX_ACQUIRED, Kind.MUTEX_RELEASED], 100_000)
        )
    assert len(inspector.open(tmp_path / "real.irtrace").events) == len(trace.events)


def test_a_hang_is_followed_live_and_explained_once_stopped(tmp_path, hang):
    recording = Recording([str(hang)], tmp_path / "real.irtrace")
    worker = threading.Thread(target=recording.execute)
    worker.start()
    try:
        wait_until(lambda: is_hung(recording.trace.snapshot()))
        assert recording.trace.outcome is None
        assert [sequence_of(recording.trace, thread, "state")[-1] for thread in range(4)] == [
            (State.BARRIER,)
        ] * 4
        recording.pause()
        wait_until(lambda: process_states(hang) == ["T"])
        recording.resume()
        wait_until(lambda: process_states(hang) != ["T"])
    finally:
        recording.stop()
        worker.join()
    assert HANG in inspector.findings(inspector.open(tmp_path / "real.irtrace"))[0].message
    assert not process_states(hang)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_output_opens_even_if_the_recorder_is_killed(tmp_path, hang, ending):
    output = tmp_path / "real.irtrace"
    command = [*COMMAND, "--json", "-o", output, "--", hang]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as recorder:
        try:
            wait_until(lambda: output.exists() and is_hung(inspector.open(output)))
        finally:
            os.killpg(recorder.pid, ending)
        printed = recorder.stdout.read()
    trace = inspector.open(output)
    assert HANG in inspector.findings(trace)[0].message and [*tmp_path.iterdir()] == [output]
    if ending == signal.SIGINT:
        assert (recorder.returncode, json.loads(printed)["findings"][0]["kind"]) == (1, "deadlock")
        return
    data, generator = output.read_bytes(), random.Random(1)
    assert data.startswith(MAGIC) and "truncated-trace" in kinds_found(open_bytes(tmp_path, data[:-200_000]))
    places = np.flatnonzero(np.frombuffer(data, np.uint8))
    for _ in range(40):
        damaged = bytearray(data)
        for place in generator.choices(places[places >= HEADER_BYTES].tolist(), k=8):
            damaged[place + generator.randrange(4)] = generator.randrange(256)
        use_fully(open_bytes(tmp_path, bytes(damaged)), tmp_path)


def test_says_why_the_tool_never_attached_and_keeps_the_old_file(tmp_path, hang, monkeypatch):
    (output := tmp_path / "real.irtrace").write_text("older")
    run_tool("gcc", "-static", "-fopenmp", SAMPLES / "programs" / "sections.c", "-o", tmp_path / "static")
    reasons = {
        "true": "neither it nor anything that it started used",
        tmp_path / "static": "linked statically",
    }
    for program, reason in (reasons | {"no-such-command": "no such command"}).items():
        with pytest.raises(inspector.InputError, match=reason):
            record(tmp_path, program)
    monkeypatch.setenv("OMP_TOOL", "disabled")
    with pytest.raises(inspector.InputError, match="never attached: OMP_TOOL=disabled"):
        record(tmp_path, compile_program(tmp_path, "sections"))
    assert output.read_text() == "older" and not [*tmp_path.glob(".*")]
