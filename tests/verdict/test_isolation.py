"""What the program or its surroundings do to the engine's process must not look like anything else."""

import resource
import secrets

import pytest

from tests.support import marked_line, write
from tests.verdict.support import TROUBLES, as_json, kinds


@pytest.mark.parametrize(("command", "kind"), [("run", "crash"), ("check", "invalid-free")])
def test_a_double_free_is_found_at_its_line(command, kind):
    status, report = as_json(command, TROUBLES, "--", "free", timeout=120)
    assert (status, kinds(report)) == (1, [kind])
    assert report["findings"][0]["locations"][0]["line"] == marked_line(TROUBLES, "second free")


@pytest.mark.parametrize("size", [2000, 1 << 20, 40 << 20])
def test_a_heap_overrun_is_a_crash_of_the_programs_thread(size):
    status, report = as_json("run", TROUBLES, "--", "overrun", size, timeout=120)
    assert (status, kinds(report), report["findings"][0]["threads"]) == (1, ["crash"], [0])


@pytest.mark.parametrize(
    ("way", "flags"), [("close", []), ("closefrom", []), ("close_range", []), ("close", ["--target=s390x"])]
)
def test_a_program_may_close_every_descriptor(way, flags):
    status, report = as_json("check", TROUBLES, *flags, "--", way, "race")
    assert (status, kinds(report), report["program"]["exit_code"]) == (1, ["data-race"], 0)


@pytest.mark.parametrize("limit", [resource.RLIM_INFINITY, 2 << 20])
def test_a_new_program_runs_under_any_stack_limit(limit, tmp_path):
    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the hard limit on stacks cannot be raised")
    source = write(tmp_path, "new.c", f"{TROUBLES.read_text()}int uncached{secrets.token_hex(8)};")

    def set_limit():
        resource.setrlimit(resource.RLIMIT_STACK, (limit, limit))

    status, report = as_json("check", source, "--", "regions", 1, preexec_fn=set_limit)
    assert (status, report["verdict"], report["summary"]["parallel_regions"]) == (0, "clean", 1)
