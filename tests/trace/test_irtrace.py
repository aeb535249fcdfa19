import gzip
import json
import random
import struct

import msgspec
import numpy as np
import pytest
from xxhash import xxh3_64_intdigest

import inspector
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.trace.events import STACK_ROW
from inspector.trace.irtrace import tables_of
from inspector.trace.records import CallCount, Clock, ThreadInfo
from inspector.trace.trace import Batch, Contents, Trace
from tests.oracles import SAMPLES
from tests.trace.helpers import open_bytes, use_fully


def small_trace():
    return inspector.open(SAMPLES / "ompt" / "llvm22" / "hang.clang.log")


def saved(trace, folder):
    inspector.save(trace, folder / "run.irtrace")
    return folder / "run.irtrace"


def everything_in(trace):
    columns = [[table[name].tolist() for name in table.names] for table in tables_of(trace)]
    return [getattr(trace, name) for name in Contents.__struct_fields__], [*trace.counters], columns


def test_a_run_reopens_whole_without_its_sources(tmp_path):
    source = tmp_path / "program.c"
    source.write_text((SAMPLES / "programs" / "recursion.c").read_text())
    trace = inspector.run([source], inspector.BuildOptions(mcount=True, tsan=True))
    source.unlink()
    trace.build = msgspec.structs.replace(trace.build, paths=())
    again = inspector.open(saved(trace, tmp_path))
    assert everything_in(again) == everything_in(trace) and inspector.report(again) == inspector.report(trace)
    assert "descend" in again.build.sources[str(source)] and not again.events["time"].flags.owndata


def test_the_same_run_gives_the_same_bytes_but_for_its_duration(tmp_path):
    files = []
    for _ in range(2):
        trace = inspector.run([SAMPLES / "programs" / "locks.c"], run_options=inspector.RunOptions(seed=5))
        trace.outcome = msgspec.structs.replace(trace.outcome, engine_seconds=None)
        files.append(saved(trace, tmp_path).read_bytes())
    assert files[0] == files[1]


def test_an_imported_trace_reopens_whole_even_gzipped(tmp_path):
    trace = inspector.open(SAMPLES / "uftrace" / "imbalance.chrome.json")
    again = open_bytes(tmp_path, gzip.compress(saved(trace, tmp_path).read_bytes()))
    assert everything_in(again) == everything_in(trace)


def test_the_first_releases_file_still_opens(tmp_path):
    trace = inspector.open(SAMPLES / "version1.irtrace")
    summary = inspector.report(trace).summary
    assert (summary.events, summary.threads, summary.parallel_regions) == (33, 4, 1)
    assert "threads 0 and 2 wait at hang.c:7" in inspector.findings(trace)[0].message
    assert inspector.call_stack(trace, 2, trace.end_time)[0].function.function == "exchange"
    assert "mcount" in trace.build.units[0].assembly and trace.text_of(1) == "starting\n"
    use_fully(trace, tmp_path)


def test_a_change_to_any_byte_or_a_cut_is_refused(tmp_path):
    data = saved(small_trace(), tmp_path).read_bytes()
    for place in range(8, len(data), 3):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
            with pytest.raises(inspector.InputError, match=r"damaged|version"):
                open_bytes(tmp_path, damaged)


def test_a_newer_version_is_refused_by_name(tmp_path):
    data = saved(small_trace(), tmp_path).read_bytes()
    with pytest.raises(inspector.InputError, match=r"version 2 trace.*up to version 1"):
        open_bytes(tmp_path, data[:8] + struct.pack("<Q", 2) + data[16:])


def test_fields_that_a_later_release_adds_are_passed_over(tmp_path):
    data = saved(small_trace(), tmp_path).read_bytes()
    size = struct.unpack_from("<Q", data, 16)[0]
    text = json.dumps(json.loads(data[32 : 32 + size]) | {"new": 1}).encode().ljust(2 * size)
    newer = data[:16] + struct.pack("<QQ", len(text), xxh3_64_intdigest(text)) + text + data[32 + size :]
    assert everything_in(open_bytes(tmp_path, newer)) == everything_in(small_trace())


def set_cell(column, value, row=5):
    return lambda trace: trace.events[column].__setitem__(row, value)


@pytest.mark.parametrize(
    "spoil",
    [
        set_cell("time", 1000),
        set_cell("time", -1, row=0),
        set_cell("thread", 4),
        set_cell("thread", 2, row=0),
        set_cell("kind", 200),
        set_cell("detail", 99),
        set_cell("state", 7),
        set_cell("site", 999),
        set_cell("subject", 2**31),
        set_cell("value", -1, row=1),
        lambda trace: trace.tracks[0].stack.extend(np.array([(0, 1, 0, 2**31, 8)], STACK_ROW)),
        lambda trace: trace.facts.update(KMP_PLAIN_BARRIER="-1"),
        lambda trace: trace.call_counts.append(CallCount(0, 999, 1)),
        lambda trace: trace.reported.append(Finding(FindingKind.CRASH, Severity.ERROR, "", threads=(9,))),
        lambda trace: trace.threads.__setitem__(1, ThreadInfo(7, "")),
    ],
)
def test_nonsense_under_a_right_checksum_is_refused(tmp_path, spoil):
    spoil(trace := small_trace())
    with pytest.raises(inspector.InputError, match="damaged"):
        inspector.open(saved(trace, tmp_path))


@pytest.mark.parametrize("name", ["task_deps", "nested", "locks"])
def test_whatever_passes_the_checks_can_be_analysed(tmp_path, name):
    trace, generator = inspector.run([SAMPLES / "programs" / f"{name}.c"]), random.Random(name)
    for _ in range(25):
        for column, values in (
            ("subject", (0, 1, 7, 50_000)),
            ("value", (0, 1, 3, 70_000)),
            ("state", range(7)),
        ):
            trace.events[column][generator.randrange(len(trace.events))] = generator.choice(values)
        use_fully(inspector.open(saved(trace, tmp_path)), tmp_path)


def test_a_cancelled_save_leaves_the_old_file_and_nothing_else(tmp_path):
    def cancel(activity, fraction=None):
        raise inspector.Cancelled

    before = (path := saved(Trace(Clock.TICKS, "empty"), tmp_path)).read_bytes()
    with pytest.raises(inspector.Cancelled):
        inspector.save(small_trace(), path, cancel)
    assert path.read_bytes() == before and [*tmp_path.iterdir()] == [path]


def test_a_trace_can_be_saved_over_the_file_that_it_maps(tmp_path):
    mapped = inspector.open(saved(small_trace(), tmp_path))
    assert everything_in(inspector.open(saved(mapped, tmp_path))) == everything_in(mapped)


def test_a_snapshot_does_not_grow():
    trace = small_trace()
    before = everything_in(snapshot := trace.snapshot())
    trace.extend(Batch(threads=[ThreadInfo(4, "late")], stacks={0: bytes(STACK_ROW.itemsize)}))
    assert everything_in(snapshot) == before != everything_in(trace)
