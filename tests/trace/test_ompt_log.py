import gzip
import re

import pytest

import inspector
from inspector.model.finding import FindingKind
from inspector.trace.events import Dispatch, Kind, Mutex, State, Sync, Work
from inspector.trace.records import Clock
from tests.oracles import SAMPLES
from tests.trace.helpers import (
    barriers_of,
    compile_program,
    count,
    kinds_found,
    losses,
    open_bytes,
    sequence_of,
)

LOGS = SAMPLES / "ompt"
JOIN, EXPLICIT, GOMP, WORKSHARE = (
    Sync.BARRIER_PARALLEL,
    Sync.BARRIER_EXPLICIT,
    Sync.BARRIER_IMPLEMENTATION,
    Sync.BARRIER_WORKSHARE,
)
# Events, threads, regions, implicit tasks, and barriers by kind. Both dialects give the same.
FACTS = {
    "dynamic_loop.clang": (53, 4, 1, 4, {JOIN: 4}),
    "dynamic_loop.gcc": (53, 4, 1, 4, {JOIN: 4}),
    "hang.clang.buffered": (24, 4, 1, 4, {EXPLICIT: 5}),
    "hang.clang": (34, 4, 1, 4, {EXPLICIT: 6, JOIN: 2}),
    "hang.gcc": (34, 4, 1, 4, {GOMP: 6, JOIN: 2}),
    "imbalance.clang": (85, 4, 1, 4, {EXPLICIT: 12, JOIN: 4}),
    "imbalance.gcc": (85, 4, 1, 4, {GOMP: 12, JOIN: 4}),
    "locks.clang": (137, 4, 1, 4, {JOIN: 4}),
    "locks.gcc": (137, 4, 1, 4, {JOIN: 4}),
    "nested.clang": (93, 6, 3, 8, {EXPLICIT: 6, JOIN: 8}),
    "nested.gcc": (93, 6, 3, 8, {GOMP: 6, JOIN: 8}),
    "recursion.clang": (37, 4, 1, 4, {JOIN: 4}),
    "recursion.gcc": (37, 4, 1, 4, {JOIN: 4}),
    "sections.clang": (49, 4, 1, 4, {JOIN: 4}),
    "sections.gcc": (48, 4, 1, 4, {JOIN: 4}),
    "task_deps.clang": (75, 3, 1, 3, {WORKSHARE: 3, JOIN: 3}),
    "task_deps.gcc": (62, 3, 1, 3, {JOIN: 3}),
}
FIELDS = ("kind", "detail", "state", "site", "subject", "value")


def logs(pattern):
    return pytest.mark.parametrize(
        "path", sorted(LOGS.glob(f"*/{pattern}.log")), ids=lambda path: f"{path.parent.name}/{path.stem}"
    )


def values(trace, kind, *fields):
    chosen = trace.events["kind"] == kind
    return sorted(zip(*(trace.events[name][chosen].tolist() for name in fields), strict=True))


@logs("*")
def test_counts_equal_the_producers(path):
    trace = inspector.open(path)
    summary = inspector.report(trace).summary
    members = sum(region > 0 for (region,) in values(trace, Kind.IMPLICIT_TASK_BEGIN, "subject"))
    found = (summary.events, summary.threads, summary.parallel_regions, members, barriers_of(trace))
    assert found == FACTS[path.stem]
    assert summary.events + sum(summary.skipped.values()) == len(path.read_text().splitlines())
    assert (trace.clock, summary.duration) == (Clock.ORDER, None)
    if not path.stem.startswith("hang"):
        assert not [finding for finding in inspector.findings(trace) if finding.severity == "error"]
        assert not losses(trace)


@logs("nested.*")
def test_late_events_get_the_region_that_libomp_leaves_out(path):
    trace = inspector.open(path)
    begun = values(trace, Kind.IMPLICIT_TASK_BEGIN, "subject", "value")
    assert sorted(value >> 16 & 0xFFFF for region, value in begun if region) == [2, 2, 3, 3, 3, 3, 3, 3]
    assert values(trace, Kind.IMPLICIT_TASK_END, "subject", "value") == begun
    assert values(trace, Kind.SYNC_END, "thread", "subject") == values(
        trace, Kind.SYNC_BEGIN, "thread", "subject"
    )


