"""A patch as the lines that go and come, in the source's own colours."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import PurePath
from typing import NamedTuple

from PySide6.QtCore import Signal

from inspector.fixes.patch import Patch
from inspector.model.location import Location
from inspector.statements.sources import exact_bytes
from inspector.ui import theme
from inspector.ui.code.gutter import LineStyle
from inspector.ui.code.lexers import lexer_for
from inspector.ui.code.pane import CodePane

_LINES_AROUND = 3


class _Row(NamedTuple):
    sign: str  # `-`, `+`, a blank, or `@` for the head of a hunk
    text: str
    place: Location


class DiffPane(CodePane):
    place_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__("Diff")
        self._shown: list[_Row] = []
        self.style_of = self._style
        self.line_selected.connect(self._select)

    def show_patch(self, patch: Patch | None) -> None:
        rows = [*_rows(patch)] if patch else []
        if rows != self._shown:
            self._shown, self.last_number = rows, max((row.place.line for row in rows), default=0)
            self.set_text(
                "\n".join(row.text for row in rows), lexer_for(rows[0].place.file) if rows else None
            )

    def _select(self, line: int) -> None:
        if line <= len(self._shown):
            self.place_selected.emit(self._shown[line - 1].place)

    def _style(self, line: int) -> LineStyle:
        if line > len(self._shown):
            return LineStyle(number="")
        (sign, _, place), colours = self._shown[line - 1], theme.colours()
        if sign == "@":
            return LineStyle(colours.window, label=PurePath(place.file).name, number="")
        fill = {"-": colours.faulty, "+": colours.inserted}.get(sign)
        return LineStyle(fill, sign.strip(), number="" if sign == "+" else str(place.line))


def _rows(patch: Patch) -> Iterator[_Row]:
    for file in patch.before:
        old, new = (_lines(texts[file]) for texts in (patch.before, patch.after))
        for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_LINES_AROUND):
            yield _Row("@", "", Location(file, hunk[0][1] + 1))
            for kind, start, stop, new_start, new_stop in hunk:
                sign = " " if kind == "equal" else "-"
                yield from (_Row(sign, old[at], Location(file, at + 1)) for at in range(start, stop))
                if kind != "equal":
                    yield from (
                        _Row("+", text, Location(file, start + 1)) for text in new[new_start:new_stop]
                    )


def _lines(text: str) -> list[str]:
    return exact_bytes(text).decode("utf-8-sig", "replace").replace("\r\n", "\n").split("\n")
