"""No crowd of threads, tasks, accesses or iterations hides a race."""

import pytest

from tests.races.support import PROGRAMS, findings_of, labelled, marked_races


@pytest.mark.parametrize("name", ["crowds.c", "beside_thread_numbers.c"])
def test_each_marked_race_is_found_and_no_other(name):
    path = PROGRAMS / name
    assert labelled(path, findings_of(path)).keys() == marked_races(path).keys()
