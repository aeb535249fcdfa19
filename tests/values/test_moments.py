"""Frames, marks, steps and writes, on both machines."""

from itertools import pairwise

import numpy as np
import pytest

import inspector
from tests.oracles import tool
from tests.values.support import PROGRAMS, line, place, replay_of, visit

MACHINES = pytest.mark.parametrize("options", [{}, {"target": "s390x"}], ids=str)
BUILDS = pytest.mark.parametrize("options", [{}, {"compiler": "gcc"}, {"target": "s390x"}], ids=str)


def _line(replay, moment):
    return replay.frames(moment)[0].line


def _marks(replay, moment, frame=0):
    return {each.name: each.sharing for each in replay.variables(moment, frame)}


@BUILDS
def test_each_frame_has_its_own_arguments_and_locals(options):
    replay = replay_of("kinds.c", **options)
    moment = visit(replay, "kinds.c", "factorial")
    assert [each.function for each in replay.frames(moment)] == ["factorial"] * 3 + ["main"]
    assert replay.frames(moment)[3].line == line("kinds.c", "call")
    assert [replay.evaluate(moment, "n", frame).value for frame in range(3)] == [2, 3, 4]
    roles = {each.name: each.role for each in replay.variables(moment)}
    assert roles == {
        "n": "argument",
        "below": "local",
        "total": "global",
        "grid": "global",
        "greeting": "global",
    }
    assert replay.evaluate(moment, "main::name").value == "abc"
    assert replay.evaluate(moment, "name").error == "no variable name here"


@MACHINES
def test_structures_pointers_and_arrays_expand(options):
    replay = replay_of("kinds.c", **options)
    moment = visit(replay, "kinds.c", "print")
    members = {each.name: each for each in replay.expand(moment, "list")}
    assert [*members] == ["key", "at", "next", "low", "high", "whole", "bytes"]
    assert (members["at"].text, members["at"].parts) == ("{x = 1.0, y = -1e+300}", 2)
    assert replay.expand(moment, members["next"].expression)[0].value == 7
    assert [each.text for each in replay.expand(moment, "grid[1]", start=1, count=2)] == ["125.125", "0.0"]
    assert (
        replay.evaluate(moment, "squares[3:3]").text
        == replay.evaluate(moment, "squares[3]@3").text
        == "{0, 16, 25}"
    )
    assert replay.array(moment, "grid").shape == (3, 4) and replay.array(moment, "grid")[2, 1] == 125.625
    assert replay.evaluate(moment, "colour").text == "BLUE"
    assert replay.evaluate(moment, "*last.next").text.startswith("{key = <no memory at 0x0>")
    assert replay.evaluate(moment, "grid[3]").error == "index 3 is outside 0 to 2"


@pytest.mark.parametrize("options", [{}, {"compiler": "g++"}, {"target": "s390x"}], ids=str)
def test_containers_show_their_contents(options):
    replay = replay_of("objects.cpp", **options)
    moment = visit(replay, "objects.cpp", "print")
    texts = {each.name: each.text for each in replay.variables(moment)}
    assert (texts["numbers"], texts["none"], texts["rows"]) == ("{33, 15, 4, 0, 1, 2}", "{}", "{{1, 2}, {3}}")
    assert (texts["word"], texts["sentence"]) == (
        '"short"',
        '"a string that is too long to be stored in place"',
    )
    assert [each.text for each in replay.expand(moment, "body")] == ["4", "{1.5, 2.5}"]
    assert replay.array(moment, "square").tolist() == [[1, 2], [3, 4]]
    assert [each.values[0].value for each in replay.follow("numbers[0]")][-3:] == [13, 23, 33]


