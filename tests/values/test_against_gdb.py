"""gdb debugs the same sources, built by Debian's compilers and run on the real runtimes."""

import pytest

from tests.oracles import tool
from tests.values.support import gdb_values, place, replay_of

KINDS = {
    "factorial": ["n", "below", "n * below - 30", "-7 / n", "-7 % n"],
    "rows": ["row", "scale", "sum", "line[columns - 1]", "line[1] * scale", "sizeof(sum)"],
    "inner": ["negative", "i", "squares[i]", "*squares", "total", "*(squares + i) > 4 ? i : -i"],
    "print": [
        *(
            "list->key",
            "list->next->at.x",
            "(*list).at.y",
            "last.low",
            "last.high",
            "first.high",
            "last.whole",
        ),
        *("flag", "name[1]", "letter", "small", "large", "negative", "wide", "greeting[4]", "grid[1][1]"),
        *(
            "colour == BLUE",
            "list->next == &last",
            "(int)sum",
            "small << 2 | 1",
            "!count",
            "&grid[1][2] - &grid[0][0]",
        ),
    ],
}
TEAM = {
    "twice": ["value", "result"],
    "own": ["me", "offset", "n"],
    "print": ["sum", "cells[7]", "heap[7]", "calls", "hits", "own"],
}
OBJECTS = {
    "weigh": ["i", "count", "weight", "masses[i]", "this->id", "id", "physics::gravity"],
    "first": ["numbers[0]", "numbers.size()", "rows[0][1]", "square[1][0]", "body->masses[1]", "*shared"],
}
ARRAYS = {
    "scale": ["factor", "steps"],
    "print": [
        "total",
        "field(2, 3)",
        "field(1, 4)",
        "fixed(-1)",
        "cells(2)%mass(1)",
        "cells(1)%id",
        "steps",
        "size(field)",
    ],
}


def _rounded(values):
    return [float(f"{each:.7g}") if isinstance(each, float) else each for each in values]


def _compare(folder, name, oracle, marks, flags=("-O0",), **options):
    wanted = {place(name, mark): expressions for mark, expressions in marks.items()}
    theirs, replay = gdb_values(folder, oracle, name, wanted, *flags), replay_of(name, **options)
    for where, expressions in wanted.items():
        ours = [[each.value for each in visit.values] for visit in replay.visits(where, expressions)]
        assert ours
        assert sorted(map(_rounded, ours)) == sorted(map(_rounded, theirs[where])), where


@pytest.mark.parametrize("options", [{}, {"compiler": "gcc"}, {"target": "s390x"}], ids=str)
@pytest.mark.parametrize(("name", "marks"), [("kinds.c", KINDS), ("team.c", TEAM)])
def test_c(tmp_path, name, marks, options):
    _compare(tmp_path, name, tool("gcc"), marks, **options)


@pytest.mark.parametrize("options", [{}, {"compiler": "g++"}, {"target": "s390x"}], ids=str)
def test_cxx(tmp_path, options):
    _compare(tmp_path, "objects.cpp", tool("g++"), OBJECTS, **options)


def test_fortran(tmp_path):
    _compare(tmp_path, "arrays.f90", tool("gfortran"), ARRAYS)


def test_optimised_code_has_the_values_that_gdb_has(tmp_path):
    marks = {
        "factorial": ["n", "below"],
        "last": ["product", "large", "negative", "small", "letter", "total"],
    }
    wanted = {place("kinds.c", mark): expressions for mark, expressions in marks.items()}
    theirs = gdb_values(tmp_path, tool("gcc"), "kinds.c", wanted, "-O1")
    replay = replay_of("kinds.c", compiler="gcc", optimisation=1)
    for where, expressions in wanted.items():
        visits = replay.visits(where, expressions)
        assert [
            [None if each.is_optimised_out else each.value for each in visit.values] for visit in visits
        ] == theirs[where]
