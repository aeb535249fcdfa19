"""Findings outlive signals, a killed engine and a full disk; outputs never take a source's place."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

import inspector
from inspector.jobs.explore import build_for_exploring, dask_workers, explore
from tests.oracles import missing
from tests.support import INSPECTOR, child_processes, marked_line, run_inspector, write
from tests.verdict.support import TROUBLES, as_json, kinds, sarif_rules, sarif_run

ENDLESS = ("regions", str(1 << 60))


@contextmanager
def started(*arguments):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*INSPECTOR, *arguments], text=True, process_group=0, **pipes) as process:
        try:
            assert process.stdout.readline() == "started\n"
            yield process
        finally:
            process.kill()


ENDINGS = {
    "SIGTERM": lambda process: process.terminate(),
    "SIGHUP to the group": lambda process: os.killpg(process.pid, signal.SIGHUP),
    "Ctrl-C": lambda process: os.killpg(process.pid, signal.SIGINT),
    "a killed engine": lambda process: [os.kill(pid, signal.SIGKILL) for pid in child_processes(process.pid)],
}


@pytest.mark.parametrize("then", [ENDLESS, ("block",)], ids=["busy", "blocked"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_race_is_printed_and_saved_however_the_check_is_ended(ending, then, tmp_path):
    sarif, saved = tmp_path / "out.sarif", tmp_path / "out.irtrace"
    with started("check", TROUBLES, "--sarif", sarif, "-o", saved, "--", "race", "say", *then) as process:
        ENDINGS[ending](process)
        assert "[data-race]" in process.stderr.read() and process.wait() == 1
    assert sarif_rules(sarif) == {"data-race"}
    assert [finding.kind for finding in inspector.findings(inspector.open(saved))] == ["data-race"]


def test_a_stopped_check_with_no_finding_is_incomplete(tmp_path):
    with started("check", TROUBLES, "--sarif", tmp_path / "out.sarif", "--", "say", *ENDLESS) as process:
        process.terminate()
        assert process.wait() == 3
    assert sarif_run(tmp_path / "out.sarif")["properties"]["verdict"] == "incomplete"


def cancelled_campaign(folder, workers=None):
    """It is cancelled once its one schedule, which never ends, has passed the race."""
    mark = folder / "raced"
    text = TROUBLES.read_text().replace('puts("started")', f'fclose(fopen("{mark}", "w"))')

    def cancel_when_marked(activity, fraction=None):
        if mark.exists():
            raise KeyboardInterrupt

    options = inspector.RunOptions(arguments=("race", "say", *ENDLESS))
    program = build_for_exploring([write(folder, "marking.c", text)])
    return explore(program, options, 1, workers=workers, progress=cancel_when_marked).assessment()


def test_a_cancelled_campaign_keeps_what_its_running_schedules_found(tmp_path):
    result = cancelled_campaign(tmp_path)
    assert [finding.kind for finding in result.findings] == ["data-race"]
    assert "stopped after 0 of 1" in result.coverage[0].message


def test_so_does_one_on_dask_whose_own_team_size_is_not_taken(tmp_path, monkeypatch):
    try:
        from distributed import LocalCluster
    except ImportError:
        missing("Dask")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # as starting a worker's process does
    settings = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp", "processes": False}
    with LocalCluster(n_workers=1, **settings) as cluster, dask_workers(cluster.scheduler_address) as workers:
        (race,) = cancelled_campaign(tmp_path, workers).findings
    assert race.evidence[-1].text.endswith("--threads 8")


def test_a_race_outlives_a_call_that_is_refused():
    status, report = as_json("check", TROUBLES, "--", "race", "unserved")
    assert (status, kinds(report)) == (1, ["data-race"])
    assert any("calls __kmpc_not_invented_yet" in gap["message"] for gap in report["coverage"])


@pytest.mark.parametrize(("full", "other"), [("-o", "--sarif"), ("--sarif", "-o")])
def test_a_full_disk_costs_only_the_file_on_it(full, other, tmp_path):
    result = run_inspector(
        "check", TROUBLES, full, "/dev/full", other, tmp_path / "out", "--", "race", input=""
    )
    assert result.returncode == 2 and "[data-race]" in result.stderr and "No space left" in result.stderr
    assert b"data-race" in (tmp_path / "out").read_bytes()


@pytest.mark.parametrize("name", ["other.c", "sizes.h", "table", "link.sarif"])
@pytest.mark.parametrize("command", [["check", "-o"], ["run", "--sarif"], ["explore", "--sarif"]])
def test_no_output_replaces_a_source_or_header(command, name, tmp_path):
    kept = write(tmp_path, "sizes.h" if name == "link.sarif" else name, "#define N 8\n")
    (tmp_path / "link.sarif").symlink_to(kept)
    result = run_inspector(*command, tmp_path / name, TROUBLES, input="")
    assert (result.returncode, kept.read_text()) == (2, "#define N 8\n") and "overwrite" in result.stderr


def peak_kilobytes(command, regions):
    """Of the largest of the command's processes. It ends in a hang, which must still be found."""
    script = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); "
    script += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    words = [*INSPECTOR, command, TROUBLES, "--", "regions", str(regions), "hang"]
    result = subprocess.run([sys.executable, "-c", script, *words], input="", capture_output=True, text=True)
    assert f"{regions + 1:,} parallel regions" in result.stderr
    assert f"troubles.c:{marked_line(TROUBLES, 'hang')}: error: Deadlock" in result.stderr
    return int(result.stdout)


@pytest.mark.parametrize("command", ["run", "check"])
def test_memory_does_not_grow_with_the_regions_when_no_trace_is_saved(command):
    peak_kilobytes(command, 1)  # the compiler must not count
    assert peak_kilobytes(command, 40_000) < peak_kilobytes(command, 10_000) + 30_000
