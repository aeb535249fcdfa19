"""The text that follows `#pragma omp` or `!$omp`."""

import re
from collections.abc import Iterator

from inspector.model.directive import WITH_BODY, Clause, Directive
from inspector.model.location import Location

_TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|\w+|[()]')
_LEAF = "parallel|teams|distribute|masked|master|taskloop|for|do|loop|simd|sections|workshare"
# Fortran may leave out the blanks, as in `enddo`.
_NAME = re.compile(
    r"\s*(end ?(?=\w)|begin )?(?:(?P<words>target ?(?:enter ?data|exit ?data|data|update)|cancellation ?point"
    rf"|declare ?[a-z]+|(?:(?:target|{_LEAF}) ?)(?:(?:{_LEAF}) ?)*)\b|(?P<word>\w+))"
)
_WORD = re.compile(rf"target|enter|exit|cancellation|declare|{_LEAF}|\w+")
OF_LOOP = frozenset({"do", "for", "simd", "loop", "taskloop", "distribute"})  # the last words of such names
MOVES_DATA = ("target enter data", "target exit data", "target update")


def parse_directive(text: str, location: Location) -> Directive:
    text = " ".join(text.split())
    match = _NAME.match(text)
    if match is None:
        return Directive(location, "")
    words = [match["word"]] if match["word"] else _WORD.findall(match["words"])
    name = " ".join([*(match[1] or "").split(), *words])
    return Directive(location, name, tuple(_clauses(text[match.end() :])), location.line)


def has_body(directive: Directive) -> bool:
    if directive.name == "ordered":
        return not (directive.clause("depend") or directive.clause("doacross"))
    return directive.name.partition(" ")[0] in WITH_BODY and directive.name not in MOVES_DATA


def parenthesis_end(text: str, opening: int) -> int:
    """The position just after the parenthesis that closes the one at `opening`."""
    depth = 0
    for token in _TOKEN.finditer(text, opening):
        depth += (token[0] == "(") - (token[0] == ")")
        if not depth:
            return token.end()
    return len(text)


def _clauses(text: str) -> Iterator[Clause]:
    name, depth, start = "", 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] == "(":
            start = start if depth else token.end()
            depth += 1
        elif token[0] == ")":
            depth -= 1
            if not depth:
                yield Clause(name, text[start : token.start()].strip())
                name = ""
        elif not depth:
            if name:
                yield Clause(name)
            name = token[0]
    if name:
        yield Clause(name)
