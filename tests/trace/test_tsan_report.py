import os

import pytest

import inspector
from inspector.jobs.open import is_trace
from tests.oracles import SAMPLES, run_tool
from tests.support import write
from tests.trace.helpers import compile_program, open_bytes

REPORTS = SAMPLES / "tsan"


def summary(trace):
    return [
        (finding.kind, finding.severity, [place.line for place in finding.locations], finding.threads)
        for finding in inspector.findings(trace)
    ]


def test_races_name_their_two_accesses_and_not_the_sleep():
    trace = inspector.open(REPORTS / "race.archer.txt")
    assert summary(trace) == [
        ("data-race", "error", [8, 8], (1, 0)),
        ("data-race", "error", [17, 19], (3, 0)),
    ]
    assert "`table`: write at race.c:17 by thread T3 against read at race.c:19" in trace.findings[1].message


@pytest.mark.parametrize(
    ("name", "lines"),
    [("lock_order", [25, 32]), ("lock_order.second_stack", [25, 32, 24, 31]), ("lock_order.omp_locks", [])],
)
def test_lock_order(name, lines):
    trace = inspector.open(REPORTS / f"{name}.archer.txt")
    assert summary(trace) == [("lock-order", "error", lines, (0, 1))]
    assert "M0 => M1 => M0" in trace.findings[0].message


def test_reports_from_inside_the_runtime_are_grouped_apart():
    trace = inspector.open(REPORTS / "locks.no_archer.txt")
    *own, runtime = inspector.findings(trace)
    assert sorted(finding.locations[0].line for finding in own) == [16, 16, 18, 18, 23, 23]
    assert runtime.severity == "note" and "runtime: 1, in pthread_mutex_lock" in runtime.message
    assert trace.intake.events == 7


def test_colours_and_a_time_on_each_line_change_nothing(tmp_path):
    path = REPORTS / "race.archer.txt"
    text = "".join(f"2027-01-02T11:07:41Z \x1b[1m{line}\x1b[0m\r\n" for line in path.read_text().splitlines())
    assert summary(open_bytes(tmp_path, text)) == summary(inspector.open(path))


def test_a_report_from_gccs_sanitizer(tmp_path):
    program = compile_program(tmp_path, "race", "-fsanitize=thread", compiler="gcc")
    report = run_tool("setarch", "-R", program, check=False, env={"PATH": os.environ["PATH"]}).stderr
    assert [8, 8] in [lines for _, _, lines, _ in summary(open_bytes(tmp_path, report))]


def test_source_that_mentions_a_report_is_not_one(tmp_path):
    path = tmp_path / "test.c"
    path.write_text(
        "// CHECK: WARNING: ThreadSanitizer: data race\n// CHECK: [[ID]]: ompt_event_flush: x=1\n"
    )
    assert not is_trace(path)


@pytest.mark.parametrize("compiler", ["clang++-22", "g++"])
def test_a_race_in_a_container_lies_at_the_users_line_whatever_its_folder(tmp_path, compiler):
    text = """#include <map>
        #include <thread>
        std::map<int, int> table;
        int main() {
          std::thread other([] { table[1] = 2; });
          table[2] = 3;
          other.join();
        }"""
    source = write(tmp_path, "my work/table.cpp", text)
    run_tool(compiler, "-g", "-fsanitize=thread", source, "-o", tmp_path / "table")
    trace = open_bytes(tmp_path, run_tool("setarch", "-R", tmp_path / "table", check=False).stderr)
    places = {(place.file, place.line) for finding in trace.findings for place in finding.locations}
    assert places == {(str(source), 5), (str(source), 6)}


def test_a_last_line_needs_no_line_end(tmp_path):
    text = (REPORTS / "race.archer.txt").read_text().rpartition("ThreadSanitizer: reported")[0]
    assert len(open_bytes(tmp_path, f"{text}==7==ABORTING").findings) == 2
