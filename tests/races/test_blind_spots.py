"""No crowd of threads, tasks, accesses or iterations hides a race."""

import pytest

from tests.races.support import PROGRAMS, findings_of, labelled, marked_races


@pytest.mark.parametrize("name", ["crowds.c", "beside_thread_numbers.c", "across_functions.c"])
def test_each_marked_race_is_found_and_no_other(name):
    path = PROGRAMS / name
    assert labelled(path, findings_of(path)).keys() == marked_races(path).keys()


def test_the_first_execution_of_a_loop_is_checked_to_its_end():
    path = PROGRAMS / "long_loops.c"
    assert labelled(path, findings_of(path, threads=2)).keys() == marked_races(path).keys()
