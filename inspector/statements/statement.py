"""One statement of C, C++ or Fortran, in the tree of those that govern it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

_BRACKET = re.compile(r"[][(){}]")


class Form(Enum):
    SIMPLE = auto()
    IF = auto()
    ELSE = auto()  # also `else if`, `case` in Fortran, and `catch`
    LOOP = auto()
    BLOCK = auto()
    SCOPE = auto()  # a function, a type, a namespace or a module


@dataclass(eq=False)
class Statement:
    """Of one that governs others, `text` and `end` are those of its head."""

    form: Form
    start: int  # offsets in the file
    end: int
    text: str  # on one line, without comments or the insides of literals; Fortran in lower case
    parent: "Statement | None"
    stop: int = 0  # past all that it governs

    def __post_init__(self) -> None:
        self.stop, self.text = self.end, " ".join(self.text.split())

    def ancestors(self) -> Iterator["Statement"]:
        """The innermost first."""
        each = self.parent
        while each:
            yield each
            each = each.parent

    def holds(self, other: "Statement") -> bool:
        return self.start <= other.start < self.stop


def blank(text: str) -> str:
    """Offsets and lines stay as they are."""
    return re.sub(r"[^\n]", " ", text)


def closing(text: str, opening: int) -> int:
    """The offset of the bracket that closes the one at `opening`."""
    depth = 0
    for bracket in _BRACKET.finditer(text, opening):
        depth += 1 if bracket[0] in "([{" else -1
        if not depth:
            return bracket.start()
    return len(text)


def outermost(text: str) -> str:
    """With what lies in brackets replaced by `#`, so that a search finds only the outermost operators."""
    parts: list[str] = []
    position = 0
    while opening := re.compile(r"[\[({]").search(text, position):
        end = closing(text, opening.start())
        parts += text[position : opening.end()], "#" * (end - opening.end()), text[end : end + 1]
        position = end + 1
    return "".join(parts) + text[position:]


def split(text: str, separator: str) -> list[str]:
    """At the outermost matches of a pattern."""
    cuts = [0, *(edge for found in re.finditer(separator, outermost(text)) for edge in found.span()), None]
    return [text[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True)]
