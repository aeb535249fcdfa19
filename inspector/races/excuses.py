"""What the compiler's own code does that looks like a race, and that the implementation has to order."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from inspector.machine.probe_codes import WRITES
from inspector.model.build import Language
from inspector.model.directive import Directive
from inspector.passes.race_probes import constructs
from inspector.races.arena import Rows
from inspector.races.call_stacks import CallStacks
from inspector.races.race import Race
from inspector.races.records import Role
from inspector.toolchain.inputs import SUFFIXES


def _reads_original(pair: Rows, stacks: CallStacks) -> bool:
    """An initialiser may read `omp_orig`, and all that it owns, while another thread combines into it.

    GCC puts a barrier between the two, and Clang nothing.
    """
    return any(
        other["role"] == Role.REDUCTION
        and not access["kind"] & WRITES
        and any(
            constructs.reserved_role(frame.place.function) is constructs.Role.INITIALISER
            for frame in stacks.frames(int(access["stack"]), int(access["place"]) >> 32)
        )
        for access, other in (pair, pair[::-1])
    )


def _is_reduced_by_league(race: Race, directives: Sequence[Directive]) -> bool:
    """flang makes no copy for each team if the team's threads reduce too. They combine into the original."""
    if any(access.role != Role.REDUCTION for access in race.accesses):
        return False
    name = re.compile(rf":.*\b{re.escape(race.element.name.rpartition(':')[2])}\b", re.IGNORECASE)
    leagues = (
        each.lines
        for each in directives
        if "teams" in each.name.split()
        if any(kind == "reduction" and name.search(listed) for kind, listed in each.clauses)
    )
    return any(
        all(
            any(place.file == file and first <= place.line <= last for place in access.stack.places)
            for access in race.accesses
        )
        for file, first, last in leagues
    )


def _ends_simd_counter(race: Race, directives: Sequence[Directive]) -> bool:
    """Fortran makes a loop's variable private to the region. gfortran still copies a simd loop's out."""
    return any(
        each.name == "simd"
        and not each.clause("lastprivate")
        and not each.clause("reduction")
        and PurePath(each.location.file).suffix.lower() in SUFFIXES[Language.FORTRAN]
        and all(
            access.kind & WRITES
            and (access.place.file, access.place.line) == (each.location.file, each.location.line)
            for access in race.accesses
        )
        for each in directives
    )


def is_excused(race: Race, pair: Rows, stacks: CallStacks, directives: Sequence[Directive]) -> bool:
    return (
        _reads_original(pair, stacks)
        or _is_reduced_by_league(race, directives)
        or _ends_simd_counter(race, directives)
    )
