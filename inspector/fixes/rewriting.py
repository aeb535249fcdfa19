"""Turns changes into replacements of text, in the manner of the file around them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from inspector.fixes.changes import AddClause, AddLine, Change, DropClause, Govern
from inspector.fixes.pragmas import C_SENTINEL, FORTRAN_SENTINEL, Pragma, directive_span
from inspector.statements.code import Code
from inspector.statements.sources import Sources
from inspector.statements.statement import Form

_NEEDS_END = ("critical", "single")


class Edit(NamedTuple):
    """Of the text between two offsets."""

    start: int
    end: int
    text: str


def edits_for(changes: Iterable[Change], sources: Sources) -> dict[str, list[Edit]]:
    """By file, in the order of its text. Raises `Unfit`."""
    edits: dict[str, list[Edit]] = defaultdict(list)
    pragmas: dict[tuple[str, int, int], Pragma] = {}
    for change in dict.fromkeys(changes):
        if isinstance(change, AddLine):
            edits[change.file].append(_added_line(sources.code(change.file), change))
        elif isinstance(change, Govern):
            edits[change.file] += _governed(sources.code(change.file), change)
        else:
            file, line, last = change.directive.lines
            code = sources.code(file)
            is_at_end = code.is_fortran and change.name == "nowait" and not change.directive.clause("nowait")
            start, end = directive_span(code, last if is_at_end else line)
            pragma = pragmas.setdefault((file, start, end), Pragma(code, code.text[start:end]))
            _rewrite(pragma, change)
    for (file, start, end), pragma in pragmas.items():
        edits[file].append(Edit(start, end, pragma.text))
    return {file: sorted(each, key=lambda edit: edit[:2]) for file, each in edits.items()}


def _rewrite(pragma: Pragma, change: AddClause | DropClause) -> None:
    if isinstance(change, AddClause):
        pragma.add(change)
    else:
        pragma.drop(change)


def _added_line(code: Code, change: AddLine) -> Edit:
    at, line = code.offset(change.line), _directive(code, change.indented_as or change.line, change.text)
    is_open = at == len(code.text) and not code.text.endswith("\n")
    return Edit(at, at, code.line_end + line if is_open else line + code.line_end)


def _governed(code: Code, change: Govern) -> Iterator[Edit]:
    first, last, line_end = code.line_at(change.start), code.line_at(change.stop - 1), code.line_end
    statements = code.between(change.start, change.stop)
    indent, head = _indent(code, first), statements[0].parent
    opening, ending = [_directive(code, first, change.text)], []
    if code.is_fortran and change.text.startswith(_NEEDS_END):
        ending.append(_directive(code, first, f"end {change.text}"))
    elif (
        not code.is_fortran
        and sum(each.parent is head for each in statements if each.form is not Form.ELSE) > 1
    ):
        opening, ending = [*opening, f"{indent}{{"], [f"{indent}}}"]
    before = code.text[code.offset(first) : change.start]
    lead = ""
    if code.is_fortran and head and head.form is Form.IF and not head.text.endswith("then"):
        spell = str.upper if code.text[head.start] == "I" else str.lower
        indent = _indent(code, code.line_at(head.start))
        ending.append(indent + spell("end if"))
        opening = [f"  {each}" if each[0] == " " else each for each in opening]
        yield Edit(head.end, change.start, line_end.join([spell(" then"), *opening, f"{indent}  "]))
    elif before.strip() and not (code.is_fortran and before.strip().isdecimal()):
        lead = line_end.join(["", *opening, f"{indent}  "])
        yield Edit(change.start - len(before) + len(before.rstrip()), change.start, lead)
    else:
        yield Edit(code.offset(first), code.offset(first), line_end.join([*opening, ""]))
    if ending:
        is_followed = any(each.start >= change.stop for each in code.on_line(last))
        at = change.stop if is_followed or lead else code.offset(last) + len(code.line(last))
        yield Edit(at, at, line_end.join(["", *ending]) + line_end * is_followed)


def _directive(code: Code, line: int, text: str) -> str:
    """It is spelt like the nearest one, and indented if that is."""
    sentinel = FORTRAN_SENTINEL if code.is_fortran else re.compile(f"(?m)^{C_SENTINEL.pattern}")
    nearest = min(
        sentinel.finditer(code.text), key=lambda each: abs(each.start() - code.offset(line)), default=None
    )
    model = nearest[0].lstrip("\ufeff") if nearest else "!$omp" if code.is_fortran else "#pragma omp"
    if "OMP" in model:
        text = re.sub(r"^[a-z ]+", lambda words: words[0].upper(), text)
    indent = _indent(code, line) if model[0].isspace() and not code.is_fixed_form else ""
    return f"{indent}{model.strip()} {text}"


def _indent(code: Code, line: int) -> str:
    text = code.line(line)
    if code.is_fortran:
        text = re.sub(r"^[ \d]+", lambda label: " " * len(label[0]), text)
    return text[: len(text) - len(text.lstrip())]
