"""Suppressions and annotations hide what they hide from the real ThreadSanitizer."""

import json
import os
import re
from pathlib import Path

import pytest

import inspector
from inspector.known.suppressions import file_in_tsan_options, parse_suppressions
from tests.oracles import run_tool, tool
from tests.races.support import labelled, marked_races
from tests.support import run_inspector, write

PROGRAMS = Path(__file__).parent / "programs"
LEGACY, ANNOTATED = PROGRAMS / "legacy.cpp", PROGRAMS / "annotated.c"


def with_tsan(source, folder):
    driver = "clang++-22" if source.suffix == ".cpp" else "clang-22"
    run_tool(driver, "-g", "-fsanitize=thread", source, "-o", folder / "real")
    return folder / "real"


def tsan_races(source, program, options=""):
    """It misses accesses that are made at the very same moment, so it gets a few tries."""
    environment = os.environ | {"TSAN_OPTIONS": f"atexit_sleep_ms=0 {options}"}
    log = "".join(run_tool("setarch", "-R", program, check=False, env=environment).stderr for _ in range(2))
    lines = {int(line) for line in re.findall(rf"#[01] .*{source.name}:(\d+)", log)}
    return {label for label, marked in marked_races(source).items() if marked & lines}


def test_patterns_match_as_in_tsan(tmp_path):
    lines = {
        "race:old_driver": {"hits", "cell"},
        "race_top:old_driver": set(),
        "race_top:^count_*(int)$": {"hits"},
        "race:^stats::mis": {"misses"},
        "race:^hits": set(),
        "race:legacy.cpp$": {"hits", "cell", "misses"},
        "race:st?re": set(),
        "mutex:main": set(),
    }
    file, real = write(tmp_path, "all.supp", "\n".join(lines)), with_tsan(LEGACY, tmp_path)
    trace = inspector.check(LEGACY, suppressions=file)
    races = labelled(LEGACY, inspector.accepted(trace))
    for line, hidden in lines.items():
        one = write(tmp_path, "one.supp", line + "\n")
        assert races.keys() - tsan_races(LEGACY, real, f"suppressions={one}") == hidden, line
        assert {name for name in races if line in [each.text for each in races[name].accepted_by]} == hidden
    assert inspector.verdict(trace) == "clean"
    assert [each.location.line for each in inspector.stale(trace)] == [2, 5, 7]


def test_annotations_work_as_in_tsan(tmp_path):
    trace = inspector.check(ANNOTATED)
    expected = marked_races(ANNOTATED).keys()
    assert labelled(ANNOTATED, trace.findings).keys() == expected
    assert tsan_races(ANNOTATED, with_tsan(ANNOTATED, tmp_path)) == expected
    assert {race.memory.name: race.accepted_by[0].text for race in inspector.accepted(trace)} == {
        "benign": "a benign race: always 1",
        "by_default": "race:^by_default$",
    }
    assert not inspector.coverage(trace)
    assert inspector.run(ANNOTATED).text_of(1) == "done\n"


def test_tsan_options_name_a_file_and_the_other_races_still_fail(tmp_path):
    write(tmp_path, "old.supp", "# since 2009\r\n\r\n  race:old_driver\r\nrace:gone\r\n")
    environment = os.environ | {"TSAN_OPTIONS": "halt_on_error=1:suppressions=old.supp history_size=7"}
    result = run_inspector("check", LEGACY, cwd=tmp_path, env=environment, input="")
    assert result.returncode == 1
    assert result.stderr.count("error: Data race") == 1
    assert result.stderr.count("Accepted by race:old_driver (old.supp:3): Data race") == 2
    assert "Stale: old.supp:4: nothing matches race:gone" in result.stderr


@pytest.mark.parametrize("options", ["a=1,suppressions='x y'", 'suppressions=z\tsuppressions="x y":b=2'])
def test_the_last_and_quoted_file_of_tsan_options(options):
    assert file_in_tsan_options(options) == "x y"


@pytest.mark.parametrize("line", ["races:f", "race f", "race:", "leak:f", ":f", "\0"])
def test_a_bad_line_is_an_error_with_its_number(line):
    with pytest.raises(inspector.InputError, match=r"^a\.supp:3: "):
        [*parse_suppressions(f"race:f\n# race\n{line}\n", "a.supp")]


def test_a_projects_annotations_link_and_each_test_has_its_own_tsan_options(tmp_path):
    built = run_inspector("build", "--", tool("gcc"), "-fopenmp", ANNOTATED, "-o", "program", cwd=tmp_path)
    assert not built.returncode, built.stderr
    assert run_tool(tmp_path / "program").stdout == "done\n"
    (tmp_path / "test").mkdir()
    write(tmp_path / "test", "own.supp", "race:^object$\nrace:gone\n")
    script = "cd test; TSAN_OPTIONS=suppressions=own.supp ../program"
    report = json.loads(
        run_inspector("check", "--json", "--", "sh", "-c", script, cwd=tmp_path, input="").stdout
    )
    assert {each["memory"]["name"] for each in report["accepted"]} == {"benign", "by_default", "object"}
    assert [each["text"] for each in report["stale"]] == ["race:gone"]
