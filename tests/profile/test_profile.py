"""Profiles of programs whose costs follow from their source."""

import json
import math
import os
import re
import subprocess
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest

import inspector
from tests.oracles import libomp_flags, tool

PROGRAMS = Path(__file__).parent / "programs"


@cache
def built(name):
    return inspector.build(PROGRAMS / name)


@cache
def profiled(name, case, **options):
    return inspector.profile(built(name), arguments=[str(case)], **options)


def speedup(result, threads):
    return next(each.speedup for each in result.speedup if each.threads == threads)


def causes(result):
    return [(each.kind, each.locations[0].line) for each in result.findings]


@pytest.mark.parametrize(
    ("case", "kind", "lines", "words"),
    [
        (0, "load-imbalance", (10,), "Use `schedule("),
        (1, "false-sharing", (14,), "part[0], part[1]"),
        (2, "lock-contention", (18, 19), "critical"),
        (3, "serial-section", (7, 21), "90% of the work"),
        (4, "load-imbalance", (25,), "No schedule cures that"),
        (5, "tiny-regions", (29,), "5,000 runs"),
    ],
)
def test_each_of_six_causes_is_the_only_finding(case, kind, lines, words):
    (finding,) = profiled("six_causes.c", case).findings
    assert finding.kind == kind and finding.locations[0].line in lines
    assert words in finding.message and finding.gain > 0.4


def test_false_sharing_counts_the_writes_of_an_unrolled_loop():
    often = re.search(r"about ([\d,]+) times", profiled("six_causes.c", 1).findings[0].message)[1]
    assert int(often.replace(",", "")) == pytest.approx(8_000_000, rel=0.2)


def test_gccs_loops_are_known_as_clangs_are():
    tool("gcc")
    triangle, combined, uneven = (profiled("six_causes.c", case, compiler="gcc") for case in (0, 2, 4))
    assert "Use `schedule(" in triangle.findings[0].message
    assert "taken 2,000 times" in combined.findings[0].message
    assert "No schedule cures that" in uneven.findings[0].message
    assert speedup(uneven, 128) < 1.1


@pytest.mark.parametrize("name", ["static_loops.f90", "static_loops.f"])
def test_gfortrans_static_loops_keep_their_threads_and_get_their_own_times(name):
    tool("gfortran")
    trace = inspector.run(PROGRAMS / name, threads=4, profiled=True)
    assert trace.text_of(1) == inspector.run(PROGRAMS / name, threads=4).text_of(1)
    assert trace.text_of(1).split()[:2] == ["0001112233", "0011223300"]
    result = inspector.profile(trace)
    lines = [n for n, line in enumerate((PROGRAMS / name).read_text().split("\n"), 1) if "omp do" in line]
    assert sorted(each.line for each in result.constructs if each.kind == "loop") == lines
    assert causes(result) == [("load-imbalance", lines[-1])]


@pytest.mark.parametrize("compiler", [None, "g++"])
@pytest.mark.parametrize(
    ("case", "kind", "marker", "words"),
    [
        (0, "false-sharing", "tally.hits++", "byte 0, byte 16, byte 32"),
        (1, "lock-contention", "std::lock_guard", "mutex"),
        (2, "lock-contention", "rand()", "call rand"),
        (3, "serial-section", "// setup", "while the others wait"),
    ],
)
def test_causes_that_no_construct_shows_are_at_the_users_line(compiler, case, kind, marker, words):
    result = profiled("hidden_causes.cpp", case, compiler=compiler and tool(compiler))
    lines = (PROGRAMS / "hidden_causes.cpp").read_text().split("\n")
    assert causes(result) == [(kind, next(n for n, line in enumerate(lines, 1) if marker in line))]
    assert words in result.findings[0].message
    assert case == 0 or speedup(result, 128) < 3


