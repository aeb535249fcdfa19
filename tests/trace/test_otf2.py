import gzip
import shutil
import tempfile
from collections import Counter

import pytest

import inspector
from inspector.trace.events import Kind, Sync
from inspector.trace.readers.otf2_records import whole_records
from tests.oracles import SAMPLES
from tests.trace.helpers import barriers_of, calls_of, count, kinds_found, losses, milliseconds_in, spans_of

ARCHIVES = SAMPLES / "otf2"


def printed_events(name):
    """Type, location and time, as otf2-print lists them."""
    rows = [line.split() for line in (ARCHIVES / f"{name}.otf2-print.txt").read_text().splitlines()]
    return [(row[0], int(row[1]), int(row[2])) for row in rows if len(row) > 2 and row[1].isdigit()]


def test_imbalance():
    trace = inspector.open(ARCHIVES / "imbalance" / "eztrace_log.otf2")
    assert (len(trace.threads), trace.intake.events, calls_of(trace)["OpenMP barrier"]) == (4, 64, 12)
    assert barriers_of(trace) == {Sync.BARRIER_EXPLICIT: 12, Sync.BARRIER_PARALLEL: 4}
    assert milliseconds_in(trace) == [180, 120, 60, 0] and kinds_found(trace) == ["load-imbalance"]
    entries = [(location, time) for kind, location, time in printed_events("imbalance") if kind == "ENTER"]
    starts = [
        (thread, start + entries[0][1]) for thread in range(4) for _, _, start, _ in spans_of(trace, thread)
    ]
    assert starts == sorted(entries)


def test_locks_from_the_folder():
    trace = inspector.open(ARCHIVES / "locks")
    printed = Counter(kind for kind, *_ in printed_events("locks"))
    assert trace.intake.events == 160 and trace.intake.read.items() <= printed.items()
    assert (count(trace, Kind.MUTEX_ACQUIRE), count(trace, Kind.MUTEX_RELEASED)) == (32, 28)
    assert trace.intake.skipped["lengths of regions that were never left"] == 4
    assert set(kinds_found(trace)) <= {"load-imbalance"}


def test_an_archive_in_score_ps_style_from_the_makers_writer(tmp_path):
    import otf2

    with otf2.writer.open(
        str(tmp_path / "run"), timer_resolution=1_000_000, chunk_size_events=1 << 18
    ) as archive:
        define = archive.definitions
        group = define.location_group("rank", system_tree_parent=define.system_tree_node("node"))
        body = define.region("!$omp parallel @a.c:3", source_file="a.c", begin_line_number=3)
        barrier, join = define.region("!$omp barrier @a.c:5"), define.region("!$omp implicit barrier @a.c:7")
        for thread in range(2):
            writer = archive.event_writer(f"thread {thread}", group=group)
            if not thread:
                writer.thread_fork(0, otf2.Paradigm.OPENMP, 2)
            writer.enter(1, body)
            for time in range(10, 100_010, 10):  # enough to fill more than one chunk
                writer.enter(time + 8 * thread, barrier)
                writer.leave(time + 9, barrier)
            writer.enter(200_000, join)
            writer.leave(200_001, join)
            writer.leave(200_002, body)
            if not thread:
                writer.thread_join(200_003, otf2.Paradigm.OPENMP)
    trace = inspector.open(tmp_path / "run")
    assert barriers_of(trace) == {Sync.BARRIER_EXPLICIT: 20_000, Sync.BARRIER_PARALLEL: 2}
    assert milliseconds_in(trace) == [90, 10] and not trace.reported
    assert str(inspector.findings(trace)[0].locations[0]) == "a.c:5"


def test_every_cut_of_an_event_file_is_seen(tmp_path):
    data, path = (ARCHIVES / "locks" / "eztrace_log" / "1.evt").read_bytes(), tmp_path / "1.evt"
    extents = []
    for length in range(len(data) + 1):
        path.write_bytes(data[:length])
        extents.append(whole_records(path, 1 << 24))
    total = sum(location == 1 for _, location, _ in printed_events("locks"))
    assert [complete for _, complete in extents] == [False] * len(data) + [True]
    assert list(dict.fromkeys(count for count, _ in extents)) == list(range(total + 1))


def test_a_cut_file_loses_only_its_own_later_events(tmp_path):
    folder = shutil.copytree(ARCHIVES / "imbalance", tmp_path / "archive")
    path = folder / "eztrace_log" / "2.evt"
    path.write_bytes(path.read_bytes()[:100])
    (folder / "eztrace_log" / "3.evt").unlink()
    trace = inspector.open(folder)
    whole = sum(location < 2 for _, location, _ in printed_events("imbalance"))
    assert trace.intake.events == whole + whole_records(path, 1 << 24)[0] > whole
    assert [finding.message[:5] for finding in losses(trace)] == ["2.evt", "3.evt"]


def test_an_anchor_alone_says_what_is_missing(tmp_path):
    with pytest.raises(inspector.InputError, match=r"eztrace_log\.def and the folder"):
        inspector.open(shutil.copy(ARCHIVES / "locks" / "eztrace_log.otf2", tmp_path))


def test_a_plain_archive_needs_no_folder_that_a_kill_could_leave(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    seen = []
    trace = inspector.open(ARCHIVES / "locks", lambda *_: seen.extend(tmp_path.glob("*/")))
    assert trace.intake.events == len(printed_events("locks")) and not seen


def test_an_anchor_may_be_gzipped_in_a_folder_of_any_name(tmp_path):
    anchor = shutil.copytree(ARCHIVES / "locks", tmp_path / "größe") / "eztrace_log.otf2"
    packed = anchor.with_suffix(".otf2.gz")
    packed.write_bytes(gzip.compress(anchor.read_bytes()))
    assert {inspector.open(each).intake.events for each in (anchor, packed)} == {len(printed_events("locks"))}