@logs("dynamic_loop.*")
def test_chunks(path):
    assert values(inspector.open(path), Kind.DISPATCH, "value", "subject") == [
        (n, 4) for n in range(0, 32, 4)
    ]


@logs("sections.gcc")
def test_gcc_sections_are_a_dynamic_loop(path):
    trace = inspector.open(path)
    assert count(trace, Kind.WORK_BEGIN, Work.LOOP_DYNAMIC) == 4
    assert values(trace, Kind.DISPATCH, "value") == [(1,), (2,), (3,)]


@logs("sections.clang")
def test_clang_sections(path):
    trace = inspector.open(path)
    assert count(trace, Kind.WORK_BEGIN, Work.SECTIONS) == count(trace, Kind.DISPATCH, Dispatch.SECTION) == 4


@logs("locks.*")
def test_locks(path):
    trace = inspector.open(path)
    taken = [
        count(trace, Kind.MUTEX_ACQUIRED, kind) for kind in (Mutex.CRITICAL, Mutex.LOCK, Mutex.NEST_LOCK)
    ]
    assert taken == [12, 12, 4]
    assert values(trace, Kind.NEST_LOCK, "value") == [(-1,)] * 4 + [(1,)] * 4
    assert len(set(values(trace, Kind.MUTEX_ACQUIRED, "subject"))) == 3


@logs("task_deps.*")
def test_dependences_form_a_diamond(path):
    trace = inspector.open(path)
    top, left, right, bottom = (task for (task,) in values(trace, Kind.TASK_CREATE, "subject"))
    edges = [(top, left), (top, right), (left, bottom), (right, bottom)]
    assert values(trace, Kind.TASK_DEPENDENCE, "value", "subject") == edges
    assert (count(trace, Kind.TASK_SCHEDULE), count(trace, Kind.SYNC_BEGIN, Sync.TASKWAIT)) == (8, 1)


def test_a_thread_that_has_run_a_task_at_a_barrier_waits_again():
    trace = inspector.open(LOGS / "llvm22" / "task_deps.clang.log")
    states = [state for kind, state in sequence_of(trace, 1, "kind", "state") if kind == Kind.TASK_SCHEDULE]
    assert states == [State.WORKING, State.BARRIER] * 2


@logs("imbalance.*")
def test_thread_3_is_last_at_each_barrier(path):
    arrivals = values(inspector.open(path), Kind.SYNC_BEGIN, "time", "thread", "detail")
    assert [thread for _, thread, detail in arrivals if detail != JOIN][3::4] == [3, 3, 3]


@logs("hang.*[gc]")
def test_a_hang_is_explained_by_openmp_thread_numbers(path):
    (hang,) = [each for each in inspector.findings(inspector.open(path)) if each.kind is FindingKind.DEADLOCK]
    assert re.search("threads 0 and 2 wait at .* 1 and 3 are at the end of the region", hang.message)


def test_a_log_that_stops_before_the_hang_claims_none():
    assert kinds_found(inspector.open(LOGS / "llvm22" / "hang.clang.buffered.log")) == ["truncated-trace"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\n\n"),
        lambda text: b"output\n" * 50_000 + text.rstrip(),
        lambda text: text.replace(b"\n", b"\nsum is \xff 42\n"),
        lambda text: text.replace(b"\n5629", b"\nno line end after 175629"),
        lambda text: b"".join(b"3: " + line for line in text.splitlines(True)),  # as srun --label does
        gzip.compress,
    ],
)
def test_how_a_log_was_saved_and_what_is_mixed_in_change_nothing(tmp_path, change):
    path = LOGS / "llvm22" / "task_deps.clang.log"
    clean, changed = inspector.open(path), open_bytes(tmp_path, change(path.read_bytes()))
    assert len(changed.threads) == 3 and not changed.findings
    assert all(sequence_of(changed, each, *FIELDS) == sequence_of(clean, each, *FIELDS) for each in range(3))


