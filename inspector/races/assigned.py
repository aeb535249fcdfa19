"""Names a variable from the source line that changes it, for code whose probes carry no useful names."""

import re
from itertools import islice
from pathlib import Path

from inspector.model.location import Location

_INDEX = r"\[(?:[^][]|\[[^][]*\])*\]"
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"|/\*.*?\*/|//.*')
_VARIABLE = rf"\*?\b[A-Za-z_]\w*(?:{_INDEX}|\([^()]*\)|(?:\.|->|%)\w+)*"
_WRITE = re.compile(
    rf"({_VARIABLE})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?![=>])|\+\+|--)|(?:\+\+|--)\s*({_VARIABLE})"
)
_MEMBER_CALL = re.compile(rf"({_VARIABLE})(?:\.|->)\w+\(")
_LONGEST_LINE = 500


def assigned_at(place: Location) -> str:
    """Empty unless the line can be read, and changes one variable at that column, or only one in all."""
    code = _NOT_CODE.sub(lambda text: " " * len(text[0]), _line_at(place))
    writes = list(_WRITE.finditer(code))
    here = [use for use in (*writes, *_MEMBER_CALL.finditer(code)) if use.start() < place.column <= use.end()]
    names = {re.sub(_INDEX, "[]", "".join(use.groups(""))) for use in here or writes}
    return names.pop() if len(names) == 1 else ""


def _line_at(place: Location) -> str:
    path = Path(place.file)
    if not place.line or not path.is_file():
        return ""
    try:
        with path.open(errors="replace") as file:
            return next(islice(file, place.line - 1, None), "")[:_LONGEST_LINE]
    except OSError:
        return ""
