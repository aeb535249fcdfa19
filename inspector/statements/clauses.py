"""The lists of variables in a directive's clauses."""

from collections.abc import Collection

from inspector.model.directive import Clause, Directive
from inspector.statements.statement import split
from inspector.statements.uses import variable_of

PRIVATISING = ("private", "firstprivate", "lastprivate", "reduction", "linear", "in_reduction")
MODIFIER_END = r"(?<!:):(?!:)"


def modifier(clause: Clause) -> str:
    """What stands before the colon, such as a reduction's operator."""
    return "".join(split(clause.arguments, MODIFIER_END)[:-1][:1])


def items(clause: Clause) -> list[str]:
    return split(split(clause.arguments, MODIFIER_END)[0 if clause.name == "linear" else -1], ",")


def clause_naming(directive: Directive, variable: str, names: Collection[str]) -> Clause | None:
    wanted = (each for each in directive.clauses if each.name in names)
    return next((each for each in wanted if variable in map(variable_of, items(each))), None)
