"""A Check under `ulimit -v`."""

import resource

import pytest

from tests.races.support import PROGRAMS
from tests.verdict.support import as_json, kinds


def check_within(limit, *arguments):
    def set_limit():
        resource.setrlimit(resource.RLIMIT_AS, (limit << 30, limit << 30))

    _, report = as_json("check", PROGRAMS / "address_space.c", *arguments, preexec_fn=set_limit)
    assert (kinds(report), report["program"]["exit_code"]) == (["data-race"], 0)
    return [gap["message"] for gap in report["coverage"] if "ran out of memory" in gap["message"]]


@pytest.mark.parametrize("options", [("--threads", 200), ("--target", "s390x")], ids=["native", "s390x"])
def test_sixteen_gibibytes_are_enough(options):
    assert not check_within(16, *options, "--", 0)


def test_a_detector_that_runs_out_says_so_and_keeps_its_races():
    assert check_within(4, "--threads", 2, "--", 2)