@pytest.mark.parametrize("compiler", ["gfortran", "flang-22"])
def test_fortran_arrays_keep_their_bounds(compiler):
    replay = replay_of("arrays.f90", **({"compiler": tool(compiler)} if "flang" in compiler else {}))
    fills = [
        [each.value for each in visit.values]
        for visit in replay.visits(place("arrays.f90", "fill"), ["I", "j"])
    ]
    assert sorted(fills) == [[i, j] for i in range(3) for j in range(1, 5)]
    marks = _marks(replay, visit(replay, "arrays.f90", "total"))
    assert (marks["total"], marks["i"], marks["j"], marks["field"]) == (
        "reduction",
        "private",
        "private",
        "shared",
    )
    moment = visit(replay, "arrays.f90", "print")
    assert np.array_equal(replay.array(moment, "field"), [[1, 2, 3, 4], [22, 24, 26, 28], [21, 22, 23, 24]])
    column = replay.expand(moment, "field")[3]
    assert next((each.expression, each.value) for each in replay.expand(moment, column.expression)) == (
        "field(0,4)",
        4,
    )
    texts = [
        replay.evaluate(moment, each).text for each in ("field(1, 2:3)", "name", "done .and. total > 9", "z")
    ]
    assert texts == ["{24.0, 26.0}", '"abcde"', "true", "(1.5, -2.0)"]
    writes = [each.values[0].value for each in replay.follow("field(1, 4)")]
    assert writes[-2:] == [14, 28]


def test_a_shared_array_has_its_bounds_in_a_region():
    visits = replay_of("arrays.f90").visits(place("arrays.f90", "count"), ["i", "size(table)"])
    assert sorted([each.value for each in visit.values] for visit in visits) == [[i, 8] for i in range(1, 5)]


@BUILDS
def test_variables_are_marked_shared_or_private(options):
    replay = replay_of("team.c", **options)
    moment = visit(replay, "team.c", "sum", 1, thread=2)
    assert _marks(replay, moment) == {
        **dict.fromkeys(("n", "cells", "heap", "hits", "unused", "calls"), "shared"),
        **dict.fromkeys(("me", "i", "scratch"), "private"),
        "sum": "reduction",
        "offset": "firstprivate",
        "own": "threadprivate",
    }
    assert [replay.evaluate(moment, each).value for each in ("i", "sum", "unused", "own")] == [5, 4, 44, 20]
    tasks = [*replay.visits(place("team.c", "task"), ["k"])]
    assert sorted(each.values[0].value for each in tasks) == [0, 1]
    marks = _marks(replay, tasks[0].moment)
    assert (marks["k"], marks["cells"]) == ("firstprivate", "shared")
    assert _marks(replay, visit(replay, "team.c", "print"))["sum"] == ""


@BUILDS
def test_one_variable_across_all_threads(options):
    replay = replay_of("team.c", **options)
    moment = visit(replay, "team.c", "calls", 2)  # the others wait for the lock, or at the barrier
    assert [each.values[0].value for each in replay.across_threads(moment, "me")] == [0, 1, 2, 3]
    assert [each.values[0].value for each in replay.across_threads(moment, "own")] == [0, 10, 20, 30]
    assert replay.frames(replay.seek(moment.time))[-1].function == "main"


@BUILDS
def test_steps_back_retrace_the_steps_forward(options):
    replay = replay_of("kinds.c", **options)
    path = [visit(replay, "kinds.c", "scan")]
    while _line(replay, path[-1]) != line("kinds.c", "after call"):
        path.append(replay.step(path[-1]))
    assert [_line(replay, each) for each in path].count(line("kinds.c", "factorial")) == 3
    assert all(replay.step_back(later) == earlier for earlier, later in pairwise(path))
    assert replay.step(path[1], over=True) == path[-1]
    assert replay.step_back(path[-1], over=True) == path[1]
    assert replay.step_back(replay.seek(0)) is None
    assert replay.step(visit(replay, "kinds.c", "last"), over=True) in (
        None,
        replay.step(visit(replay, "kinds.c", "last")),
    )


@MACHINES
def test_a_step_stays_in_its_thread_across_a_wait(options):
    replay = replay_of("team.c", **options)
    moment, lines = visit(replay, "team.c", "sum", 1, thread=3), []
    while line("team.c", "hits") not in lines:
        moment = replay.step(moment, over=True)
        lines.append(_line(replay, moment))
    assert moment.thread == 3 and lines.count(line("team.c", "calls")) == 1
    assert _line(replay, replay.step_back(replay.step_back(moment))) in (
        line("team.c", "calls"),
        line("team.c", "calls") - 1,
    )


