"""What the filter leaves out of the log must change no verdict."""

from functools import partial

import pytest

import inspector
from inspector.jobs import again
from inspector.model.doubts import Skipping
from inspector.model.progress import SETTLING
from tests.races.support import PROGRAMS, labelled, marked_races

LATE_SHARING = PROGRAMS / "late_sharing.c"


@pytest.fixture(autouse=True)
def short_probation(monkeypatch):
    monkeypatch.setattr(again, "Skipping", partial(Skipping, probation=1000))


def checked(path, **options):
    activities = set()
    trace = inspector.check(path, progress=lambda activity, _=None: activities.add(activity), **options)
    assert trace.text_of(1) == "done\n"
    return trace, SETTLING in activities


@pytest.mark.parametrize("options", [{}, {"compiler": "gcc"}, {"target": "s390x"}], ids=str)
def test_races_on_memory_that_was_trusted_are_found_by_running_again(options):
    trace, ran_again = checked(LATE_SHARING, **options)
    assert ran_again
    assert labelled(LATE_SHARING, inspector.findings(trace)).keys() == marked_races(LATE_SHARING).keys()


def test_nothing_is_skipped_once_the_run_cannot_be_repeated():
    trace, ran_again = checked(LATE_SHARING, defines=("UNREPEATABLE",))
    assert not ran_again
    assert labelled(LATE_SHARING, inspector.findings(trace)).keys() == marked_races(LATE_SHARING).keys()


@pytest.mark.parametrize("is_late", [0, 1])
def test_nested_tasks_run_again_only_if_they_share_a_frame_that_was_trusted(is_late):
    path = PROGRAMS / "task_frames.c"
    trace, ran_again = checked(path, defines=(f"LATE={is_late}",))
    assert (ran_again, [*labelled(path, inspector.findings(trace))]) == (is_late, ["frame"] * is_late)


def test_a_build_in_intel_syntax_has_its_gates():
    trace, _ = checked(LATE_SHARING, compiler_flags=("-masm=intel",))
    assert labelled(LATE_SHARING, inspector.findings(trace)).keys() == marked_races(LATE_SHARING).keys()
