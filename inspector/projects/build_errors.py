"""The compilers' errors in a build's output."""

import os
import re
from pathlib import Path

from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.toolchain.process import PLACED_ERROR

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_ENTERED = re.compile(r"Entering directory [`'‘](.*)['’]")  # noqa: RUF001
_MOST_ERRORS = 200


def without_colours(output: str) -> str:
    return _COLOUR.sub("", output)


def build_errors(output: str, folder: Path) -> list[Finding]:
    """A compiler names a file as it was given, from a folder that make or Ninja may have announced."""
    output, errors = without_colours(output), dict[Finding, None]()
    for error in PLACED_ERROR.finditer(output):
        entered = [folder / name for name in reversed(_ENTERED.findall(output, 0, error.start()))]
        name = error["file"].strip()  # pip indents
        paths = (each / name for each in (*entered, folder, *sorted(folder.glob("*/"))))
        path = os.path.normpath(next(filter(os.path.isfile, paths), folder / name))
        place = Location(path, int(error["line"]), column=int(error["column"] or 0))
        message = error["message"].removesuffix(" at (1)")
        errors[Finding(FindingKind.BUILD_ERROR, Severity.ERROR, message, (place,))] = None
        if len(errors) == _MOST_ERRORS:
            break
    return [*errors]
