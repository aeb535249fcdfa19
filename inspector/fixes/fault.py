"""A finding beside its source."""

import re
from collections.abc import Iterator
from functools import cached_property

from inspector.model.cause import Cause
from inspector.model.directive import Directive
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.statements.code import Code
from inspector.statements.sources import Sources
from inspector.statements.uses import Role, Use, assignment, uses_of, variable_of


class Fault:
    def __init__(self, finding: Finding, cause: Cause, sources: Sources) -> None:
        self.finding, self.cause, self.sources = finding, cause, sources
        self.stacks = [item.stack for item in finding.evidence[:2] if item.stack]
        self.nests = [sources.nest(stack) for stack in self.stacks]
        self.root = re.split(r"\W", cause.variable)[0]  # what a clause can name
        self.origin = finding.memory.allocated_at if finding.memory else None

    @cached_property
    def constructs(self) -> list[Directive]:
        """Around both accesses, from the one that the cause blames outwards."""
        common = [each for each in self.nests[0] if each in self.nests[-1]] if self.nests else []
        blamed = [index for index, each in enumerate(common) if each.location == self.cause.place]
        return common[min(blamed, default=0) :]

    def uses(self) -> Iterator[tuple[Code, Use]]:
        """At the finding's lines. A callee has its own name for the variable."""
        for file, line in dict.fromkeys((each.file, each.line) for each in self.finding.locations):
            code = self.sources.code(file)
            statements = code.on_line(line)
            found = uses_of(self.cause.variable, statements)
            if not found and self._is_written_at(Location(file, line)):
                targets = {variable_of(each[0]) for each in map(assignment, statements) if each}
                found = [
                    use for name in targets for use in uses_of(name, statements) if use.role is not Role.READ
                ]
            yield from ((code, use) for use in found)

    def _is_written_at(self, place: Location) -> bool:
        """An update may be reported by its read."""
        code = self.sources.code(place.file)
        return any(
            each and (each[1] or variable_of(each[0]) in each[2])
            for each in map(assignment, code.on_line(place.line))
        )
