"""The `args` of Chrome's spans."""

import json
import random

import pytest

import inspector
from inspector.exports.tables import table
from inspector.trace.arguments import describe_arguments
from tests.oracles import SAMPLES
from tests.trace.helpers import calls_of, complete, mark, open_events


def arguments_of(trace):
    calls = table(trace, "calls").to_pylist()
    return sorted(
        ((call["function"], call["start"], call["args"] and json.loads(call["args"])) for call in calls),
        key=str,
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_span_keeps_its_own_however_they_are_sorted_and_nested(tmp_path, seed):
    chance, events = random.Random(seed), [complete("first", 0, 1)]
    for number in range(300):
        attached = {"args": {"number": number}} if number % 3 else {}
        events.append(
            complete(f"f{number % 4}", chance.randrange(40), chance.randrange(9), tid=number % 2, **attached)
        )
    trace = open_events(tmp_path, *events)
    expected = [(event["name"], round(event["ts"] * 1000), event.get("args")) for event in events]
    assert arguments_of(trace) == sorted(expected, key=str)


@pytest.mark.parametrize("with_complete", [False, True])
def test_those_of_an_end_join_those_of_its_beginning(tmp_path, with_complete):
    trace = open_events(
        tmp_path,
        mark("B", "walk", 0, args={"n": 2, "state": "new"}),
        mark("B", "walk", 1),
        mark("i", "note", 2, args={"text": "é"}),
        mark("E", None, 3, args={"retval": 1}),
        mark("E", "walk", 4, args={"state": "done"}),
        mark("b", "load", 5, id=1, args={"file": "a"}),
        mark("b", "load", 6, id=2, args={}),
        mark("e", "load", 7, id=1, args={"bytes": 9}),
        mark("B", "open", 8, args=[1]),
        *[complete("whole", 9, 1)] * with_complete,
    )
    assert arguments_of(trace) == [
        ("load", 5, {"file": "a", "bytes": 9}),
        ("load", 6, None),
        ("note", 2, {"text": "é"}),
        ("open", 8, {"args": [1]}),
        ("walk", 0, {"n": 2, "state": "done"}),
        ("walk", 1, {"retval": 1}),
        *[("whole", 9, None)] * with_complete,
    ]
    assert calls_of(trace)["walk"] == 2


@pytest.mark.parametrize("export_format", ["irtrace", "chrome"])
def test_clangs_details_survive_saving_and_export(tmp_path, export_format):
    path = SAMPLES / "time-trace" / "task_deps.time-trace.json"
    events = json.loads(path.read_text())["traceEvents"]
    written = [(event["name"], event["args"]) for event in events if event["ph"] != "M" and "args" in event]
    inspector.export(inspector.open(path), export_format, tmp_path / "copy")
    kept = [(name, values) for name, _, values in arguments_of(inspector.open(tmp_path / "copy")) if values]
    assert len(written) > 100 and sorted(kept, key=str) == sorted(written, key=str)


def test_a_tooltip_stays_small(tmp_path):
    values = {"text": "x" * 500, "list": [1, "a"]} | dict.fromkeys(map(str, range(30)), 0)
    lines = describe_arguments(open_events(tmp_path, complete("f", 0, 1, args=values)), 0, 0)
    assert (len(lines[0]), lines[1], lines[12:]) == (161, 'list: [1,"a"]', ["and 20 more"])