@BUILDS
def test_who_wrote_this(options):
    replay = replay_of("kinds.c", **options)
    moment = visit(replay, "kinds.c", "print")
    writes = [*replay.writes(moment, "total")]
    assert [each.values[0].value for each in writes] == [100, 101, 105, 114, 130, 155, 155, 41]
    assert [each.location.line for each in writes[5:]] == [
        line("kinds.c", each) for each in ("add", "same", "scan")
    ]
    assert replay.last_write(moment, "total") == writes[-1]
    assert replay.last_write(writes[-1].moment, "total") == writes[-2]
    assert _line(replay, writes[2].moment) == line("kinds.c", "add")
    assert replay.evaluate(writes[2].moment, "i").value == 2
    assert replay.last_write(moment, "squares[2]").location.line == line("kinds.c", "clear")
    assert len([*replay.writes(moment, "grid")]) == 6  # too large for the debug registers
    assert replay.last_write(moment, "greeting") is None
    cleared = replay.last_write(moment, "squares[0:16]")  # and in memory that was not mapped at first
    assert cleared.location.line == line("kinds.c", "clear")


@MACHINES
def test_a_local_has_only_the_writes_of_its_own_frame(options):
    replay = replay_of("kinds.c", **options)
    moment = visit(replay, "kinds.c", "rows")  # where `factorial` had its frames
    assert [each.values[0].value for each in replay.writes(moment, "sum")] == [0, 62.6875, 62.6875, 62.6875]
    assert replay.last_write(moment, "rows") is None
    assert [each.values[0].value for each in replay.follow("below")] == [1, 2, 6]
    assert [each.values[0].value for each in replay.follow("squares[3]")][-2:] == [9, 0]


@BUILDS
def test_writes_by_other_threads(options):
    replay = replay_of("team.c", **options)
    end = visit(replay, "team.c", "print")
    last = replay.last_write(end, "heap[5]")
    assert (last.moment.thread, last.location.line, last.values[0].value) == (2, line("team.c", "heap"), 3)
    assert sorted(each.moment.thread for each in replay.follow("calls")) == [0, 1, 2, 3]
    assert [each.values[0].value for each in replay.follow("hits")][-1] == 4
    mine = visit(replay, "team.c", "sum", thread=3)
    assert [each.values[0].value for each in replay.writes(mine, "own")] == [30]


@MACHINES
def test_what_was_optimised_out_says_so(options):
    replay = replay_of("kinds.c", optimisation=2, **options)
    variables = {each.name: each for each in replay.variables(visit(replay, "kinds.c", "print"))}
    assert variables["arguments"].is_optimised_out and variables["arguments"].text == "<optimised out>"
    assert (variables["product"].value, variables["sum"].value, variables["small"].value) == (
        24,
        62.6875,
        200,
    )
    with pytest.raises(inspector.InputError, match="-O0"):
        [*replay.follow("product")]


def test_a_line_without_code_is_refused():
    with pytest.raises(inspector.InputError, match=r"kinds.c:2: this line has no code; the nearest"):
        [*replay_of("kinds.c").visits("kinds.c:2")]
    with pytest.raises(inspector.InputError, match="no code from this file"):
        [*replay_of("kinds.c").visits(f"{PROGRAMS}/team.c:20")]


def test_values_in_s390x_vector_registers_are_those_of_unoptimised_code():
    def last_values(**options):
        replay = replay_of("vectors.c", **options)
        moment = visit(replay, "vectors.c", "store", -1)
        return [replay.evaluate(moment, name).text for name in (*"abcdefgh", "quad", "lanes")]

    z14 = {"compiler": "s390x-linux-gnu-gcc", "compiler_flags": ("-march=z14", "-fno-schedule-insns2")}
    assert last_values(target="s390x", optimisation=1, **z14) == last_values()
