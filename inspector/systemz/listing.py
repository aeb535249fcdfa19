"""Ties machine code back to the assembly text that it came from, so that it is shown as it was written."""

import re

from inspector.systemz.image import LINE_MARK

_LABELS = re.compile(r'\s*(?:(?:"[^"]*"|[\w.$]+):\s*)*')
_STATEMENT = re.compile(_LABELS.pattern + r"[A-Za-z]\w*(\s|$)")
_REPEATED = re.compile(r"\s*\.(?:(macro|rept|irpc?)|(endm|endr))\b\s*(\w*)", re.IGNORECASE)
_LINE_MARKER = re.compile(r'# (\d+) "(.*)"')


def with_line_marks(assembly: str) -> str:
    """Labels each instruction with its line. Macros are left alone, since a label can stand only once."""
    lines = assembly.split("\n")
    depth, macros = 0, set()
    for index, line in enumerate(lines):
        if repeated := _REPEATED.match(line):
            depth += 1 if repeated[1] else -1
            macros.add(repeated[3])
        elif not depth and _STATEMENT.match(line):
            text = statement(line)
            if ";" not in text and text.partition(" ")[0] not in macros:
                lines[index] = f'"{LINE_MARK}{index + 1}": {line}'
    return "\n".join(lines)


def written_at(assembly: str, line: int) -> tuple[str, int]:
    """The file and line from which the preprocessor took a line. The file is empty if it did not run."""
    above = assembly.split("\n", line)[:line] if _LINE_MARKER.match(assembly) else []
    for distance, marker in enumerate(map(_LINE_MARKER.match, reversed(above))):
        if marker:
            return marker[2], int(marker[1]) + distance - 1
    return "", line


def statement(line: str) -> str:
    """The instruction on a line, without labels and comment."""
    code = _LABELS.sub("", line, count=1).partition("#")[0].partition("/*")[0]
    return " ".join(code.split())