def test_the_curve_follows_the_arithmetic_of_a_triangle_and_of_amdahl():
    triangle, mostly_serial = profiled("six_causes.c", 0), profiled("six_causes.c", 3)
    for threads in (2, 4, 8):
        assert speedup(triangle, threads) == pytest.approx(threads**2 / (2 * threads - 1), rel=0.03)
        assert speedup(mostly_serial, threads) == pytest.approx(1 / (0.9 + 0.1 / threads), rel=0.03)
    for each in triangle.speedup:
        factors = [getattr(each, name) for name in each.__struct_fields__[2:]]
        assert math.prod(factors) == pytest.approx(each.speedup / each.threads, rel=0.01)


def test_even_work_has_no_finding_and_its_shares_are_those_of_the_source():
    result = profiled("shapes.c", "even")
    assert result.verdict == "clean" and not result.findings and speedup(result, 8) > 7.7
    assert [(each.line, round(each.share, 2)) for each in result.regions] == [(29, 0.75), (37, 0.25)]
    assert not any(each.may_hit_bandwidth for each in result.regions)
    assert result.lines[0].line == 13 and result.lines[0].share > 0.95


def test_regions_sit_under_their_callers_on_every_thread():
    stacks = dict(line.rsplit(" ", 1) for line in profiled("shapes.c", "even").folded.splitlines())
    heaviest = max(stacks, key=lambda stack: int(stacks[stack]))
    assert heaviest.startswith("main;") and heaviest.endswith("loop at shapes.c:29;work")
    assert int(stacks[heaviest]) / sum(map(int, stacks.values())) == pytest.approx(0.75, abs=0.03)


def test_library_calls_cost_by_their_arguments_and_runs_repeat():
    result = profiled("six_causes.c", 4)
    work = {each.name: each.work for each in result.functions}
    assert work["memset"] == pytest.approx(40_000_000 / 8, rel=0.01)
    assert work["strspn"] == pytest.approx(40_000_000 / 2, rel=0.01)
    assert inspector.profile(built("six_causes.c"), arguments=["4"]) == result


def test_the_edges_of_blocks_are_no_false_sharing_but_interleaved_elements_are():
    blocks = profiled("shapes.c", "blocks")
    assert "false-sharing" not in dict(causes(blocks)) and blocks.regions[0].may_hit_bandwidth
    cyclic = profiled("shapes.c", "cyclic").findings[0]
    assert (cyclic.kind, cyclic.memory.name) == ("false-sharing", "a")


def test_members_that_share_a_line_are_named():
    (finding,) = profiled("shapes.c", "members").findings
    assert finding.threads == (0, 1) and "counters.hits, counters.misses" in finding.message


def test_memory_on_the_heap_is_named_by_its_line():
    (finding,) = profiled("shapes.c", "heap").findings
    assert (finding.kind, finding.memory.name, len(finding.threads)) == ("false-sharing", "sums", 8)


def test_serial_work_names_its_call_too():
    (finding,) = profiled("six_causes.c", 3).findings
    assert {7, 21} <= {each.line for each in finding.locations}


def test_a_team_inside_a_target_region_scales():
    result = profiled("shapes.c", "target")
    assert not result.findings and speedup(result, 8) > 7.5


def test_a_hot_atomic_is_contention():
    assert causes(profiled("shapes.c", "atomic")) == [("lock-contention", 56)]


def test_tasks_have_work_and_span():
    chains = profiled("shapes.c", "chains")
    (region,) = chains.regions
    assert region.tasks == 40 and region.work / region.span == pytest.approx(2, rel=0.02)
    assert speedup(chains, 128) < 2.01 and causes(chains) == [("serial-section", 66)]
    fib = profiled("shapes.c", "fib")
    assert fib.regions[0].tasks == 8360 and fib.regions[0].work > 100 * fib.regions[0].span
    assert fib.findings[0].kind == "tiny-regions"


