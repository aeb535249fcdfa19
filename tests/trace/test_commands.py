import json
import shutil
import subprocess
import sys

import inspector
from inspector.cli.main import main
from tests.oracles import SAMPLES
from tests.support import INSPECTOR

HANG = str(SAMPLES / "ompt" / "llvm19" / "hang.clang.log")


def command(*arguments):
    return main([*map(str, arguments)], open_window=None)


def test_report_as_json(capfd):
    assert command("report", HANG, "--json") == 1
    result = json.loads(capfd.readouterr().out)
    assert (result["findings"][0]["kind"], result["findings"][0]["threads"]) == ("deadlock", [0, 1, 2, 3])
    assert [thread["id"] for thread in result["threads"]] == [0, 1, 2, 3]
    wanted = {
        "events": 34,
        "threads": 4,
        "parallel_regions": 1,
        "safe_stack_size": None,
        "engine_seconds": None,
    }
    assert wanted.items() <= result["summary"].items()


def test_report_of_a_saved_run_equals_the_runs_own(tmp_path, capfd):
    assert command("run", SAMPLES / "programs" / "recursion.c", "--json", "-o", tmp_path / "run") == 0
    ran = json.loads(capfd.readouterr().out)
    assert command("report", tmp_path / "run", "--json") == 0
    assert json.loads(capfd.readouterr().out) == ran and ran["program"]["stderr"] == "total=100\n"


def test_report_as_text_with_symbols(capfd):
    stem = SAMPLES / "gmon" / "calls.s390x"
    assert command("report", f"{stem}.gmon.out", f"{stem}.nm.txt") == 0
    assert ["21,891", "-", "fib"] in [line.split() for line in capfd.readouterr().out.splitlines()]


def test_report_at_a_time(capfd):
    assert command("report", HANG, "--at", 33, "--json") == 0
    assert len(json.loads(capfd.readouterr().out)["moment"]["threads"]) == 4


def test_report_from_a_pipe():
    words = [*INSPECTOR, "report", "/dev/stdin"]
    result = subprocess.run(
        words, input=(SAMPLES / "bolt" / "calls.prof.fdata").read_bytes(), capture_output=True
    )
    assert result.returncode == 0 and b"36 events" in result.stdout


def test_export_does_not_overwrite_its_input(tmp_path, capfd):
    log = shutil.copy(HANG, tmp_path)
    assert command("export", log, "--format", "chrome", "-o", log) == 2
    assert "overwrite an input" in capfd.readouterr().err and inspector.open(log).intake.events == 34


def test_an_unreadable_trace_is_one_message(tmp_path, capfd):
    assert command("report", tmp_path / "absent") == 2
    assert capfd.readouterr().err == f"inspector: {tmp_path / 'absent'}: No such file or directory\n"


def test_the_api_loads_nothing_until_it_is_used():
    script = (
        "import inspector as i, sys; print('numpy' in sys.modules, all(getattr(i, each) for each in dir(i)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False True\n"


def test_the_manuals_script_runs(monkeypatch, capsys):
    monkeypatch.chdir(root := SAMPLES.parents[1])
    exec((root / "docs" / "scripting.md").read_text().split("```python")[1].split("```")[0], {})
    assert "load-imbalance" in capsys.readouterr().out
