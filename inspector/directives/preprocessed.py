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
    pieces = ["1", path, *_MARKER.split(text)]
    for first, name, piece in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        if not is_system_file(name) and not piece.isspace():
            file = as_text(os.path.abspath(unescaped(name) if name is not path else path))  # noqa: PTH100
            for number, line in enumerate(piece.split("\n"), int(first)):
                if line.strip():
                    yield file, number, line
