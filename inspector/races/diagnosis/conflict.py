"""The races on one variable, beside the source that they come from."""

import re
from collections.abc import Sequence, Set
from functools import cached_property
from itertools import accumulate

from inspector.model.directive import Directive
from inspector.model.location import Location
from inspector.races.race import Access, Race
from inspector.races.records import Role
from inspector.statements import uses
from inspector.statements.code import is_fortran
from inspector.statements.sources import Sources
from inspector.statements.statement import Statement
from inspector.statements.uses import Use, assignment, uses_of, variable_of


def variable_in(race: Race) -> str:
    variable = variable_of(race.element.expression.rpartition("::")[2]).removeprefix("this->")
    return variable.lower() if is_fortran(race.later.place.file) else variable


class Conflict:
    def __init__(self, races: Sequence[Race], sources: Sources, raced_scalars: Set[str]) -> None:
        """`raced_scalars` are the other variables with a race in the same construct."""
        self.races, self.first, self.sources = races, races[0], sources
        self.raced_scalars = raced_scalars
        self.variable = variable_in(self.first)

    def nest(self, access: Access) -> list[Directive]:
        return self.sources.nest(access.stack.places)

    def construct_of(self, race: Race) -> Directive | None:
        """The one whose iterations, threads or tasks made both accesses. None if they lie in two."""
        is_of_lanes = all(each.role is Role.SIMD_LANE for each in race.accesses)
        is_of_lanes &= race.earlier.thread == race.later.thread

        def innermost(access: Access) -> Directive | None:
            around = (each for each in self.nest(access) if each.noun or each.name in ("master", "masked"))
            return next((each for each in around if is_of_lanes or each.name != "simd"), None)

        one, other = map(innermost, race.accesses)
        return one if one == other else None

    @cached_property
    def within(self) -> list[Race]:
        """Those inside one construct."""
        found = [(race, each) for race in self.races if (each := self.construct_of(race))]
        return [race for race, construct in found if construct == found[0][1]]

    @cached_property
    def parting(self) -> tuple[Location, Location] | None:
        race = self.first
        origin = None if race.memory.is_allocated else race.memory.origin
        return self.sources.parting(race.earlier.stack.places, race.later.stack.places, origin)

    @cached_property
    def has_rival_writes(self) -> bool:
        return any(race.earlier.writes and race.later.writes for race in self.within)

    def uses_at(self, access: Access) -> list[Use]:
        """Of the memory, under the name that the access's own line has for it."""
        statements = self.sources.code(access.place.file).on_line(access.place.line)
        return uses_of(self.name_at(access), statements)

    def name_at(self, access: Access) -> str:
        statements = self.sources.code(access.place.file).on_line(access.place.line)
        names = [*wholes(self.variable), *wholes(variable_of(access.name).removeprefix("this->"))]
        used = {name: found for name in names if (found := uses_of(name, statements))}
        changed = [name for name in used if any(use.role is not uses.Role.READ for use in used[name])]
        is_read = used and not access.writes
        if changed or is_read or any(_is_handed_on(name, statements) for name in used):
            return next(iter(changed or used), "")
        assignments = [each for each in map(assignment, statements) if each]
        targets = {variable_of(target) for target, operator, _ in assignments if access.writes or operator}
        return targets.pop() if len(targets) == 1 else next(iter(used), "")


def wholes(variable: str) -> list[str]:
    """`a.b.c`, `a.b` and `a`. Nothing for what is no variable's name."""
    if not re.fullmatch(r"\w+(?:(?:\.|->|%)\w+)*", variable):
        return []
    return [*accumulate(re.findall(r"\W*\w+", variable))][::-1]


def _is_handed_on(name: str, statements: Sequence[Statement]) -> bool:
    name = re.escape(name)
    call = re.compile(rf"[(,] ?(?:& ?{name}\b|{name} ?[,)+])|\b{name} ?(?:<<|>>|(?:\.|->)\w+\()")
    return any(call.search(each.text) for each in statements)
