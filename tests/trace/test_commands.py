import json
import os
import shutil
import subprocess
import sys

import pytest

import inspector
from inspector.cli.main import main
from tests.oracles import SAMPLES, run_tool
from tests.support import INSPECTOR, run_inspector, write
from tests.trace.helpers import complete

HANG = str(SAMPLES / "ompt" / "llvm19" / "hang.clang.log")
RECURSION = SAMPLES / "programs" / "recursion.c"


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
    assert command("run", RECURSION, "--json", "-o", tmp_path / "run") == 0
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


def test_report_at_a_time_tells_a_moment_from_a_length(tmp_path, capfd):
    trace = inspector.run([SAMPLES.parents[1] / "resources" / "examples" / "hang.c"])
    inspector.export(trace, "irtrace", tmp_path / "hang.irtrace")
    command("report", tmp_path / "hang.irtrace", "--at", trace.end_time)
    text, events = capfd.readouterr().out, inspector.table(trace).to_pylist()
    own = [event for event in events if event["thread"] == 2]
    took = [event["time"] for event in own if event["kind"] == "mutex acquired"][-1]
    asked = [event["time"] for event in own if event["kind"] == "mutex acquire"][-1]
    assert f"Thread 2: took it at hang.c:14; at time {took:,} ticks" in text
    assert f"Thread 2: waits for it at hang.c:16; since time {asked:,} ticks" in text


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


@pytest.mark.parametrize("name", ["other.c", "other.h", "other.S", "sizes", "link.json"])
def test_no_output_replaces_a_source_or_a_header(tmp_path, capfd, name):
    source = write(tmp_path, "a.c", '#include "sizes"\nint main(void) { return ZERO; }\n')
    for each in ("other.c", "other.h", "other.S", "sizes"):
        write(tmp_path, each, "#define ZERO 0\n")
    (tmp_path / "link.json").symlink_to("other.h")
    assert command("run", source, "-o", tmp_path / "a.irtrace") == 0
    for words in (("instrument", source), ("export", tmp_path / "a.irtrace", "--format", "chrome")):
        assert command(*words, "-o", tmp_path / name) == 2
        assert "would overwrite" in capfd.readouterr().err
        assert (tmp_path / name).read_text() == "#define ZERO 0\n"


@pytest.mark.parametrize("name", ["a.ll", "a.S"])
def test_an_export_replaces_no_ir_or_assembly(tmp_path, name):
    assert command("export", HANG, "--format", "chrome", "-o", write(tmp_path, name, "mine")) == 2
    assert (tmp_path / name).read_text() == "mine"


def test_an_unreadable_trace_is_one_message(tmp_path, capfd):
    assert command("report", tmp_path / "absent") == 2
    assert capfd.readouterr().err == f"inspector: {tmp_path / 'absent'}: No such file or directory\n"


def test_the_api_loads_nothing_until_it_is_used():
    script = (
        "import inspector as i, sys; print('numpy' in sys.modules, all(getattr(i, each) for each in dir(i)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False True\n"


def test_a_name_that_the_terminal_cannot_show_is_escaped(tmp_path):
    path = write(tmp_path, "trace", json.dumps([complete("gr\xfc\xdfe", 0, 1)]))
    result = run_inspector("report", path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0 and r"gr\xfc\xdfe" in result.stdout


@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_a_closed_stream_is_named(closing):
    result = run_tool("sh", "-c", f'"$@" {closing}', "sh", *INSPECTOR, "run", RECURSION, check=False)
    assert result.returncode == 2 and "is closed" in result.stdout + result.stderr


def test_a_header_whose_name_is_not_utf8_does_not_lose_the_run(tmp_path):
    write(tmp_path, "caf\udce9.h", "static int f(void) { return 0; }\n")
    (source := tmp_path / "a.c").write_bytes(b'#include "caf\xe9.h"\nint main(void) { return f(); }\n')
    assert command("run", source, "-O0", "-o", tmp_path / "run") == 0
    assert str(tmp_path / "caf\ufffd.h") in inspector.open(tmp_path / "run").build.sources


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--stdin", "input", "-o", "input"], "would overwrite an input"),
        (["-o", "out", "--sarif", "./out"], "the same file"),
        (["-o", "/proc/out"], "cannot write /proc/out"),
        (["--seed", 1 << 64], "beyond 64 bits"),
        (["--stack-size", "99999999999T"], "beyond 64 bits"),
    ],
)
def test_an_unusable_call_is_refused_before_the_run(tmp_path, monkeypatch, capfd, flags, message):
    monkeypatch.chdir(tmp_path)
    kept = write(tmp_path, "input", "precious")
    assert command("run", RECURSION, *flags) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line and [*tmp_path.iterdir()] == [kept] and kept.read_text() == "precious"


def test_a_folder_without_an_archive_says_what_it_lacks(tmp_path):
    with pytest.raises(inspector.InputError, match=r"one \.otf2 file, and this one holds 0"):
        inspector.open(tmp_path)


def test_a_script_may_give_one_path_and_paths_for_strings(tmp_path):
    options = inspector.BuildOptions(include_folders=[tmp_path]), inspector.RunOptions(folder=tmp_path)
    assert inspector.run(RECURSION, *options).text_of(2) == "total=100\n"
    assert inspector.stack(str(RECURSION)) == inspector.stack([RECURSION])
