"""Text in UTF-16 or UTF-32 reads as it does in UTF-8."""

import gzip
import json
from pathlib import Path

import pytest

import inspector
from inspector.jobs.open import is_trace
from inspector.trace.stack_usage import read_stack_usage
from tests.oracles import SAMPLES
from tests.trace.helpers import calls_of, complete, open_bytes

FILES = [
    "ompt/llvm22/task_deps.clang.log",
    "uftrace/imbalance.chrome.json",
    "tsan/race.archer.txt",
    "bolt/calls.prof.fdata",
]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-32-le"])
@pytest.mark.parametrize("name", FILES)
def test_every_text_format(tmp_path, name, encoding):
    trace = open_bytes(tmp_path, (SAMPLES / name).read_text().replace("\n", "\r\n").encode(encoding))
    assert inspector.report(trace) == inspector.report(inspector.open(SAMPLES / name))
    assert is_trace(tmp_path / "trace")


def test_characters_that_straddle_blocks_of_a_gzipped_file(tmp_path):
    names = ["𝄞" * 70_000, "é", "𝄢" * 70_000]
    text = json.dumps([complete(name, time, 1) for time, name in enumerate(names)], ensure_ascii=False)
    assert calls_of(open_bytes(tmp_path, gzip.compress(text.encode("utf-16")))) == dict.fromkeys(names, 1)


def test_a_log_that_begins_with_zeros_is_not_taken_for_wide_text(tmp_path):
    assert open_bytes(tmp_path, bytes(99) + (SAMPLES / FILES[2]).read_bytes()).intake.events == 2


def test_frame_sizes(tmp_path):
    (tmp_path / "a.su").write_text("a.c:8:descend\t1032\tstatic\r\n", encoding="utf-16")
    assert [(each.function, each.size) for each in read_stack_usage(tmp_path / "a.su")] == [("descend", 1032)]


def test_a_listing_with_carriage_returns_alone(tmp_path):
    stem = SAMPLES / "gmon" / "calls.s390x"
    (tmp_path / "nm").write_bytes(Path(f"{stem}.nm.txt").read_bytes().replace(b"\n", b"\r"))
    assert calls_of(inspector.open(f"{stem}.gmon.out", symbols=[tmp_path / "nm"]))["fib"] == 21_891


def test_padding_hides_no_line_of_a_report(tmp_path):
    log = (SAMPLES / FILES[2]).read_bytes()
    assert open_bytes(tmp_path, log.replace(b":\n", b":\0\n")).findings == open_bytes(tmp_path, log).findings
