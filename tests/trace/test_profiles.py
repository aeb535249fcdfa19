import struct
from pathlib import Path

import pytest

import inspector
from tests.oracles import SAMPLES, run_tool
from tests.trace.helpers import calls_of, open_bytes

CALLS = {"fib": 21891, "mix": 1000, "is_even": 51, "is_odd": 50, "stage": 10, "spin": 1}


def arcs_of(trace):
    return {
        (trace.function_name(call.caller), trace.function_name(call.callee)) for call in trace.call_counts
    }


@pytest.mark.parametrize(("target", "order", "seconds"), [("x86_64", "little", 0.01), ("s390x", "big", 0.28)])
def test_gmon_in_either_byte_order(target, order, seconds):
    stem = SAMPLES / "gmon" / f"calls.{target}"
    trace = inspector.open(f"{stem}.gmon.out", symbols=[f"{stem}.nm.txt"])
    assert calls_of(trace) == CALLS and trace.facts["byte order"] == order and not trace.findings
    timed = {each.name: each.self_seconds for each in inspector.report(trace).functions if each.self_seconds}
    assert timed == {"spin": pytest.approx(seconds)}
    assert {("main", "fib"), ("fib", "fib"), ("is_even", "is_odd"), ("is_odd", "is_even")} <= arcs_of(trace)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_listing_may_have_any_line_ends(tmp_path, line_end):
    stem, listing = SAMPLES / "gmon" / "calls.x86_64", tmp_path / "listing"
    listing.write_bytes(Path(f"{stem}.nm.txt").read_bytes().replace(b"\n", line_end))
    assert calls_of(inspector.open(f"{stem}.gmon.out", symbols=listing)) == CALLS


def test_gmon_of_a_position_independent_program(tmp_path):
    run_tool("gcc", "-O0", "-g", "-pg", SAMPLES / "programs" / "calls.c", "-o", tmp_path / "calls")
    run_tool(tmp_path / "calls", cwd=tmp_path)
    trace = inspector.open(tmp_path / "gmon.out", symbols=[tmp_path / "calls"])
    assert {name: calls for name, calls in calls_of(trace).items() if calls} == CALLS


def test_gmon_with_32_bit_addresses(tmp_path):
    histogram = struct.pack("<BIIII15sc2H", 0, 0x1000, 0x1008, 2, 100, b"seconds", b"s", 0, 5)
    trace = open_bytes(
        tmp_path, struct.pack("<4sI12x", b"gmon", 1) + histogram + struct.pack("<BIII", 1, 0x1000, 0x1004, 9)
    )
    assert calls_of(trace) == {"0x1004": 9, "0x1006": 0} and not trace.findings


def test_fdata():
    trace = inspector.open(SAMPLES / "bolt" / "calls.prof.fdata")
    assert trace.intake.events == 36 and CALLS.items() <= calls_of(trace).items()
    hottest = max(trace.branch_counts, key=lambda branch: branch.count)
    ends = [
        (trace.function_name(site), trace.sites[site].offset) for site in (hottest.source, hottest.target)
    ]
    assert (ends, hottest.count) == ([("spin", 0x1D), ("spin", 0x10)], 59_999_999)


def test_fdata_holds_indirect_calls():
    trace = inspector.open(SAMPLES / "bolt" / "small_stack.prof.fdata")
    assert (
        trace.intake.events == 24 and ("worker", "twice") in arcs_of(trace) and calls_of(trace)["twice"] == 1
    )


def test_fdata_names_may_hold_escaped_blanks_and_samples_are_counted(tmp_path):
    trace = open_bytes(tmp_path, "boltedcollection\r\n1 main 4 1 a\\ b 0 0 3\r\n1 main 4 9\r\n")
    assert calls_of(trace) == {"a b": 3} and trace.intake.skipped == {"samples, which count no calls": 1}


def test_a_last_fdata_line_without_its_line_end_counts_with_a_note(tmp_path):
    trace = open_bytes(tmp_path, "1 main 4 1 a 0 0 3\n1 main 9 1 b 0 0 25")
    assert calls_of(trace) == {"a": 3, "b": 25}
    assert [(finding.kind, finding.severity) for finding in trace.findings] == [("truncated-trace", "note")]


def test_static_functions_lose_bolts_suffix_unless_it_tells_them_apart(tmp_path):
    names = ["walk/1", "step/a.c/1", "twin/1", "twin/2"]
    text = "".join(f"1 main 4 1 {name} 0 0 3\n" for name in names)
    trace = open_bytes(tmp_path, text)
    assert calls_of(trace) == dict.fromkeys(["walk", "step", "twin/1", "twin/2"], 3)
    inspector.export(trace, "fdata", tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == text
