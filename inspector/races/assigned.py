"""Names a variable from the source line that writes it, for code whose probes carry no names."""

import re
from itertools import islice
from pathlib import Path

from inspector.model.location import Location

_BRACKETS = re.compile(r"\[[^][]*\]")
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"|/\*.*?\*/|//.*')
_VARIABLE = r"\*?[A-Za-z_]\w*(?:\[\]|\([^()]*\)|(?:\.|->|%)\w+)*"
_WRITE = re.compile(
    rf"({_VARIABLE})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?![=>])|\+\+|--)|(?:\+\+|--)\s*({_VARIABLE})"
)
_LONGEST_LINE = 500


def assigned_at(place: Location) -> str:
    """Empty unless the line's file can be read, and the line changes just one variable."""
    path = Path(place.file)
    if not place.line or not path.is_file():
        return ""
    try:
        with path.open(errors="replace") as file:
            line = next(islice(file, place.line - 1, None), "")
    except OSError:
        return ""
    code = _BRACKETS.sub("[]", _NOT_CODE.sub("", line[:_LONGEST_LINE]))
    written = {"".join(names) for names in _WRITE.findall(code)}
    return written.pop() if len(written) == 1 else ""
