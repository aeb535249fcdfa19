"""A preprocessor's output, traced back to the user's files."""

import os
import re
from collections.abc import Iterator

from inspector.toolchain.headers import is_system_file
from inspector.toolchain.sources import unescaped
from inspector.wording import as_text

_MARKER = re.compile(r'^# (\d+) "((?:\\.|[^"\\])*)".*\n', re.MULTILINE)


def own_lines(text: str, path: str) -> Iterator[tuple[str, int, str]]:
    """The file, number and text of each line that is not blank and not a system header's."""
    return ((file, number, line) for _, file, number, line in indexed_lines(text, path))


def indexed_lines(text: str, path: str) -> Iterator[tuple[int, str, int, str]]:
    """The same, after each one's index among the lines of `text`."""
    pieces, start = ["1", path, *_MARKER.split(text)], 0
    for first, name, piece in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if not is_system_file(name) and not piece.isspace():
            file = as_text(os.path.abspath(unescaped(name) if name is not path else path))  # noqa: PTH100
            for offset, line in enumerate(piece.split("\n")):
                if line.strip():
                    yield start + offset, file, int(first) + offset, line
        start += piece.count("\n") + 1
