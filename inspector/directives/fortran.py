"""The directives of Fortran in free or fixed form."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from inspector.directives.preprocessed import own_lines
from inspector.directives.syntax import OF_LOOP, has_body, parse_directive
from inspector.model.directive import Directive, Lines
from inspector.model.location import Location

_CODE = re.compile(r"""(?:[^'"!]|'[^']*'?|"[^"]*"?)*""")
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")
_FREE = re.compile(r"\s*(!\$omp(?=[\s&])|!\$(?=[\s&])|)\s*&?(.*)")
_FIXED = re.compile(r"(?:([c*!]\$omp)|(?:[c*!]\$|)([ \d]*?))(?:(?<=^.{5})(.)|\t([1-9]?))(.*)")
_INCLUDE = re.compile(r"""\s*(?:!\$\s+)?include\s*['"](.+?)['"]\s*(?:!.*)?$""", re.IGNORECASE)
_LABEL = re.compile(r"(\d*)\s*(?:\w+\s*:(?!:)\s*)?(.*)")
DO = re.compile(r"do(?:\s*(\d+))?(?:\s*,?\s*(?:while\s*\(.*\)|concurrent\b.*|\w+\s*=.*,.*)|)")
_END_DO = re.compile(r"end\s*do\b\s*\w*")
_PROCEDURE = re.compile(
    r"(?!end\s*)(?:[\w*]+\s*(?:\(.*?\))?\s*)??(?:\w+\s+)*(?:subroutine|function|program)\s+(\w+)"
)
_END_PROCEDURE = re.compile(r"end(?:\s*(?:subroutine|function|program|procedure|(?:sub)?module)\b.*)?")
_DEEPEST_INCLUDE = 16

# Gives the path and the text of the file that an `include` line names, if it is found.
Include = Callable[[str], tuple[str, str] | None]


class Statement(NamedTuple):
    file: str
    first: int
    last: int
    is_directive: bool
    label: str
    text: str  # in lower case


def fortran_directives(text: str, path: str, columns: int | None, include: Include) -> list[Directive]:
    """`columns` is the length of a line in fixed form, and None for free form."""
    statements = statements_of(text, path, columns, include)
    procedures = list(procedures_of(statements))
    calls = "\n".join(each.text for each in statements if not _END_PROCEDURE.fullmatch(each.text))
    mentions = Counter(re.findall(r"\w+", calls))
    directives = []
    for position, statement in enumerate(statements):
        if statement.is_directive and not statement.text.startswith("end"):
            start, end, name = next(
                (each for each in procedures if each[0] <= position <= each[1]), (0, 0, "")
            )
            directive = parse_directive(statement.text, Location(statement.file, statement.first, name))
            last = construct_end(statements, position, directive) if has_body(directive) else position
            directives.append(
                replace(
                    directive,
                    last_line=_lines(statements[position : last + 1]).last,
                    function_lines=_lines(statements[start : end + 1]) if end else None,
                    is_called=mentions[name] > 1,
                )
            )
    return directives


def statements_of(text: str, path: str, columns: int | None, include: Include) -> list[Statement]:
    lines = _with_includes(text, path, include)
    return list(_statements(_fixed_form(lines, columns) if columns else _free_form(lines)))


def _lines(statements: list[Statement]) -> Lines:
    file = statements[0].file
    return Lines(file, statements[0].first, max(each.last for each in statements if each.file == file))


def _with_includes(text: str, path: str, include: Include, depth: int = 0) -> Iterator[tuple[str, int, str]]:
    for file, number, line in own_lines(text, path):
        if (named := _INCLUDE.match(line)) and depth < _DEEPEST_INCLUDE and (found := include(named[1])):
            yield from _with_includes(found[1], found[0], include, depth + 1)
        else:
            yield file, number, line.lower()


def _free_form(lines: Iterable[tuple[str, int, str]]) -> Iterator[tuple[Statement, bool]]:
    """Each line that holds code, and whether it continues the one before."""
    continues = False
    for file, number, line in lines:
        sentinel, rest = _FREE.findall(line)[0]
        if code := _CODE.findall(rest)[0].rstrip():
            yield Statement(file, number, number, sentinel == "!$omp", "", code.removesuffix("&")), continues
            continues = code.endswith("&")


def _fixed_form(lines: Iterable[tuple[str, int, str]], columns: int) -> Iterator[tuple[Statement, bool]]:
    for file, number, line in lines:
        if (fields := _FIXED.match(line[:columns])) and (code := _CODE.findall(fields[5])[0]).strip():
            continues = (fields[3] or fields[4] or " ") not in " 0"
            yield (
                Statement(file, number, number, bool(fields[1]), "", f"{fields[2] or ''} {code}"),
                continues,
            )


def _statements(lines: Iterable[tuple[Statement, bool]]) -> Iterator[Statement]:
    joined: list[Statement] = []
    for line, continues in lines:
        if continues and joined:
            joined[-1] = joined[-1]._replace(last=line.last, text=f"{joined[-1].text} {line.text}")
        else:
            joined.append(line)
    for whole in joined:
        if whole.is_directive:
            yield whole._replace(text=whole.text.strip())
            continue
        for part in filter(None, map(str.strip, _STRING.sub("''", whole.text).split(";"))):
            label, text = _LABEL.findall(part)[0]
            yield whole._replace(label=label.lstrip("0"), text=text)


def procedures_of(statements: list[Statement]) -> Iterator[tuple[int, int, str]]:
    """The first and last statement and the name of each, the inner before the outer."""
    opened: list[tuple[int, str]] = []
    outside = 0  # a main program need not begin with `program`
    for position, statement in enumerate(statements):
        if statement.is_directive:
            continue
        if _END_PROCEDURE.fullmatch(statement.text):
            start, name = opened.pop() if opened else (outside, "")
            yield start, position, name
            outside = outside if opened or name else position + 1
        elif begun := _PROCEDURE.match(statement.text):
            opened.append((position, begun[1]))


def construct_end(statements: list[Statement], start: int, directive: Directive) -> int:
    """The last statement of a construct."""
    words = directive.name.split()
    if words[-1] in OF_LOOP:
        last = _loop_end(statements, start)
    elif words == ["atomic"]:
        last = start + 1 + bool(directive.clause("capture"))
    else:
        return _block_end(statements, start, directive.name)
    ends = any(_name(each) == f"end {directive.name}" for each in statements[last + 1 : last + 2])
    return last + ends


def _loop_end(statements: list[Statement], start: int) -> int:
    labels: list[str] = []  # of the open loops; empty for those that `end do` closes
    for position in range(start, len(statements)):
        statement = statements[position]
        if statement.is_directive:
            continue
        if loop := DO.fullmatch(statement.text):
            labels.append((loop[1] or "").lstrip("0"))
        elif statement.label and statement.label in labels:
            del labels[labels.index(statement.label) :]
        elif _END_DO.fullmatch(statement.text):
            del labels[-1:]
        if not labels:
            return position
    return start


def _block_end(statements: list[Statement], start: int, name: str) -> int:
    is_block = any(statement.text == "block" for statement in statements[start + 1 : start + 2])
    depth = 0
    for position in range(start + 1, len(statements)):
        statement, found = statements[position], _name(statements[position])
        if is_block:  # it needs no `end` directive
            depth += (statement.text == "block") - bool(re.match(r"end\s*block\b", statement.text))
            if not depth:
                return position
        elif name == "section":
            if not depth and (found == name or (found.startswith("end") and found.endswith("sections"))):
                return position - 1
            depth += (-1 if found.startswith("end") else 1) * found.endswith("sections")
        elif found == f"end {name}" and not depth:
            return position
        else:
            depth += (found == name) - (found == f"end {name}")
    return start


def _name(statement: Statement) -> str:
    """Of a directive that begins or ends a construct; else empty."""
    if not statement.is_directive:
        return ""
    directive = parse_directive(statement.text, Location())
    return directive.name if has_body(directive) or directive.name.startswith("end") else ""
