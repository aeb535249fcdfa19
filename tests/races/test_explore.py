import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest

from inspector.analysis.campaign import Campaign, Schedule, Trial, plan
from inspector.jobs.explore import Workers, build_for_exploring, dask_workers, explore
from inspector.jobs.run import check
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import FindingKind, Severity
from inspector.model.options import RunOptions
from inspector.toolchain import processor
from inspector.trace.records import Ending
from tests.oracles import missing
from tests.races.support import PROGRAMS, labelled, lines_of, marked_races
from tests.support import INSPECTOR

LUCKY = PROGRAMS / "lucky.c"
SCHEDULES = 10


@pytest.fixture(scope="module")
def program():
    return build_for_exploring([LUCKY])


@pytest.fixture(scope="module")
def campaign(program):
    return explore(program, schedules=SCHEDULES)


def trial(seed, team_size, stdout, exit_code=0):
    return Trial(Schedule(seed, team_size), [], Ending.EXITED, exit_code, stdout, 0, 0.0)


def varying(*trials):
    campaign = Campaign()
    for each in trials:
        campaign.add(each)
    return [sighting.finding for sighting in campaign.sightings()]


def test_it_finds_what_one_check_misses(campaign):
    assert labelled(LUCKY, check([LUCKY]).findings).keys() == {"hidden"}
    assert labelled(LUCKY, campaign.findings()).keys() == {"hidden", "crowded"}
    assert len(campaign.trials) == SCHEDULES


def test_a_thread_may_take_a_lock_ahead_of_one_that_waits():
    path = PROGRAMS / "barging.c"
    assert labelled(path, check([path]).findings).keys() == {"barging"}  # by reversing the hand-over
    assert labelled(path, explore(build_for_exploring([path]), schedules=8).findings()).keys() == {"barging"}


def test_the_thread_that_hands_out_work_can_come_last():
    path = PROGRAMS / "head_start.c"
    assert labelled(path, check([path]).findings).keys() == {"fork", "task"}
    assert labelled(path, explore(build_for_exploring([path])).findings()).keys() == {"fork", "task"}


def test_a_thread_can_come_last_however_much_work_the_others_have():
    path = PROGRAMS / "latecomer.c"
    assert labelled(path, check([path]).findings).keys() == {"late"}
    assert labelled(path, explore(build_for_exploring([path])).findings()).keys() == {"late"}


@pytest.mark.parametrize("outer", ["teams num_teams(70)", "parallel"])
def test_teams_shrink_where_there_are_not_threads_for_them_all(outer, tmp_path):
    path = tmp_path / "crowd.c"
    path.write_text(
        f"#include <omp.h>\nint main(void) {{ int threads = 0; omp_set_max_active_levels(2);\n"
        f"#pragma omp {outer} reduction(+ : threads)\n#pragma omp parallel reduction(+ : threads)\n"
        "threads++;\nreturn threads / 70; }"
    )
    assert check([path], run_options=RunOptions(threads=70)).outcome.exit_code == 1024 // 70


def test_each_race_replays_from_its_seed_and_team_size(campaign):
    for sighting in campaign.sightings():
        if sighting.finding.kind is FindingKind.DATA_RACE:
            assert (
                sighting.finding
                in check([LUCKY], run_options=sighting.schedule.applied_to(RunOptions())).findings
            )


def test_the_order_in_which_trials_end_does_not_matter(campaign):
    again = Campaign()
    again.divergence = campaign.divergence  # that comes from runs of its own
    for each in sorted(campaign.trials, key=lambda each: each.schedule, reverse=True):
        again.add(each)
    assert again.sightings() == campaign.sightings()


def test_the_plan_has_small_odd_and_large_teams():
    schedules = list(islice(plan(Schedule(5, 6)), 24))
    assert schedules[0] == Schedule(5, 6)
    assert len({schedule.seed for schedule in schedules}) == 24
    assert {2, 3, 200} <= {schedule.team_size for schedule in schedules}


def test_output_that_varies_is_quoted():
    (finding,) = varying(trial(0, 2, "a\nsum 1\n"), trial(1, 2, "a\nsum 2\n"), trial(2, 3, "a\nsum 1\n"))
    assert (finding.kind, finding.severity) == (FindingKind.VARYING_OUTPUT, Severity.WARNING)
    assert finding.evidence[1].text == "With --seed 1 --threads 2, line 2 is 'sum 2'"


