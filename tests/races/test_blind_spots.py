"""No crowd of threads, tasks, accesses or iterations hides a race."""

import pytest

from inspector.analysis.findings import trace_findings
from inspector.jobs.run import check
from inspector.model.options import BuildOptions, RunOptions
from tests.races.support import PROGRAMS, findings_of, labelled, lines_of, marked_races, races_in


@pytest.mark.parametrize("name", ["crowds.c", "beside_thread_numbers.c", "across_functions.c"])
def test_each_marked_race_is_found_and_no_other(name):
    path = PROGRAMS / name
    assert labelled(path, findings_of(path)).keys() == marked_races(path).keys()


def test_the_first_execution_of_a_loop_is_checked_to_its_end():
    path = PROGRAMS / "long_loops.c"
    assert labelled(path, findings_of(path, threads=2)).keys() == marked_races(path).keys()


@pytest.mark.parametrize("tie", ["none", "lock", "depend"])
def test_one_task_that_is_not_awaited_is_found_among_thousands_that_are(tie):
    def races(escapes):
        options = RunOptions(threads=2, arguments=(tie, str(escapes)))
        return [
            *map(
                lines_of,
                races_in(trace_findings(check([PROGRAMS / "many_tasks.c"], BuildOptions(), options))),
            )
        ]

    assert (races(-1), races(3000)) == ([], [{10, 38}])
