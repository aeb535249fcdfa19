"""What one pass changed, with the number of the pass that brought in each instruction."""

from collections.abc import Callable

from inspector.analysis.code_maps import Place
from inspector.analysis.pipeline.result import CodeLine, DiffLine, Form, FunctionHistory, PassStage, hunks
from inspector.ui import theme
from inspector.ui.code.gutter import LineStyle
from inspector.ui.code.lexers import assembly_lexer, ir_lexer
from inspector.ui.code.pane import CodePane
from inspector.ui.code.tidying import Tidying

_GAP = DiffLine(" ", CodeLine("", 0, is_instruction=False))


class PassDiff(CodePane):
    def __init__(self, spell_file: Callable[[str], str]) -> None:
        super().__init__("Changes")
        self.shown: list[DiffLine] = []
        self._history: FunctionHistory | None = None
        self._spell_file = spell_file
        self._linked: Place | None = None
        self.style_of, self.tooltip_of = self._style, self.origin_text
        self.set_tidying(Tidying(demangle=True))

    def show_stage(self, history: FunctionHistory, stage: PassStage, is_whole: bool) -> None:
        """Scrolls to the first change."""
        self._history, lines = history, stage.diff_lines()
        if not stage.before:  # all is new where the form changes, and to say so would tell nothing
            lines = [DiffLine(" ", line.code) for line in lines]
        elif not is_whole:
            lines = [line for hunk in hunks(lines) for line in (_GAP, *lines[hunk.start : hunk.stop])][1:]
        self.shown, self.last_number = lines, len(history.stages) * 10  # room for the sign too
        lexer = assembly_lexer(history.triple) if stage.form is Form.ASSEMBLY else ir_lexer()
        self.set_text("\n".join(line.code.text for line in lines), lexer)
        self.scroll_to(self.line_where(lambda line: line.sign != " ") or 1)

    def line_where(self, wanted: Callable[[DiffLine], bool]) -> int:
        """0 if there is none."""
        return next((number for number, line in enumerate(self.shown, 1) if wanted(line)), 0)

    def code_at(self, line: int) -> CodeLine:
        return self._at(line).code

    def place_of(self, code: CodeLine) -> Place | None:
        return (self._spell_file(code.file), code.line) if code.line else None

    def link(self, place: Place | None) -> None:
        """Marks the lines that come from this line of the source."""
        self._linked = place
        self.viewport().update()

    def origin_text(self, line: int) -> str:
        code = self.code_at(line)
        if not (self._history and code.is_instruction):
            return ""
        return f"Brought in by #{code.origin + 1}, {self._history.brought_in_by(code).title}"

    def _at(self, line: int) -> DiffLine:
        return self.shown[line - 1] if 0 < line <= len(self.shown) else _GAP

    def _style(self, line: int) -> LineStyle:
        shown, colours = self._at(line), theme.colours()
        if shown is _GAP:
            return LineStyle(colours.window, number="")
        is_linked = self._linked is not None and self.place_of(shown.code) == self._linked
        fills = {"-": colours.faulty, "+": colours.inserted, " ": colours.linked if is_linked else None}
        return LineStyle(
            fills[shown.sign],
            shown.sign.strip(),
            pointer=colours.accent if is_linked else None,
            number=f"#{shown.code.origin + 1}" if shown.code.is_instruction else "",
        )
