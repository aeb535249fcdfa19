"""A CMake project with five tests, of which two race and one fails."""

import json
from pathlib import Path

import pytest

import inspector
from tests.oracles import run_tool, tool
from tests.support import run_inspector


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    configure = [tool("cmake"), "-G", "Ninja", "-S", Path(__file__).parent / "programs/cmake", "-B", folder]
    assert inspector.build_project(configure).exit_code == 0
    assert inspector.build_project(["cmake", "--build", folder]).compiled == 7
    return folder


@pytest.fixture(scope="module")
def checked(build):
    outputs = "-o", build / "all.irtrace", "--sarif", build / "all.sarif"
    return run_inspector("check", "--json", *outputs, "--", "ctest", "--test-dir", build, "-j2")


def test_what_is_built_runs_by_itself(build):
    assert "1 tests failed out of 5" in run_tool("ctest", "--test-dir", build, check=False).stdout


def test_each_race_names_its_test_and_has_its_iterations(checked):
    report = json.loads(checked.stdout)
    races = {each["test"]: each for each in report["findings"] if each["kind"] == "data-race"}
    assert checked.returncode == 1
    assert {test: race["locations"][0]["line"] for test, race in races.items()} == {"hist": 4, "var1": 8}
    assert all(race["evidence"][0]["iteration"] for race in races.values())


def test_the_program_of_the_report_is_the_command(checked):
    program = json.loads(checked.stdout)["program"]
    assert program["exit_code"] == 8
    assert "1 tests failed out of 5" in program["stdout"]


def test_the_saved_trace_holds_every_test(build, checked):
    trace = inspector.open(build / "all.irtrace")
    statuses = {each.test: each.outcome.exit_code for each in trace.processes}
    assert statuses == {"smooth": 0, "hist": 0, "fail": 1, "var0": 0, "var1": 0}
    assert {each.test for each in inspector.findings(trace)} == {"hist", "var1"}


def test_a_baseline_accepts_a_test_s_race(build, checked):
    result = run_inspector("check", "--baseline", build / "all.sarif", build / "test_var1")
    assert result.returncode == 0, result.stderr


def test_a_command_that_runs_nothing_of_ours_is_incomplete():
    assert inspector.verdict(inspector.check(command=["true"])) is inspector.Verdict.INCOMPLETE


def test_explore_takes_the_command_and_does_not_compare_its_times(build, checked):
    campaign = inspector.explore(
        command=["ctest", "--test-dir", build, "-R", "var"], schedules=2, team_sizes=[2]
    )
    assert [(each.kind, each.test) for each in inspector.findings(campaign)] == [("data-race", "var1")]
    assert all("100% tests passed" in trial.stdout for trial in campaign.trials)


def test_explore_gives_each_schedule_a_copy_of_the_folder(build, checked, tmp_path):
    line = f"test ! -e mark && touch mark && {build}/test_var0"
    result = run_inspector("explore", "--schedules", 2, "--", "sh", "-c", line, cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    assert not (tmp_path / "mark").exists()