def test_the_log_of_several_processes_is_refused(tmp_path):
    with pytest.raises(inspector.InputError, match="several processes"):
        open_bytes(tmp_path, (LOGS / "llvm22" / "locks.clang.log").read_bytes() * 2)


def test_unknown_and_garbled_events_are_counted(tmp_path):
    text = (LOGS / "llvm19" / "dynamic_loop.clang.log").read_text()
    text += (
        "281474976710658: ompt_event_target_begin: x=1\n281474976710658: ompt_event_loop_begin: count=many\n"
    )
    skipped = open_bytes(tmp_path, text).intake.skipped
    assert (skipped["events of an unknown kind"], skipped["garbled events"]) == (1, 1)


def test_an_address_in_a_library_that_starts_no_region_is_the_runtimes(tmp_path):
    text = (LOGS / "llvm22" / "dynamic_loop.gcc.log").read_text()
    wrong = re.sub(r"(loop_dynamic_end.*codeptr_ra=)\w+", r"\g<1>0x7f58e92ac679", text)
    assert "bad-codeptr" not in kinds_found(open_bytes(tmp_path, text))
    assert "bad-codeptr" in kinds_found(open_bytes(tmp_path, wrong))


def test_a_library_that_locks_and_unlocks_is_the_users(tmp_path):
    text = (LOGS / "llvm22" / "locks.clang.log").read_text()
    moved = re.sub(r"((?:_lock|_critical).*codeptr_ra=0x)40", r"\g<1>7f58e92a", text)
    in_library = [site for site in open_bytes(tmp_path, moved).sites if site.address >> 16 == 0x7F58E92A]
    assert in_library and not any(site.in_runtime for site in in_library)


def test_the_binary_gives_the_lines_that_llvm_symbolizer_gives(tmp_path):
    binary = compile_program(tmp_path, "hang", "-no-pie")
    trace = inspector.open(LOGS / "llvm22" / "hang.clang.log", symbols=[binary])
    rows = [line.split("\t") for line in (LOGS / "codeptr.tsv").read_text().splitlines()]
    expected = {int(at, 16): place.rpartition(":")[0] for name, at, _, place in rows if name == "hang.clang"}
    assert {site.address: str(site.location) for site in trace.sites[1:]} == expected
    assert "exchange" in "".join(trace.build.sources.values())


def test_a_position_independent_binary_is_placed_by_its_calls(tmp_path):
    binary = compile_program(tmp_path, "locks", "-fPIE", "-pie")
    recorded = inspector.record([str(binary)], tmp_path / "real.irtrace")
    inspector.export(recorded, "ompt", tmp_path / "log")
    bare = re.sub("0: site .*\n", "", (tmp_path / "log").read_text())
    named = {site.address: site.location for site in open_bytes(tmp_path, bare, symbols=[binary]).sites}
    own = [
        site for site in recorded.sites if site.address in named and site.location.file.endswith("locks.c")
    ]
    assert len(own) > 8 and all(named[site.address] == site.location for site in own)


def test_another_programs_binary_is_refused(tmp_path):
    binary = compile_program(tmp_path, "calls", "-no-pie")
    with pytest.raises(inspector.InputError, match="do not fit this binary"):
        inspector.open(LOGS / "llvm22" / "locks.clang.log", symbols=[binary])


def test_a_hang_is_the_same_without_the_last_line_end(tmp_path):
    data = (SAMPLES / "ompt" / "llvm22" / "hang.clang.log").read_bytes()
    whole, trimmed, cut = (open_bytes(tmp_path, each) for each in (data, data.rstrip(), data.rstrip()[:-1]))
    assert inspector.findings(trimmed) == inspector.findings(whole)
    assert "threads 0 and 2 wait" in inspector.findings(trimmed)[0].message
    assert cut.intake.events == whole.intake.events - 1
