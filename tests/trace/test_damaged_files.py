"""Cut, mutated and hostile files, for every reader."""

import gzip
import json
import random
import re
import zlib

import pytest

import inspector
from inspector.trace.readers import limits
from tests.oracles import SAMPLES
from tests.trace.helpers import losses, open_bytes, use_fully

CUTS, MUTANTS = 120, 60
FILES = {
    "ompt": "ompt/llvm22/task_deps.clang.log",
    "uftrace": "uftrace/imbalance.chrome.json",
    "time-trace": "time-trace/task_deps.time-trace.json",
    "tsan": "tsan/locks.no_archer.txt",
    "gmon": "gmon/calls.s390x.gmon.out",
    "fdata": "bolt/calls.prof.fdata",
}
AWKWARD = [
    b"-1",
    b"0",
    b"65536",
    b"99999999999999999999",
    b"1e308",
    b"null",
    b'"',
    b"\xff",
    b"{}",
    b"[",
    b"\n",
    b"",
]


def record_ends(name, data):
    """Where each event is whole, found without our readers."""
    if name == "gmon":
        return [len(data) - 21 * arcs for arcs in range(10)]
    if name in ("uftrace", "time-trace"):
        text, ends = data.decode(), []
        place = text.index("[") + 1
        while text[place] != "]":
            event, place = json.JSONDecoder().raw_decode(text, text.index("{", place))
            ends += [place] * (event["ph"] != "M")
            place += text[place] == "\n"
        return ends
    pattern = {
        "ompt": rb"ompt_event_(runtime_shutdown|.*\n)",
        "tsan": rb"SUMMARY.*\n",
        "fdata": rb"(?m) \d(?=\d*$)",
    }[name]
    return [match.end() for match in re.finditer(pattern, data)]


def cuts(name, data):
    return sorted(random.Random(name).sample(range(1, len(data.rstrip())), CUTS) + list(range(2, 30)))


@pytest.mark.parametrize("name", FILES)
def test_a_cut_at_any_byte_gives_every_whole_event_and_says_so(tmp_path, name):
    data = (SAMPLES / FILES[name]).read_bytes()
    ends = record_ends(name, data)
    for cut in cuts(name, data):
        trace = open_bytes(tmp_path, data[:cut])
        assert trace.intake.events == sum(end <= cut for end in ends), cut
        # These two formats have no end mark, so a cut between two records cannot be seen.
        assert (
            losses(trace) or (name == "gmon" and cut in ends) or (name, data[cut - 1]) == ("fdata", ord("\n"))
        ), cut
        assert not {"deadlock", "barrier-mismatch"} & {each.kind for each in inspector.findings(trace)}, cut


@pytest.mark.parametrize("name", FILES)
def test_a_cut_gzip_stream_gives_what_it_holds(tmp_path, name):
    data = (SAMPLES / FILES[name]).read_bytes()
    packed, ends = gzip.compress(data), record_ends(name, data)
    for cut in (len(packed) // 2, len(packed) - 3):
        trace, held = open_bytes(tmp_path, packed[:cut]), len(zlib.decompressobj(31).decompress(packed[:cut]))
        assert trace.intake.events == sum(end <= held for end in ends) and losses(trace)


def mutant(data, generator):
    data = bytearray(data)
    for _ in range(generator.randint(1, 6)):
        place, choice = generator.randrange(len(data)), generator.randrange(4)
        if choice == 0:
            data[place] = generator.randrange(256)
        elif choice == 1 and (word := re.compile(rb"\w+").search(data, place)):
            data[word.start() : word.end()] = generator.choice(AWKWARD)
        elif choice == 2:
            other = generator.randrange(len(data))
            data[place:place] = data[other : other + generator.randrange(400)]
        else:
            del data[place + 1 : place + generator.randrange(200)]
    return bytes(data)


@pytest.mark.parametrize("name", FILES)
def test_a_mutated_file_is_read_or_refused(tmp_path, name):
    data, generator, opened = (SAMPLES / FILES[name]).read_bytes(), random.Random(name), 0
    for _ in range(MUTANTS):
        try:
            trace = open_bytes(tmp_path, mutant(data, generator))
        except inspector.InputError:
            continue
        use_fully(trace, tmp_path)
        opened += 1
    assert opened > MUTANTS // 2


@pytest.mark.parametrize(
    ("start", "filling"),
    [(b'{"traceEvents":[', b" "), (b'{"traceEvents":[{"name":"', b"a"), (b"0: NULL_POINTER=(nil)\n", b"\0")],
)
def test_a_decompression_bomb_is_refused(tmp_path, start, filling):
    bomb = gzip.compress(start) + gzip.compress(filling * (1 << 24)) * 600
    with pytest.raises(inspector.InputError, match="beyond the limit"):
        open_bytes(tmp_path, bomb)


def test_deeply_nested_json_is_refused(tmp_path):
    with pytest.raises(inspector.InputError, match="nested more deeply"):
        open_bytes(tmp_path, '[{"ph":"B","ts":0,"args":' + "[" * 100_000)


def test_too_many_threads_are_refused(tmp_path):
    events = ",".join(f'{{"ph":"B","ts":0,"tid":{tid}}}' for tid in range(limits.MOST_THREADS + 1))
    with pytest.raises(inspector.InputError, match="limit of 100,000 threads"):
        open_bytes(tmp_path, f"[{events}]")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"int main;", "no trace of a known format"),
        (gzip.compress(b"[]" * 99, mtime=0)[:-8] + bytes(8), "gzip"),
    ],
)
def test_what_is_no_trace_is_refused_by_name(tmp_path, data, message):
    with pytest.raises(inspector.InputError, match=f"trace: .*{message}"):
        open_bytes(tmp_path, data)


def test_opening_can_be_cancelled(tmp_path):
    def cancel_half_way(activity, fraction=None):
        if fraction and fraction > 0.5:
            raise inspector.Cancelled

    with pytest.raises(inspector.Cancelled):
        open_bytes(tmp_path, "[" + '{"ph":"i","ts":0},' * 60_000, progress=cancel_half_way)
