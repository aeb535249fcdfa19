"""Random loops and task graphs, compiled and checked, against a comparison of all pairs of accesses.

`RANDOM_PROGRAMS=20` tries twenty programs, and `RANDOM_PROGRAMS=20:40` the next twenty.
"""

import os
from random import Random

import pytest

from tests.races.random_programs import TEAM_SIZE, races_of, random_case
from tests.races.random_sources import CSource, array_name
from tests.races.support import findings_of, races_in

SEEDS = range(*map(int, os.environ.get("RANDOM_PROGRAMS", "1").split(":")))
CASES = 40


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("language", "compiler"), [pytest.param(CSource, None, id="clang")])
def test_the_arrays_that_race_are_reported_and_no_others(language, compiler, seed, tmp_path):
    random = Random(seed)
    cases = [random_case(random) for _ in range(CASES)]
    path = tmp_path / f"random{language.suffix}"
    path.write_text("\n".join([*language(cases).lines, ""]))
    allowed, required = {}, set()
    for number, case in enumerate(cases):
        for race in races_of(case):
            name = array_name(number, race.array)
            allowed[frozenset(access.line for access in race.accesses)] = name
            required |= {name} if race.is_certain else set()
    assert CASES < len(required) < 4 * CASES

    races = races_in(findings_of(path, threads=TEAM_SIZE, compiler=compiler))
    reported = {frozenset(place.line for place in race.locations[:2]): race for race in races}
    assert [race.message for lines, race in reported.items() if lines not in allowed] == [], path
    assert required - {allowed[lines] for lines in reported} == set(), path
