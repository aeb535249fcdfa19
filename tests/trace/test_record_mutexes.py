"""A recording has the program's pthread mutexes and condition waits, and not the runtime's."""

from threading import Thread

import numpy as np
import pytest

import inspector
from inspector.jobs.record import Recording
from inspector.trace.events import Kind, Mutex, State
from tests.support import marked_line
from tests.trace.helpers import PROGRAMS, compile_program, count, use_fully
from tests.trace.test_record import record, wait_until


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("mutexes"), "mutexes", "--driver-mode=g++")


def test_each_hold_and_each_wait_is_recorded(program, tmp_path, monkeypatch):
    monkeypatch.setenv("KMP_BLOCKTIME", "0")  # libomp then sleeps on conditions of its own
    trace = record(tmp_path, program)
    assert trace.outcome.exit_code == 0 and not inspector.findings(trace)
    waits = np.count_nonzero(trace.events["state"] == State.BLOCKED)
    assert waits >= 1 and set(trace.events["thread"][trace.events["state"] == State.BLOCKED]) == {0}
    # Each thread takes four mutexes, and a wait takes its mutex again.
    assert count(trace, Kind.MUTEX_ACQUIRED) == count(trace, Kind.MUTEX_RELEASED) == 2 * 4 + waits
    use_fully(trace, tmp_path)


def test_a_deadlock_on_mutexes_is_found(program, tmp_path):
    def is_hung():
        events = recording.trace.snapshot().events
        requests = (events["kind"] == Kind.MUTEX_ACQUIRE) & (events["detail"] == Mutex.PTHREAD)
        waits = np.count_nonzero(events["state"] == State.BLOCKED)
        return np.count_nonzero(requests) == 2 * 6 + waits

    recording = Recording([str(program), "deadlock"], tmp_path / "real.irtrace")
    worker = Thread(target=recording.execute)
    worker.start()
    try:
        wait_until(is_hung)
    finally:
        recording.stop()
        worker.join()
    (finding,) = inspector.findings(recording.trace)
    assert (finding.kind, finding.threads) == ("deadlock", (0, 1))
    assert [place.line for place in finding.locations] == [marked_line(PROGRAMS / "mutexes.cpp", "deadlock")]
