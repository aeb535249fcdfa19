"""The statements of C and C++ as it is written, before the preprocessor."""

import re

from inspector.statements.statement import Form, Statement, blank, closing

_NOT_CODE = re.compile(
    r"""^[ \t]*#(?:\\\r?\n|/\*(?s:.*?)\*/|.)*|R"(?P<mark>\w*)\((?s:.*?)\)(?P=mark)\""""
    r"""|"(?:\\(?s:.)|[^"\\\n])*"|(?<!\d)'(?:\\.|[^'\\\n])+'|/\*(?s:.*?)\*/|//.*|\A\ufeff(?:#.*)?""",
    re.MULTILINE,
)
_START = re.compile(
    r"\s*(?:(?P<close>\})|(?P<BLOCK>\{|(?:try)\b|switch\s*\()|(?P<ELSE>(?:else\s+if|catch)\s*\(|else\b)"
    r"|(?P<IF>if\s*(?:constexpr\s*)?\()|(?P<LOOP>(?:for|while)\s*\(|do\b)"
    r"|(?P<label>case\b(?:::|[^:;])*:|\w+\s*:(?!:))|(?P<other>\S))"
)
_PUNCTUATION = re.compile(r"[;{}()]")
_OPENS_SCOPE = re.compile(
    r"(?:[])]|\b(?:const|mutable|noexcept|override)|\)\s*->[\w:<>\s*&]+)\s*$"
    r"|^[^=(]*\b(?:namespace|struct|class|union|extern)\b[^=(]*$"
)
_ELSE = re.compile(r"\s*else\b")


def masked_c(text: str) -> str:
    def mask(found: re.Match[str]) -> str:
        return f'"{blank(found[0][2:])}"' if found[0][0] in "\"'R" else blank(found[0])

    return _NOT_CODE.sub(mask, text)


def c_statements(code: str) -> list[Statement]:
    """`code` is masked."""
    statements: list[Statement] = []
    parent: Statement | None = None
    braced: set[Statement] = set()
    position = 0
    while found := _START.match(code, position):
        kind = found.lastgroup or ""
        start, position = found.span(kind)
        if kind == "label":
            continue
        if kind == "close":
            while parent and parent not in braced:
                parent = parent.parent
            if parent:
                parent.stop, parent = position, parent.parent
        else:
            form = Form.__members__.get(kind, Form.SIMPLE)
            if kind == "other":
                position = _end_of_simple(code, start)
                form = Form.SCOPE if code[position - 1] == "{" else form
            elif code[position - 1] == "(":
                position = closing(code, position - 1) + 1
            statements.append(Statement(form, start, position, code[start:position].rstrip(";{"), parent))
            if form is not Form.SIMPLE:
                parent = statements[-1]
                braced |= {parent} if code[position - 1 : position] == "{" else set()
                continue
        while parent and parent not in braced:
            ended, parent = parent, parent.parent
            ended.stop = position
            if ended.form in (Form.IF, Form.ELSE) and _ELSE.match(code, position):
                break
    return statements


def _end_of_simple(code: str, start: int) -> int:
    """Past its semicolon, or past the brace that opens a body."""
    position, depth = start, 0
    while found := _PUNCTUATION.search(code, position):
        position, mark = found.end(), found[0]
        depth += (mark == "(") - (mark == ")")
        if mark == "}":
            return found.start()
        if mark == ";" and depth <= 0:
            return position
        if mark == "{":
            if _OPENS_SCOPE.search(code[max(start, position - 200) : found.start()]):
                return position
            position = closing(code, found.start()) + 1
    return len(code)
