import json
from collections import Counter

from inspector.analysis.stack.call_graph import Tally, calls_by_function
from inspector.jobs.open import open_trace
from tests.oracles import SAMPLES


def test_the_calls_in_a_span_are_those_that_begin_in_it_in_uftraces_own_file():
    path = SAMPLES / "uftrace" / "recursion.chrome.json"
    events = [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "B"]
    origin = min(event["ts"] for event in events)
    begins = sorted(((event["ts"] - origin) * 1000, event["name"]) for event in events)
    # Halfway between two calls, so that rounding cannot matter.
    span = tuple(round((begins[n][0] + begins[n + 1][0]) / 2) for n in (len(begins) // 4, len(begins) // 2))
    expected = Counter(name for time, name in begins if span[0] <= time <= span[1])

    counted = calls_by_function(open_trace(path), span)
    assert expected["descend"] and counted == {name: Tally(expected[name]) for _, name in begins}