def test_output_that_follows_the_team_size_is_only_a_note():
    assert [f.severity for f in varying(trial(0, 2, "2"), trial(1, 2, "2"), trial(2, 3, "3"))] == [
        Severity.NOTE
    ]
    assert varying(trial(0, 2, "same"), trial(1, 3, "same")) == []
    assert "status 1" in varying(trial(0, 2, ""), trial(1, 2, "", exit_code=1))[0].evidence[1].text


def test_cancelling_keeps_the_trials_so_far(program):
    ended = []

    def progress(activity, fraction=None):
        if ended:
            raise Cancelled

    assert explore(program, schedules=1000, on_trial=ended.append, progress=progress).trials == ended


def test_a_schedule_that_never_ends_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("inspector.jobs.explore.LEAST_PATIENCE", 0.1)
    path = tmp_path / "counting.c"
    path.write_text(
        "int omp_get_max_threads(void); volatile long laps;\n"
        "int main(void) { while (omp_get_max_threads() == 3) laps++; }"
    )
    (sighting,) = explore(build_for_exploring([path]), schedules=2, team_sizes=(2, 3)).sightings()
    assert (sighting.finding.kind, sighting.schedule) == (FindingKind.TRUNCATED_TRACE, Schedule(1, 3))


def test_a_dask_cluster_gives_the_same_trials(program, campaign):
    try:
        from distributed import LocalCluster
    except ImportError:
        missing("Dask")
    settings = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp", "processes": False}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        dask_workers(cluster.scheduler_address) as workers,
    ):
        remote = explore(program, schedules=3, workers=workers)

    def results(trials):
        return sorted((t.schedule, t.stdout, sorted(sorted(lines_of(f)) for f in t.findings)) for t in trials)

    assert results(remote.trials) == results(campaign.trials)[:3]


def test_the_command_shares_its_input_and_writes_sarif(tmp_path):
    sarif = tmp_path / "findings.sarif"
    command = [*INSPECTOR, "explore", LUCKY.name, "--schedules", "2", "--team-sizes", "11"]
    result = subprocess.run(
        [*command, "--json", "--sarif", sarif], cwd=PROGRAMS, input="42", capture_output=True, text=True
    )
    assert result.returncode == 1, result.stderr
    report = json.loads(result.stdout)
    (line,) = marked_races(LUCKY)["crowded"]
    (crowded,) = (f for f in report["findings"] if f["locations"] and f["locations"][0]["line"] == line)
    assert (crowded["seed"], crowded["team_size"], crowded["schedules"]) == (0, 11, 2)
    assert report["program"]["stdout"].startswith("given 42\n")

    (run,) = json.loads(sarif.read_text())["runs"]
    places = [(r, r["locations"][0]["physicalLocation"]) for r in run["results"]]
    ((entry, place),) = (
        (r, place) for r, place in places if place.get("region", {}).get("startLine") == line
    )
    assert (entry["ruleId"], entry["level"], place["artifactLocation"]["uri"]) == (
        "data-race",
        "error",
        "lucky.c",
    )
    assert "--seed 0 --threads 11" in entry["message"]["text"]
    assert len(entry["stacks"]) == 2


def test_a_worker_without_the_instructions_of_a_native_build_is_refused(monkeypatch):
    def lose_extensions():
        monkeypatch.setattr(processor, "extensions", frozenset)

    with (
        ThreadPoolExecutor(1, initializer=lose_extensions) as executor,
        pytest.raises(InputError, match="a worker's processor lacks"),
    ):
        explore(LUCKY, schedules=1, workers=Workers(executor, 1), compiler_flags=["-march=native"])


def test_each_schedule_writes_to_a_copy_of_the_folder(tmp_path):
    source = tmp_path / "counting.c"
    source.write_text(r"""
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
          int runs, step;
          char here[4096];
          fscanf(fopen("state/runs", "r"), "%d", &runs);
          fscanf(fopen("../step", "r"), "%d", &step);
          fprintf(fopen("state/runs", "w"), "%d", runs + step);
          printf("%d %d %s\n", runs + step, unlink("doomed"), getcwd(here, sizeof here));
          return !fopen("new", "wx");
        }""")
    folder = tmp_path.resolve() / "work"
    (folder / "state").mkdir(parents=True)
    for name, text in {"state/runs": "5", "../step": "2", "doomed": ""}.items():
        (folder / name).write_text(text)
    campaign = explore(source, schedules=3, folder=folder)
    assert {(trial.stdout, trial.exit_code) for trial in campaign.trials} == {(f"7 0 {folder}\n", 0)}
    assert sorted(path.name for path in folder.iterdir()) == ["doomed", "state"]
    assert (folder / "state/runs").read_text() == "5"
