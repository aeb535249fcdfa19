"""The program's source as text, for what its debug information does not tell."""

import re
from functools import cache
from pathlib import Path

from inspector.model.location import Location

INDEX = r"\[(?:[^][]|\[[^][]*\])*\]"
_NOT_CODE = re.compile(r"""\"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|/\*(?s:.*?)\*/|//.*""")
_VARIABLE = rf"\*?\b[A-Za-z_]\w*(?:{INDEX}|\([^()]*\)|(?:\.|->|%)\w+)*"
_WRITE = re.compile(
    rf"({_VARIABLE})\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?![=>])|\+\+|--)|(?:\+\+|--)\s*({_VARIABLE})"
)
_MEMBER_CALL = re.compile(rf"({_VARIABLE})(?:\.|->)\w+\(")
_LONGEST_LINE = 500
_LINES_BEFORE, _LINES_AFTER = 3, 1000


class SourceText:
    """Comments and literals are blank in it. A file that cannot be read is empty."""

    def __init__(self) -> None:
        self._lines = cache(_code_lines)

    def around(self, place: Location) -> tuple[str, int, int | None]:
        """Some lines, with the offsets in them of the place's line, and of its column if it has one."""
        lines, index = self._lines(place.file) if place.line else [], place.line - 1
        before = "".join(lines[max(index - _LINES_BEFORE, 0) : index])
        text = before + "".join(lines[index : index + _LINES_AFTER])
        return text, len(before), len(before) + place.column - 1 if place.column else None

    def assigned_at(self, place: Location) -> str:
        """Empty unless the line changes one variable at that column, or only one in all."""
        text, start, _ = self.around(place)
        code = text[start:].partition("\n")[0]
        writes = list(_WRITE.finditer(code))
        uses = (*writes, *_MEMBER_CALL.finditer(code))
        here = [use for use in uses if use.start() < place.column <= use.end()]
        names = {re.sub(INDEX, "[]", "".join(use.groups(""))) for use in here or writes}
        return names.pop() if len(names) == 1 else ""


def _code_lines(file: str) -> list[str]:
    """Latin-1, because columns count bytes."""
    path = Path(file)
    try:
        text = path.read_text("latin-1") if path.is_file() else ""
    except OSError:
        return []
    code = _NOT_CODE.sub(lambda literal: re.sub(r".", " ", literal[0]), text)
    return [line[:_LONGEST_LINE] + "\n" for line in code.split("\n")]
