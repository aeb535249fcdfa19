"""A race, a crash and a deadlock open at their moments."""

import pytest

import inspector
from tests.values.support import PROGRAMS, line, replay_of

MACHINES = pytest.mark.parametrize("options", [{}, {"target": "s390x"}], ids=str)


def _open(argument, options, evidence=0):
    replay = replay_of("troubles.c", arguments=(argument,), **options)
    return replay, replay.moment_of(replay.trace.findings[0], evidence)


@MACHINES
@pytest.mark.parametrize(("argument", "index"), [("crash", 5), ("assertion", 9)])
def test_a_crash(options, argument, index):
    replay, moment = _open(argument, options)
    inner, outer = replay.frames(moment)
    assert (moment.thread, inner.function, outer.line) == (1, "look_up", line("troubles.c", "look up"))
    assert inner.line == line("troubles.c", "crash") - (argument == "assertion")
    assert [replay.evaluate(moment, each).value for each in ("table", "index")] == ["0x0", index]
    assert replay.evaluate(moment, "me", 1).value == 1
    assert replay.frames(replay.step_back(moment))[0].function == "look_up"


def test_endless_recursion():
    replay, moment = _open("stack", {})
    moment = replay.seek(replay.trace.end_time, 1)
    assert {each.function for each in replay.frames(moment)} == {"descend"}
    assert replay.evaluate(moment, "depth").value == replay.evaluate(moment, "depth", 5).value + 5 > 1000


@MACHINES
def test_a_deadlock(options):
    replay, moment = _open("deadlock", options)
    waits = replay.across_threads(moment, "other")
    assert [(each.location.line, each.values[0].value) for each in waits] == [
        (line("troubles.c", "wait"), other) for other in (1, 0)
    ]


@MACHINES
def test_a_race_opens_at_each_of_its_iterations(options):
    trace = inspector.check(PROGRAMS / "troubles.c", arguments=["race"], **options)
    (race,) = trace.findings
    unoptimised = replay_of("troubles.c", arguments=("race",), **options)
    with inspector.replay(trace) as checked:
        for replay in (checked, unoptimised):
            for number, access in enumerate(race.evidence[:2]):
                moment = replay.moment_of(race, number)
                assert (moment.thread, replay.frames(moment)[0].line) == (
                    access.thread,
                    line("troubles.c", "race"),
                )
                assert replay.evaluate(moment, "i").value == access.iteration["i"]
                assert replay.evaluate(moment, "cells").sharing == "shared"
