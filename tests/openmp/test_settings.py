"""The `OMP_*` and `KMP_*` variables."""

import pytest

from inspector.model.errors import InputError
from inspector.model.options import RunOptions
from inspector.openmp.patterns import barrier_shapes, shape_facts
from inspector.openmp.settings import read_settings
from tests.openmp.support import real_build, run_real, simulate


@pytest.mark.parametrize(
    "variables",
    [
        {"OMP_NUM_THREADS": "3"},
        {"OMP_NUM_THREADS": "3,2", "OMP_SCHEDULE": "monotonic:dynamic,7", "OMP_MAX_TASK_PRIORITY": "9"},
        {"OMP_NUM_THREADS": "4", "OMP_NESTED": "TRUE", "OMP_THREAD_LIMIT": "6", "OMP_SCHEDULE": "Guided"},
        {"OMP_NUM_THREADS": " 2, 5", "OMP_MAX_ACTIVE_LEVELS": "1", "OMP_SCHEDULE": "static,4"},
    ],
)
def test_variables_have_the_effect_that_they_have_on_libomp(variables):
    real = run_real(real_build("teams.c", "clang-22"), "settings", **variables)
    assert simulate("teams.c", arguments=("settings",), environment=variables).text_of(1) == real.stdout


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OMP_NUM_THREADS", "0"),
        ("OMP_NUM_THREADS", "4 2"),
        ("OMP_NUM_THREADS", "9" * 5000),
        ("OMP_SCHEDULE", "fastest"),
        ("OMP_STACKSIZE", "large"),
        ("OMP_DYNAMIC", "perhaps"),
        ("OMP_PROC_BIND", "everywhere"),
        ("KMP_PLAIN_BARRIER_PATTERN", "star"),
        ("KMP_REDUCTION_BARRIER", "1,99"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_value_is_refused_by_name(name, value):
    with pytest.raises(InputError, match=name):
        read_settings(RunOptions(), {name: value})


def test_options_come_before_variables_and_an_empty_variable_is_unset():
    variables = {"OMP_NUM_THREADS": "3,2", "OMP_STACKSIZE": "512", "OMP_SCHEDULE": ""}
    plain, chosen = (
        read_settings(options, variables) for options in (RunOptions(), RunOptions(threads=5, stack_size=9))
    )
    assert (plain.icvs.threads, plain.stack_size) == ((3, 2), 512 * 1024)
    assert (chosen.icvs.threads, chosen.stack_size) == ((5, 2), 9)


def test_a_trace_keeps_the_barrier_patterns():
    variables = {"KMP_PLAIN_BARRIER_PATTERN": "tree,linear", "KMP_FORKJOIN_BARRIER": "3,1"}
    facts = simulate("teams.c", arguments=("regrow",), environment=variables).facts
    assert variables.items() <= facts.items()
    assert shape_facts(barrier_shapes(facts)).items() <= facts.items()
