"""Keeps one selection across the IR and the assembly."""

from functools import partial

from PySide6.QtCore import QObject, Signal

from inspector.analysis.code_maps import Place
from inspector.passes.history import line_after, line_before
from inspector.ui.code.assembly_panel import AssemblyPanel
from inspector.ui.code.mapped_pane import MappedPane, Selection
from inspector.ui.code.pane import CodePane
from inspector.ui.code.stage_pane import StagePane


class Links(QObject):
    selected = Signal(object)  # by the user

    def __init__(self, before: StagePane, after: StagePane, assembly: AssemblyPanel) -> None:
        super().__init__(after)
        self.selection = Selection()
        self._before, self._after, self._assembly = before, after, assembly
        self._panes = (after, before, assembly.pane)
        self._scrolling = False
        for pane in self._panes:
            pane.line_selected.connect(partial(self._choose_line, pane))
        for pane in (before, after):
            pane.verticalScrollBar().valueChanged.connect(partial(self._scroll_other, pane))
            pane.mapped.connect(partial(self._catch_up, pane))
        assembly.mapped.connect(partial(self._catch_up, assembly.pane))

    def reveal(self, selection: Selection, origin: CodePane | None = None) -> Selection:
        """Brings every pane but `origin` to the selection, and returns it with its function found."""
        function, place = selection
        if place and not isinstance(origin, MappedPane):
            holders = (pane.function_holding(place, function) for pane in self._panes)
            function = next(filter(None, holders), function)
        self.selection = selection = Selection(function, place)
        self._assembly.set_function(function if self._after.span_of(function) else None)
        of_ir = (self._before, self._after)
        for pane in self._panes:
            pane.link(selection)
            if pane is not origin and not (pane in of_ir and origin in of_ir and self._follow(origin)):
                pane.reveal(selection)
        return selection

    def choose(self, selection: Selection, origin: CodePane) -> None:
        self.selected.emit(self.reveal(selection, origin))

    def align_before(self) -> None:
        self._follow(self._after)
        self._scroll_other(self._after)

    def _choose_line(self, pane: MappedPane, line: int) -> None:
        self.choose(pane.selection_at(line), pane)

    def _catch_up(self, pane: MappedPane) -> None:
        """The pane has new text, or has just learnt its functions and places."""
        if pane is self._after:
            self.reveal(self.selection, pane if pane.current_line else None)
        else:
            pane.link(self.selection)
            pane.reveal(self.selection)

    def start_of(self, function: str | None) -> Place | None:
        for pane in self._panes:
            if span := pane.span_of(function):
                return next(filter(None, map(pane.map.place_at, range(span.first, span.last + 1))), None)
        return None

    def _counterpart(self, pane: CodePane | None, line: int) -> tuple[StagePane, int | None]:
        """The other of the two IR panes, and the line there. The optimiser leaves no way to tell it."""
        other = self._before if pane is self._after else self._after
        if not (line and self._before.stages and self._after.stages):
            return other, None
        return other, (line_before if pane is self._after else line_after)(self._after.stages[-1], line)

    def _follow(self, pane: CodePane | None) -> bool:
        other, line = self._counterpart(pane, pane.current_line if pane else 0)
        if line:
            self._scrolling = True
            other.select_line(line)
            self._scrolling = False
            self._scroll_other(self._before if other is self._after else self._after)
        return bool(line)

    def _scroll_other(self, pane: StagePane, *_: int) -> None:
        """Keeps the selected line level in both panes while it is in sight, and else the top line."""
        level = pane.current_line if pane.current_line in pane.visible_lines else pane.visible_lines[0]
        other, line = self._counterpart(pane, level)
        if line and not self._scrolling:
            self._scrolling = True
            other.scroll_to(line, pane.row_on_screen(level))
            self._scrolling = False
