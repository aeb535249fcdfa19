import pytest

from inspector.analysis.findings import assess
from inspector.jobs.run import check
from inspector.model.errors import Cancelled, InputError
from inspector.model.verdict import Verdict
from tests.oracles import tool
from tests.races.support import PROGRAMS, labelled, lines_of, races_in

PROGRAM = PROGRAMS / "handovers.c"


def checked(folder, case, **options):
    """Also gives whether the program was run again."""
    activities = set()
    trace = check(
        PROGRAM,
        progress=lambda activity, _: activities.add(activity),
        folder=folder,
        arguments=[case],
        **options,
    )
    return trace, any("Reversing" in activity for activity in activities)


@pytest.mark.parametrize(
    ("case", "target"), [("before", "host"), ("inside", "host"), ("posix", "host"), ("before", "s390x")]
)
def test_a_race_that_a_lock_hid_is_found_and_can_be_replayed(tmp_path, case, target):
    trace, ran_again = checked(tmp_path, case, target=target)
    assert ran_again
    assert labelled(PROGRAM, trace.findings).keys() == {case}
    assert (tmp_path / "log").read_text() == "ran\n"
    assert trace.text_of(1) == f"seen {5 if case == 'before' else 1}\n"
    delay = trace.findings[0].evidence[-1].text.partition("--delay ")[2]
    replayed, ran_again = checked(tmp_path, case, target=target, delay=delay)
    assert not ran_again
    assert labelled(PROGRAM, replayed.findings).keys() == {case}


@pytest.mark.parametrize("case", ["wait", "look"])
def test_a_handover_that_carries_data_is_no_race(tmp_path, case):
    trace, ran_again = checked(tmp_path, case)
    assert ran_again
    assert assess(trace).verdict is Verdict.CLEAN
    assert not [gap for gap in trace.gaps if "Only a lock" in gap.message]


@pytest.mark.parametrize("case", ["queue", "guarded"])
def test_routine_use_of_a_lock_costs_no_further_run(tmp_path, case):
    trace, ran_again = checked(tmp_path, case)
    assert not ran_again
    assert assess(trace).verdict is Verdict.CLEAN
    assert any("Only a lock" in gap.message for gap in trace.gaps) == (case == "queue")


def test_a_delay_must_have_three_numbers(tmp_path):
    with pytest.raises(InputError, match="THREAD:FROM:UNTIL"):
        checked(tmp_path, "before", delay="1:2")


def test_a_fortran_program_runs_again_though_it_handles_signals():
    trace = check(PROGRAMS / "handover.f90", compiler=tool("gfortran"))
    assert [*map(lines_of, races_in(trace.findings))] == [{7, 11}]
    assert trace.text_of(1).split() == ["begun"]


def test_a_check_that_is_stopped_before_the_reversal_is_not_clean(tmp_path):
    def stop(activity, fraction):
        if "Reversing" in activity:
            raise Cancelled

    trace = check(PROGRAM, progress=stop, folder=tmp_path, arguments=["before"])
    assert assess(trace).verdict is Verdict.INCOMPLETE
