"""What a race's report says: the element, the stacks, and which races are one finding."""

import re

import pytest

from tests.oracles import tool
from tests.races.support import PROGRAMS, findings_of, races_in


def marked_elements(path):
    """By line: the element, and the line of its declaration or allocation."""
    lines = [*enumerate(path.read_text().splitlines(), 1)]
    origins = {label[1]: number for number, line in lines if (label := re.search(r"(?://|!) (\w+)$", line))}
    marks = ((number, re.search(r"names: (\S+) (\w+)$", line)) for number, line in lines)
    return {number: (mark[1], origins[mark[2]]) for number, mark in marks if mark}


@pytest.mark.parametrize(
    ("name", "compiler", "target"),
    [
        ("elements.c", None, None),
        ("elements.c", None, "s390x"),
        ("elements.c", "gcc", None),
        ("elements.c", "s390x-linux-gnu-gcc", "s390x"),
        ("elements.cpp", None, None),
        ("elements.cpp", None, "s390x"),
        ("elements.cpp", "g++", None),
        ("elements.f90", "gfortran", None),
    ],
)
def test_a_race_names_its_element_as_the_owner_does(name, compiler, target):
    path = PROGRAMS / name
    races = races_in(findings_of(path, compiler=compiler and tool(compiler), target=target))
    found = {
        race.locations[0].line: (
            race.memory.expression,
            race.memory.allocated_at and race.memory.allocated_at.line,
        )
        for race in races
    }
    assert found == marked_elements(path)
    assert len(races) == len(found)
