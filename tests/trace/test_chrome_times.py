"""Times that a float cannot hold, and zeros that stand for no time."""

import random

import pytest

from tests.trace.helpers import calls_of, complete, mark, open_bytes, open_events, spans_of, use_fully

EPOCH = 1_700_000_000_000_000_000  # nanoseconds
SECOND = 10**9


def microseconds(time):
    return f"{time // 1000}.{time % 1000:03}".rstrip("0").rstrip(".")


def event(phase, time, rest=""):
    return f'{{"ph":"{phase}","name":"f","ts":{time}{rest}}}'


@pytest.mark.parametrize("start", [1 << 52, 10**17 - 50_000, EPOCH, 1000 * EPOCH])
@pytest.mark.parametrize("form", ["{}", '"{}"', "{}e0", '{},"other":NaN'])
def test_every_nanosecond_is_kept_however_late_the_clock(tmp_path, start, form):
    """The first blocks hold whole microseconds alone."""
    generator = random.Random(1)
    times = [*range(0, 7_000_000, 1000), *sorted(generator.sample(range(7_000_000, 8_000_000, 7), 7000))]
    events = [event("X", form.format(microseconds(start + time)), ',"dur":0.003') for time in times]
    trace = open_bytes(tmp_path, f'[{",".join(events)},{{"ph":"M"}}]')
    assert spans_of(trace) == [(1, "f", time, time + 3) for time in times] and not trace.findings


def test_marks_counters_and_asynchronous_spans_keep_theirs_too(tmp_path):
    rest = ',"id":1,"args":{"value":1}'
    events = [event(phase, microseconds(EPOCH + 30 * step + 1), rest) for step, phase in enumerate("BbCeE")]
    trace = open_bytes(tmp_path, f"[{','.join(events)}]")
    assert (spans_of(trace), spans_of(trace, 1)) == ([(1, "f", 0, 120)], [(1, "f", 30, 90)])
    assert trace.counters["f 1"]["time"].tolist() == [60]


@pytest.mark.parametrize(("start", "gap"), [(EPOCH, "54 years"), (600 * SECOND, "10 minutes")])
@pytest.mark.parametrize("zeros", [2, 5000])
def test_spans_at_zero_far_before_the_rest_have_no_time(tmp_path, start, gap, zeros):
    events = [complete("kernel", 0, 0)] * zeros + [complete("step", start, 100_000)]
    trace = open_events(tmp_path, *events)
    assert trace.end_time == 100_000 and spans_of(trace) == [(1, "step", 0, 100_000)]
    assert calls_of(trace) == {"kernel": zeros, "step": 1} and trace.threads[1].name == "thread 1 (no time)"
    (finding,) = trace.findings
    assert finding.severity == "warning"
    assert f"{zeros:,} of {zeros + 1:,} events have ts 0 and dur 0, {gap} before" in finding.message


def test_any_phase_may_lack_its_time(tmp_path):
    early = [mark(phase, "early", 0, id=1, args={"value": 1}) for phase in "BibC"]
    late = [mark(phase, "early", EPOCH + time, id=1) for time, phase in ((0, "e"), (2000, "E"))]
    trace = open_events(tmp_path, *early, complete("other", -1000, 5, tid=2, args={"a": 1}), *late)
    assert trace.end_time == 2000 and "5 of 7 events have ts 0 or less," in trace.findings[0].message
    use_fully(trace, tmp_path)


@pytest.mark.parametrize(
    "events",
    [
        [mark("B", "main", 0), mark("E", "main", 9000 * SECOND)],
        [complete("main", 0, 9000 * SECOND), complete("last", 9000 * SECOND, 0)],
        [mark("i", "start", 0), complete("work", 1000 * SECOND, 8000 * SECOND)],
    ],
)
def test_a_trace_may_really_begin_at_zero(tmp_path, events):
    trace = open_events(tmp_path, *events)
    assert trace.end_time == 9000 * SECOND and not trace.findings
