"""The statements of Fortran as it is written, in free or fixed form."""

import re
from collections.abc import Iterator

from inspector.statements.statement import Form, Statement, blank, closing

_LITERAL_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|!.*""")
_CONDITIONAL = re.compile(r"^(\s*!\$|[c*]\$)(?=[ \d&])")
_FIXED_CONTINUATION = re.compile(r" {5}[^ 0]|\t[1-9]")
_PREFIX = re.compile(r"\s*(\d*)\s*(?:\w+\s*:(?!:)\s*)?")
_DO = re.compile(r"do(?:\s*(\d+))?(?:\s*,?\s*(?:while\s*\(.*\)|concurrent\b.*|\w+\s*=.*,.*)|)")
_END = re.compile(
    r"end(?:\s*(?:do|if|select|block|associate|subroutine|function|program|procedure|(?:sub)?module"
    r"|interface|type)\b[^=]*)?"
)
_FORMS = {
    Form.IF: re.compile(r"if\s*\(.*\)\s*then|select\s*(?:case|type|rank)\s*\(.*\)"),
    Form.ELSE: re.compile(r"else\s*if\s*\(.*\)\s*then.*|else(?: (?!where)\w+)?|case\s*(?:default|\(.*\))"),
    Form.LOOP: _DO,
    Form.BLOCK: re.compile(r"block|associate\s*\(.*\)"),
    Form.SCOPE: re.compile(
        r"(?:[\w*]+\s*(?:\(.*?\))?\s*)??(?:\w+\s+)*(?:subroutine|function|program)\s+\w+.*"
        r"|(?:sub)?module\s*(?:\(.*\))?\s*\w+|(?:abstract )?interface\b[^=]*|type\s*(?:,.*)?(?:::| )\s*\w+"
    ),
}


def masked_fortran(text: str, is_fixed: bool) -> str:
    """In lower case. The end of a line that the next one continues is blank too."""
    lines: list[str] = []
    latest, goes_on = 0, False  # the last line that holds code
    for written in text.replace("\ufeff", " ").split("\n"):
        line = re.sub("[A-Z]+", lambda word: word[0].lower(), written)
        if is_fixed or not line.startswith(("c", "*")):
            line = _CONDITIONAL.sub(lambda sentinel: blank(sentinel[0]), line)
        if line.startswith(("c", "*", "#") if is_fixed else "#"):
            line = blank(line)
        if is_fixed and (mark := _FIXED_CONTINUATION.match(line)):
            line, goes_on = blank(mark[0]) + line[mark.end() :], True
        line = _LITERAL_OR_COMMENT.sub(
            lambda found: blank(found[0]) if found[0][0] == "!" else f'"{blank(found[0][2:])}"', line
        )
        if line.strip():
            if goes_on:
                lines[latest:] = (each.replace("\n", " ") for each in lines[latest:])
            latest, goes_on = len(lines), not is_fixed and line.rstrip().endswith("&")
        lines.append(line.replace("&", " ") + "\n")
    return "".join(lines)[:-1]


def fortran_statements(code: str) -> list[Statement]:
    """`code` is masked."""
    statements: list[Statement] = []
    parent: Statement | None = None
    labels: dict[Statement, str] = {}  # of loops
    for label, start, end in _pieces(code):
        text = " ".join(code[start:end].split())
        form = next((form for form, pattern in _FORMS.items() if pattern.fullmatch(text)), Form.SIMPLE)
        if _END.fullmatch(text):
            if parent:
                parent.stop, parent = end, parent.parent
        elif form is not Form.SIMPLE:
            if form is Form.ELSE and parent:
                parent.stop, parent = start, parent.parent
            statements.append(parent := Statement(form, start, end, text, parent))
            if loop := _DO.fullmatch(text):
                labels[parent] = (loop[1] or "").lstrip("0")
        elif re.match(r"if\s*\(", text) and (middle := closing(code, code.index("(", start)) + 1) < end:
            head, rest = Statement(Form.IF, start, middle, code[start:middle], parent), code[middle:end]
            head.stop = end
            statements += head, Statement(form, end - len(rest.lstrip()), end, rest, head)
        else:
            statements.append(Statement(form, start, end, text, parent))
        while label and parent and labels.get(parent) == label:
            parent.stop, parent = end, parent.parent
    return statements


def _pieces(code: str) -> Iterator[tuple[str, int, int]]:
    """The label, start and end of each statement."""
    for piece in re.finditer(r"[^\s;](?:[^\n;]*[^\s;])?", code):
        prefix = _PREFIX.match(code, *piece.span())
        assert prefix
        if prefix.end() < piece.end():
            yield prefix[1].lstrip("0"), prefix.end(), piece.end()
