"""Invalid JSON is named by its place and cause, which Python's own parser confirms."""

import json
import re

import pytest

import inspector
from inspector.trace.readers import chrome_scanner, source
from tests.trace.helpers import calls_of, complete, losses, open_bytes

NAMES = [f"f{number}" for number in range(5)]
EVENTS = [complete(name, time, 1, args={"list": [{"a": 1}, {"a": 2}]}) for time, name in enumerate(NAMES)]
FORMS = {
    "array": json.dumps(EVENTS),
    "object": json.dumps({"first": 1, "traceEvents": EVENTS, "last": 2}, indent=1),
}
DAMAGE = [
    ('"NAME"', '"un"escaped"'),
    ('"NAME"', '"unclosed'),
    ('"NAME"', "'single'"),
    ('"NAME"', "bare"),
    ('"NAME"', '"folder\\"'),
    ('"NAME",', '"f" '),
    ('"NAME"', '"f", "x": 1.'),
    ('"NAME"', '"f", "x": {"y": 1'),
    ('"NAME"', '"f", "x": [1'),
]


@pytest.fixture(params=[150, source.BLOCK], autouse=True)
def block_size(request, monkeypatch):
    monkeypatch.setattr(source, "BLOCK", request.param)
    monkeypatch.setattr(chrome_scanner, "BLOCK", request.param)


def place_of_fault(text):
    with pytest.raises(json.JSONDecodeError) as caught:
        json.loads(text, strict=False)
    return f"line {caught.value.lineno}, column {caught.value.colno}: "


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["f0", "f2", "f4"])
def test_damage_loses_only_its_own_event_and_is_no_cut(tmp_path, form, name):
    for old, new in DAMAGE:
        text = FORMS[form].replace(old.replace("NAME", name), new)
        trace = open_bytes(tmp_path, text)
        assert set(calls_of(trace)) == set(NAMES) - {name}, new
        (finding,) = trace.findings
        assert (finding.kind, finding.severity) == ("malformed-trace", "warning"), new
        assert place_of_fault(text) in finding.message, new


@pytest.mark.parametrize("ending", ['{"ph": "X", "name": "f}]', '{"ph": "X", "ts": 1]', '{"ph": tru}]', "x]"])
def test_damage_at_the_very_end_is_no_cut(tmp_path, ending):
    trace = open_bytes(tmp_path, text := f"{FORMS['array'][:-1]}, {ending}")
    assert not losses(trace) and place_of_fault(text) in trace.findings[0].message


def test_a_cut_at_any_byte_is_no_damage(tmp_path):
    text = '[{"ph": "X", "ts": -1.5e+3, "name": "\\ud83d\\ude00\\n", "args": {"a": [true, null, -Infinity]}}]'
    for end in range(1, len(text)):
        assert {each.kind for each in open_bytes(tmp_path, text[:end]).findings} == {"truncated-trace"}, end


def test_neighbouring_faults_are_counted_by_cause(tmp_path):
    trace = open_bytes(tmp_path, re.sub('"f[123]"', "bare", FORMS["object"]))
    assert set(calls_of(trace)) == {"f0", "f4"} and trace.intake.skipped == {"invalid JSON": 3}
    assert "expecting value" in trace.findings[0].message and "at 2 more" in trace.findings[0].message


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [(", {", " {", "comma is missing"), (", {", "], {", "closes the array too early")],
)
def test_a_fault_between_events_loses_none(tmp_path, old, new, cause):
    trace = open_bytes(tmp_path, FORMS["array"].replace("}]}}" + old, "}]}}" + new, 1))
    assert set(calls_of(trace)) == set(NAMES) and cause in trace.findings[0].message


def test_a_fault_after_the_events_loses_none(tmp_path):
    trace = open_bytes(tmp_path, text := FORMS["object"].replace('"last": 2', '"last": two'))
    assert set(calls_of(trace)) == set(NAMES) and place_of_fault(text) in trace.findings[0].message


@pytest.mark.parametrize(
    "text", [FORMS["object"].replace(": 1", ": one", 1), FORMS["object"].replace('"', "'")]
)
def test_a_fault_before_the_events_is_refused_with_its_place(tmp_path, text):
    with pytest.raises(inspector.InputError, match=f"not valid JSON at {place_of_fault(text)}expecting"):
        open_bytes(tmp_path, text)


def test_backslashes_that_were_never_escaped_are_kept(tmp_path):
    paths = [r"lib\nn\functional.py", r"app\main.py", r"lib\utils\data.py", "f3", "f4"]
    text = FORMS["object"].replace('"first": 1', r'"first": "C:\work"')
    for name, path in zip(NAMES, paths, strict=True):
        text = text.replace(name, path)
    trace = open_bytes(tmp_path, text)
    assert set(calls_of(trace)) == set(paths)
    line = text[: text.index(r"\main")].count("\n") + 1
    assert [each.severity for each in trace.findings] == ["note"] and f"line {line}," in trace.findings[
        0
    ].message
