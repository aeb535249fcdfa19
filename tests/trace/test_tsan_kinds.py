"""Every kind of report, from both compilers' sanitizers, in every form that a log takes."""

import os
import re
from itertools import zip_longest

import pytest

import inspector
from tests.oracles import SAMPLES, run_tool
from tests.trace.helpers import PROGRAMS, compile_program, losses, open_bytes

CASES = {
    "race": ("data-race", "error"),
    "external": ("data-race", "error"),
    "double_lock": ("lock-misuse", "error"),
    "unlock": ("lock-misuse", "error"),
    "destroy": ("lock-misuse", "error"),
    "invalid": ("lock-misuse", "error"),
    "inversion": ("lock-order", "error"),
    "leak": ("thread-leak", "warning"),
    "unsafe_call": ("signal-unsafe", "error"),
    "freed": ("use-after-free", "error"),
    "null": ("crash", "error"),
    "huge": ("crash", "error"),
}
RACES = (SAMPLES / "tsan" / "race.archer.txt").read_text()
INVERSION = (SAMPLES / "tsan" / "lock_order.archer.txt").read_text()


@pytest.fixture(scope="module", params=["gcc", "clang-22"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tsan")
    return compile_program(folder, "tsan_kinds", "-O0", "-fsanitize=thread", compiler=request.param)


def log_of(*command, options=""):
    environment = {"PATH": os.environ["PATH"], "TSAN_OPTIONS": f"atexit_sleep_ms=0 {options}"}
    return run_tool("setarch", "-R", *command, check=False, env=environment).stderr


def line_of(case):
    lines = (PROGRAMS / "tsan_kinds.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {case} */" in line)


def found(trace):
    return [(each.kind, each.severity, each.locations and each.locations[0].line) for each in trace.findings]


@pytest.mark.parametrize("case", CASES)
def test_each_kind_has_its_name_and_line_without_a_summary_and_in_colour(tmp_path, program, case):
    trace = open_bytes(tmp_path, log_of(program, case, options="print_summary=0 color=always"))
    assert found(trace) == [(*CASES[case], line_of(case))]


def test_a_race_of_plain_threads_is_an_error_even_beside_a_team(tmp_path, program):
    trace = open_bytes(
        tmp_path, log_of(program, "race_beside_team", options="ignore_noninstrumented_modules=0")
    )
    assert ("data-race", "error", line_of("race")) in found(trace)


def test_a_race_with_a_worker_of_libgomp_is_in_doubt(tmp_path):
    trace = open_bytes(
        tmp_path, log_of(compile_program(tmp_path, "race", "-fsanitize=thread", compiler="gcc"))
    )
    assert {(each.kind, each.severity) for each in trace.findings} == {("data-race", "warning")}
    assert all("cannot see libgomp's synchronisation" in each.message for each in trace.findings)


def test_archers_races_without_symbols_are_still_the_users(tmp_path):
    program = compile_program(tmp_path, "race", "-fsanitize=thread")
    trace = open_bytes(tmp_path, log_of(program, options="ignore_noninstrumented_modules=1 symbolize=0"))
    assert {(each.kind, each.severity) for each in trace.findings} == {("data-race", "error")}


def test_a_report_of_a_kind_that_we_do_not_know_is_kept(tmp_path):
    trace = open_bytes(tmp_path, RACES.replace("data race", "something new"))
    assert found(trace) == [("sanitizer-report", "error", 8), ("sanitizer-report", "error", 17)]


@pytest.mark.parametrize("before", ["step 3:\n#1 of 4 is done\n", "50% ", "=" * 40 + "\n", "[{}] ", "{}: "])
def test_the_programs_output_or_a_count_before_each_line_changes_nothing(tmp_path, before):
    text = "".join(before.format(number // 3) + line for number, line in enumerate(RACES.splitlines(True)))
    assert open_bytes(tmp_path, text).findings == open_bytes(tmp_path, RACES).findings


def test_labelled_processes_may_write_at_once(tmp_path):
    pairs = zip_longest(RACES.splitlines(), ["start"] * 4 + INVERSION.splitlines(), fillvalue="")
    trace = open_bytes(tmp_path, "".join(f"0: {first}\n1: {second}\n" for first, second in pairs))
    assert set(trace.findings) == set(open_bytes(tmp_path, RACES + INVERSION).findings)


def test_a_report_that_is_cut_short_is_still_a_finding(tmp_path):
    trace = open_bytes(tmp_path, RACES[: RACES.index("Previous")])
    assert found(trace) == [("data-race", "error", 8), ("truncated-trace", "warning", ())]


@pytest.mark.parametrize(
    "text",
    [RACES[RACES.index("Previous") :], "".join(re.findall("SUMMARY.*\n", RACES))],
    ids=["tail", "grep"],
)
def test_a_summary_stands_for_a_report_whose_beginning_is_lost(tmp_path, text):
    assert found(open_bytes(tmp_path, text))[:2] == [("data-race", "error", 8), ("data-race", "error", 17)]


def test_the_closing_count_shows_that_reports_are_missing(tmp_path):
    (loss,) = losses(open_bytes(tmp_path, "ThreadSanitizer: reported 2 warnings\n"))
    assert loss.severity == "warning" and "2 reports more" in loss.message


def test_a_sanitizer_that_could_not_start_has_checked_nothing(tmp_path):
    trace = open_bytes(tmp_path, "FATAL: ThreadSanitizer: unexpected memory mapping 0x5d00-0x5e00\n")
    assert found(trace) == [("unchecked-code", "warning", ())]
    assert inspector.verdict(trace) == "incomplete"
