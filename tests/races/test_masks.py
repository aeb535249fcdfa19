"""A vector access touches the lanes that its mask chooses, and no others."""

from pathlib import Path

import pytest

from inspector.jobs.run import check
from inspector.model.options import S390X, BuildOptions, RunOptions
from tests.races.support import PROGRAMS, labelled, marked_races


@pytest.mark.parametrize("target", [None, S390X])
def test_llvms_intrinsics(target):
    program = PROGRAMS / "masked.c"
    trace = check([program], BuildOptions(target=target), RunOptions())
    assert trace.text_of(1) == "2 1 3\ndone\n"
    assert labelled(program, trace.findings).keys() == marked_races(program).keys()


def test_x86s_intrinsics():
    program, features = PROGRAMS / "masked_x86.c", Path("/proc/cpuinfo").read_text().split()
    if "avx2" not in features:
        pytest.skip("this processor lacks AVX2")
    is_wide = "avx512f" in features
    trace = check([program], BuildOptions(), RunOptions(arguments=("wide",) * is_wide))
    expected = {label for label in marked_races(program) if is_wide or not label.startswith("wide_")}
    assert labelled(program, trace.findings).keys() == expected
