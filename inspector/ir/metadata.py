"""Numbered metadata: debug locations and alias tags."""

import os.path
import re
from collections.abc import Set
from functools import cached_property

from inspector.ir.syntax import unquote

_NODE = re.compile(r"\n(!\d+) = (.*)")
_LINE = re.compile(r"[( ]line: (\d+)")
_LOCATION = re.compile(r"(?:distinct )?!DILocation\(line: (\d+)(?:, column: \d+)?, scope: (!\d+)")
_FILE = re.compile(r"[( ]file: (!\d+)")
_PATH = re.compile(r'filename: ("[^"]*"), directory: ("[^"]*")')
_INLINED_AT = re.compile(r" inlinedAt: (!\d+)")
_SCOPE = re.compile(r"[( ]scope: (!\d+)")
_NAME = re.compile(r'[( ](?:name|linkageName): ("[^"]*")')
_FIRST_OPERAND = re.compile(r"!\{(!\d+)")
_VTABLE_TYPE = '!"vtable pointer"'


class Metadata:
    """Nodes are named as the text names them, such as `!12`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._files: dict[str, str] = {}

    @cached_property
    def nodes(self) -> dict[str, str]:
        """What stands after each node's `=`."""
        return dict(_NODE.findall(self._text))

    def listed(self, name: str) -> str:
        """The nodes that named metadata, such as `llvm.module.flags`, lists: one on each line."""
        found = re.search(rf"\n!{re.escape(name)} = !\{{(.*)\}}", self._text)
        return "\n".join(self.nodes.get(node, "") for node in found[1].split(", ")) if found else ""

    def place(self, node: str) -> tuple[str, int]:
        """The file and line of a location or a subprogram; ("", 0) for any other node, or none."""
        text = self.nodes.get(node, "") if node else ""
        if location := _LOCATION.match(text):
            return self._files.get(location[2]) or self._file_of(location[2]), int(location[1])
        line = _LINE.search(text)
        return (self._file_of(node), int(line[1])) if line else ("", 0)

    def locations_at(self, places: Set[tuple[str, int]]) -> set[str]:
        """The locations that have one of these as their `place`."""
        lines = "|".join({str(line) for _, line in places})
        pattern = rf"\n(!\d+) = (?:distinct )?!DILocation\(line: (?:{lines}),"
        return {node for node in re.findall(pattern, self._text) if self.place(node) in places}

    def inlined_at(self, node: str) -> str:
        """The location of the call that this location was inlined into; empty if there is none."""
        caller = _INLINED_AT.search(self.nodes.get(node, ""))
        return caller[1] if caller else ""

    def subprogram_of(self, node: str) -> str:
        """The subprogram that a location or a block lies in; empty if there is none."""
        seen = set()
        while node not in seen and "!DISubprogram(" not in (text := self.nodes.get(node, "")):
            seen.add(node)
            node = scope[1] if (scope := _SCOPE.search(text)) else ""
        return node

    def symbol_of(self, subprogram: str) -> str:
        names = _NAME.findall(self.nodes.get(subprogram, ""))
        return unquote(names[-1]) if names else ""

    def files(self) -> list[str]:
        """Every path that the debug information names."""
        paths = _PATH.finditer(self._text, max(self._text.find("!DIFile("), 0))
        return list(dict.fromkeys(_joined(path) for path in paths))

    def paths_by_name(self) -> dict[str, str]:
        """LLVM's dumps and remarks name a file without its directory."""
        paths = _PATH.finditer(self._text, max(self._text.find("!DIFile("), 0))
        return {unquote(path[1]): _joined(path) for path in paths}

    def is_vtable_tag(self, node: str) -> bool:
        """Whether a `!tbaa` tag marks the access of an object's vtable pointer."""
        tag = self.nodes.get(node, "")
        base = _FIRST_OPERAND.match(tag)
        return _VTABLE_TYPE in (self.nodes.get(base[1], "") if base else tag)

    def _file_of(self, scope: str) -> str:
        if scope not in self._files:
            file = _FILE.search(self.nodes.get(scope, ""))
            path = file and _PATH.search(self.nodes.get(file[1], ""))
            self._files[scope] = _joined(path) if path else ""
        return self._files[scope]


def _joined(path: re.Match[str]) -> str:
    return os.path.normpath(os.path.join(unquote(path[2]), unquote(path[1])))  # noqa: PTH118