def test_a_program_that_fails_gives_the_profile_so_far():
    result = profiled("shapes.c", "abort")
    assert result.incomplete and result.findings[0].kind == "crash" and result.regions[0].line == 29


def test_a_stopped_run_gives_the_profile_so_far():
    def stop_once_running(activity, fraction=None):
        polls.append(activity)
        if polls.count("Running") > 12:
            raise inspector.Cancelled

    polls = []
    result = inspector.profile(built("shapes.c"), arguments=["endless"], progress=stop_once_running)
    assert result.incomplete and result.verdict == "incomplete"


def test_a_saved_trace_has_the_same_profile_and_totals_for_a_range(tmp_path):
    trace = inspector.run(built("shapes.c"), arguments=["even"], profiled=True)
    inspector.save(trace, tmp_path / "even.irtrace")
    assert inspector.profile(tmp_path / "even.irtrace").regions == profiled("shapes.c", "even").regions
    half = inspector.profile(trace, span=(0, trace.end_time // 2))
    (region,) = (each for each in half.constructs if each.kind == "region")
    assert region.line == 29 and region.work == pytest.approx(8 * trace.end_time / 2, rel=0.02)


def test_an_imported_trace_keeps_its_own_times(tmp_path):
    spans = [("main", 0, 100), ("solve;1", 10, 60)]
    events = [{"ph": "X", "pid": 1, "tid": 1, "name": n, "ts": at, "dur": length} for n, at, length in spans]
    (tmp_path / "trace.json").write_text(json.dumps(events))
    result = inspector.profile(tmp_path / "trace.json")
    assert result.folded == "main 40000\nmain;solve,1 60000\n" and not result.speedup


def test_the_command_prints_json_and_saves_folded_stacks(tmp_path):
    words = ["profile", PROGRAMS / "six_causes.c", "--json", "--folded", tmp_path / "out.folded", "--", "0"]
    done = subprocess.run([sys.executable, "-m", "inspector", *words], capture_output=True, check=True)
    result = json.loads(done.stdout)
    (region,) = result["regions"]
    assert (region["line"], region["function"]) == (10, "main") and region["share"] > 0.99
    assert region["imbalance"] == pytest.approx(7 / 15, abs=0.01)
    assert [each["threads"] for each in result["speedup"]] == [1, 2, 4, 8, 16, 32, 64, 128]
    assert (tmp_path / "out.folded").read_text() == profiled("six_causes.c", 0).folded


def test_the_critical_path_is_one_chain_as_long_as_the_span():
    trace = inspector.run(built("shapes.c"), arguments=["chains"], profiled=True)
    steps = inspector.critical_path(trace)
    assert sum(each.end - each.start for each in steps) == inspector.profile(trace).regions[0].span
    assert all(one.end <= other.start for one, other in pairwise(steps))
    assert sum(each.end - each.start > 100_000 for each in steps) == 20


def test_a_recording_is_profiled_by_its_real_times(tmp_path):
    program = tmp_path / "six"
    flags = ["-O2", "-g", "-fopenmp", *libomp_flags(), "-o", program]
    subprocess.run([tool("clang-22"), PROGRAMS / "six_causes.c", *flags], check=True)
    subprocess.run(
        [sys.executable, "-m", "inspector", "record", "-o", tmp_path / "six.irtrace", "--", program, "4"],
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        capture_output=True,
        check=True,
    )
    result = inspector.profile(tmp_path / "six.irtrace")
    assert result.clock == "nanoseconds" and [each.line for each in result.regions] == [25]


def test_a_projects_command_is_profiled(tmp_path):
    compiling = [tool("gcc"), "-O2", "-g", "-fopenmp", PROGRAMS / "six_causes.c", "-o", tmp_path / "six"]
    subprocess.run([sys.executable, "-m", "inspector", "build", "--", *compiling], check=True)
    assert causes(inspector.profile(command=[tmp_path / "six", "0"])) == [("load-imbalance", 10)]
