"""A pane of IR or assembly that knows the function and the source line of each of its lines."""

import re
from collections.abc import Callable
from typing import NamedTuple

from inspector.analysis.code_maps import LAST_STAGE, CodeMap, Place, Span
from inspector.ir.names import demangle
from inspector.ui import theme
from inspector.ui.code.document import LONGEST_LINE_SHOWN
from inspector.ui.code.gutter import LineStyle
from inspector.ui.code.pane import CodePane

_LINES_ABOVE_FUNCTION = 1
_MANGLED = re.compile(r"\b_[ZRQ][\w.$]+")


class Selection(NamedTuple):
    function: str | None = None
    place: Place | None = None

    @property
    def source_place(self) -> Place | None:
        return self.place if self.place and self.place[0] != LAST_STAGE else None


class MappedPane(CodePane):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.map = CodeMap()
        self.is_inserted: Callable[[int], bool] = lambda line: False
        self.has_remark: Callable[[int], bool] = lambda line: False
        self.count_style: Callable[[int], LineStyle] = lambda line: LineStyle()
        self.style_of = self._style
        self.tooltip_of = self.readable_names
        self._spans: dict[str, Span] = {}
        self._place_ids: dict[Place, int] = {}
        self._linked_id = -1

    def set_map(self, code_map: CodeMap, spell_file: Callable[[str], str] = str) -> None:
        """`spell_file` turns the map's paths into those of the build's sources."""
        code_map.places = [(spell_file(file), line) for file, line in code_map.places]
        code_map.homes = {(spell_file(file), line): name for (file, line), name in code_map.homes.items()}
        self.map = code_map
        self._spans = {span.name: span for span in code_map.functions}
        self._place_ids = {place: number for number, place in enumerate(code_map.places)}
        self._linked_id = -1

    def span_of(self, function: str | None) -> Span | None:
        return self._spans.get(function or "")

    def selection_at(self, line: int) -> Selection:
        span = self.map.function_at(line)
        return Selection(span.name if span else None, self.map.place_at(line))

    def function_holding(self, place: Place, preferred: str | None = None) -> str | None:
        span = self.span_of(preferred)
        if span and self._first_line(place, span):
            return preferred
        return self.map.homes.get(place) or self.selection_at(self._first_line(place)).function

    def link(self, selection: Selection) -> None:
        """Marks the lines that come from the selected source line."""
        self._linked_id = self._place_ids.get(selection.place, -1) if selection.place else -1
        self.viewport().update()

    def reveal(self, selection: Selection) -> None:
        """Selects the first line of the place, or else scrolls to the function."""
        span = self.span_of(selection.function)
        if line := selection.place and (
            self._first_line(selection.place, span) or self._first_line(selection.place)
        ):
            self.select_line(line)
        elif span and not span.first <= self.current_line <= span.last:
            self.select_line(span.first, _LINES_ABOVE_FUNCTION)
        elif not span:
            self.select_line(0)

    def readable_names(self, line: int) -> str:
        """The line's mangled symbols, demangled."""
        symbols = dict.fromkeys(_MANGLED.findall(self.document.lines[line - 1][:LONGEST_LINE_SHOWN]))
        return "\n".join(demangle(symbol) for symbol in symbols if demangle(symbol) != symbol)

    def _first_line(self, place: Place, span: Span | None = None) -> int:
        """0 if there is none."""
        bounds = (span.first, span.last + 1) if span else ()
        try:
            return self.map.place_ids.index(self._place_ids[place], *bounds)
        except (KeyError, ValueError):
            return 0

    def _style(self, line: int) -> LineStyle:
        colours, inserted = theme.colours(), self.is_inserted(line)
        linked = line < len(self.map.place_ids) and self.map.place_ids[line] == self._linked_id
        background = colours.inserted if inserted else colours.linked if linked else None
        mark = "+" if inserted else "•" if self.has_remark(line) else ""
        return self.count_style(line)._replace(background=background, mark=mark)
