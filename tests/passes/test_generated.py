"""Property: on any valid IR, under any options, the passes write what opt writes."""

from random import Random

import pytest

from inspector.model.options import BuildOptions
from inspector.passes.pipeline import instrument
from inspector.passes.tsan.options import OPTION_NAMES
from tests.passes import generator
from tests.passes.reference import ALL_PASSES, assert_same_functions, opt


def tsan_options(seed):
    random = Random(seed)
    return tuple(
        f"{name}={random.randint(0, 1)}" for name in OPTION_NAMES if seed % 2 and random.random() < 0.5
    )


@pytest.mark.parametrize("seed", range(24))
def test_random_modules_are_instrumented_as_opt_does(seed):
    ir, options = generator.module(seed), tsan_options(seed)
    stages, findings = instrument(ir, BuildOptions(tsan_options=options))
    assert not findings
    expected = opt(ir, ALL_PASSES, *(f"-tsan-{option}" for option in options))
    assert assert_same_functions(stages[-1].ir, expected) == 26


@pytest.mark.parametrize("seed", range(100, 108))
def test_counters_leave_random_modules_valid(seed):
    stages, _ = instrument(generator.module(seed), BuildOptions(counters=True))
    assert "atomicrmw add ptr" in opt(stages[-1].ir)
