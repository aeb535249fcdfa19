import math
import os
import signal
import subprocess
import threading

from inspector.model.errors import InputError
from inspector.ui.tasks import InternalError, JobSlot
from tests.support import child_processes
from tests.ui.support import settle


def test_jobs_share_one_warm_child_process(qtbot, workspace):
    slot, pids = JobSlot(workspace.jobs), []
    for _ in range(2):
        slot.in_process(os.getpid, done=pids.append)
        settle(qtbot, workspace)
    assert pids[0] == pids[1] != os.getpid()


def test_a_superseded_result_is_dropped(qtbot, workspace):
    slot, results, gate = JobSlot(workspace.jobs), [], threading.Event()
    slot.in_thread(lambda: gate.wait() and "old", done=results.append)
    slot.in_thread(lambda: "skipped", done=results.append)
    slot.in_thread(lambda: "new", done=results.append)
    gate.set()
    settle(qtbot, workspace)
    assert results == ["new"]


def test_a_process_that_aborts_is_an_error_and_the_next_job_works(qtbot, workspace):
    slot, results = JobSlot(workspace.jobs), []
    slot.in_process(signal.raise_signal, 9, done=results.append, failed=results.append)
    settle(qtbot, workspace)
    slot.in_process(math.sqrt, 4, done=results.append)
    settle(qtbot, workspace)
    assert isinstance(results[0], InternalError) and "ended unexpectedly" in str(results[0])
    assert results[1] == 2


def test_a_missing_file_is_an_input_error_that_names_it(qtbot, workspace):
    errors = []
    JobSlot(workspace.jobs).in_process(os.path.getsize, "/no/such.c", done=print, failed=errors.append)
    settle(qtbot, workspace)
    assert type(errors[0]) is InputError
    assert str(errors[0]) == "/no/such.c: No such file or directory"


def test_cancel_ends_a_job_that_never_reports_progress(qtbot, workspace):
    before, results = child_processes(), []
    slot = JobSlot(workspace.jobs, "Sleeping")
    slot.in_process(subprocess.call, ["sleep", "1000"], done=results.append, failed=results.append)
    assert [task.activity for task in workspace.jobs.shown] == ["Sleeping"]
    workspace.jobs.cancel_shown()
    settle(qtbot, workspace)
    assert not results and child_processes() == before
