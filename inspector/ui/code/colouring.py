"""Colours one line at a time, so that a text's length costs nothing until it is scrolled to."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from pygments.lexer import Lexer
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype
from PySide6.QtGui import QColor, QTextCharFormat, QTextLayout

from inspector.ui import theme

# The first that holds a token gives the name of its colour in the theme.
_COLOURS = (
    (Comment.Preproc, "keyword"),
    (Comment.PreprocFile, "string"),
    (Comment, "comment"),
    (Keyword.Type, "type"),
    (Keyword, "keyword"),
    (Name.Function, "function"),
    (Name.Label, "type"),
    (Name.Variable, "variable"),
    (Name.Constant, "number"),
    (Name.Builtin, "number"),
    (Name.Decorator, "muted"),
    (Name.Attribute, "muted"),
    (Number, "number"),
    (String, "string"),
)
_C_FAMILY = {"C", "C++", "Rust"}
_FORTRAN_DIRECTIVE = re.compile(r"(?:\s*!|[c*])\$omp\b", re.IGNORECASE)
_COMMENT_OR_STRING = re.compile(r"""//.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)'|(/\*(?s:.*?)(?:\*/|\Z))""")


def coloured_runs(lexer: Lexer, line: str, in_comment: bool = False) -> Iterator[tuple[int, int, QColor]]:
    """The start, length and colour of each part that is not plain text."""
    if lexer.name.startswith("Fortran") and _FORTRAN_DIRECTIVE.match(line):  # Pygments sees a comment
        yield 0, len(line), theme.colours().keyword
        return
    opening = "/* " * in_comment
    for position, token, text in lexer.get_tokens_unprocessed(f"{opening}{line}\n"):
        if name := _colour_name(token):
            start = max(position - len(opening), 0)
            yield start, position + len(text) - len(opening) - start, getattr(theme.colours(), name)


def coloured_formats(lexer: Lexer | None, line: str, in_comment: bool) -> list[QTextLayout.FormatRange]:
    formats = []
    for start, length, colour in coloured_runs(lexer, line, in_comment) if lexer else ():
        run = QTextLayout.FormatRange()
        run.start, run.length, run.format = start, length, QTextCharFormat()
        run.format.setForeground(colour)
        formats.append(run)
    return formats


@cache
def _colour_name(token: _TokenType) -> str | None:
    return next((name for family, name in _COLOURS if is_token_subtype(token, family)), None)


class BlockComments:
    """Which lines begin inside a `/* */` comment: the one thing that a line alone does not show."""

    def __init__(self, text: str, lexer: Lexer | None) -> None:
        self._bounds: list[int] = []  # the first such line of each comment, and the one after its last
        line, position = 1, 0
        for found in _COMMENT_OR_STRING.finditer(text) if lexer and lexer.name in _C_FAMILY else ():
            if found[1] and "\n" in found[1]:
                line += text.count("\n", position, found.start())
                position = found.start()
                self._bounds += [line + 1, line + found[1].count("\n") + 1]

    def __contains__(self, line: int) -> bool:
        return bisect_right(self._bounds, line) % 2 == 1
