"""What a candidate fix is made of. `rewriting.py` turns that into text."""

from typing import NamedTuple

from inspector.model.directive import Directive


class AddClause(NamedTuple):
    """Takes the item out of the directive's clauses that would clash with the new one."""

    directive: Directive
    name: str
    item: str = ""
    modifier: str = ""  # before the colon: a reduction's operator, or the type of a map or a dependence

    def __str__(self) -> str:
        arguments = f"{self.modifier}:{self.item}" if self.modifier else self.item
        return f"{self.name}({arguments})" if arguments else self.name


class DropClause(NamedTuple):
    directive: Directive
    name: str
    item: str = ""  # empty for the whole clause


class AddLine(NamedTuple):
    """A directive that stands alone, such as `barrier`."""

    file: str
    line: int  # it goes above this one
    text: str  # what follows `omp`
    indented_as: int = 0  # a line; 0 is the one below it


class Govern(NamedTuple):
    """Puts the statements between two offsets of the file under a directive."""

    file: str
    start: int
    stop: int
    text: str


Change = AddClause | DropClause | AddLine | Govern


class Candidate(NamedTuple):
    description: str  # an imperative, without a full stop
    changes: tuple[Change, ...]
    may_serialise: bool = False  # so the copy must still be faster than one thread
    # The fault spoils the one-thread run too, so the output is compared with the copy's own on one thread.
    changes_result: bool = False


def with_clause(directive: Directive, name: str, item: str = "", modifier: str = "") -> Candidate:
    change = AddClause(directive, name, item, modifier)
    return Candidate(f"Add `{change}` at {directive.location}", (change,))
