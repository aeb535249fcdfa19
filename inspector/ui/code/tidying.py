"""Makes IR and assembly readable, a line at a time. Lines keep their numbers."""

import re
from typing import NamedTuple

from inspector.ir.names import demangle

_DEBUG_LINES = ("    #dbg_", "!", "  call void @llvm.dbg.", "  tail call void @llvm.dbg.")
_ATTACHMENTS = re.compile(r"(?:,? ![\w.]+ !\d+)+(?=(?: \{)?$)|(?<=^declare) !dbg !\d+")
_STRING_OR_SYMBOL = re.compile(r'"(?:[^"\\]|\\.)*"|(@?)\b(_[ZRQ][\w$]+)([\w.$]*)')


class Tidying(NamedTuple):
    hide_metadata: bool = False
    demangle: bool = False

    def shown(self, lines: list[str]) -> "list[int] | range":
        """Their numbers, from 1."""
        if not self.hide_metadata:
            return range(1, len(lines) + 1)
        return [number for number, line in enumerate(lines, 1) if not line.startswith(_DEBUG_LINES)] or [1]

    def rewrite(self, line: str) -> str:
        if self.hide_metadata and "!" in line:
            line = _ATTACHMENTS.sub("", line)
        return _STRING_OR_SYMBOL.sub(_readable, line) if self.demangle and "_" in line else line


def _readable(found: re.Match[str]) -> str:
    sigil, symbol, suffix = found.groups()
    if not symbol or (name := demangle(symbol)) == symbol:
        return found[0]
    return f'@"{name}{suffix}"' if sigil else name + suffix
