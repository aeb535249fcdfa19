"""How a variable is declared, as far as the text above its use tells."""

import re
from typing import NamedTuple

from inspector.statements.code import Code
from inspector.statements.statement import Form, Statement, outermost, split
from inspector.statements.uses import subscripts

_FORTRAN_TYPE = re.compile(
    r".*::|(?:real|integer|logical|complex|character|double ?\w+|dimension)\b(?: ?\* ?\d+| ?\(#*\))?"
)
_C_TYPE = re.compile(r"(?!(?:return|delete|throw|else)\b)(?:[\w:]+(?:<.*>)?[ *&]+)+(?=\w)")


class Declaration(NamedTuple):
    extents: list[str]  # empty unless it is an array
    is_initialised: bool


def declared_by(statement: Statement, is_fortran: bool) -> dict[str, Declaration]:
    text = statement.text
    head = (_FORTRAN_TYPE if is_fortran else _C_TYPE).match(outermost(text))
    if not head or statement.form is not Form.SIMPLE:
        return {}
    shared = re.search(r"dimension ?\((.*)\)", text[: head.end()]) if is_fortran else None
    found = {}
    for entity in split(text[head.end() :], ","):
        declarator, *value = split(entity, "=")
        if name := re.match(r"[ *&]*(\w+)", declarator):
            bounds = subscripts(declarator) if is_fortran or "[" in declarator else []
            bounds = bounds or ([shared[1]] if shared else [])
            extents = [extent for each in bounds for extent in split(each, ",")]
            found[name[1]] = Declaration(extents, bool(value))
    return found


def declaration_of(code: Code, name: str, line: int) -> Declaration | None:
    """The nearest one that is visible at the line."""
    at = code.offset(line)
    for statement in reversed(code.between(0, at)):
        is_visible = name in statement.text and (not statement.parent or statement.parent.stop > at)
        if is_visible and (found := declared_by(statement, code.is_fortran).get(name)):
            return found
    return None
