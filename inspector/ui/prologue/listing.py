"""Tables of instructions, each with its purpose."""

from collections.abc import Iterator
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRect
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from inspector.systemz.prologue import Line, Prologue
from inspector.systemz.roles import Role
from inspector.toolchain.targets import S390X_TRIPLE
from inspector.ui import theme
from inspector.ui.code.document import Document
from inspector.ui.code.lexers import assembly_lexer
from inspector.ui.prologue.colours import role_colour
from inspector.ui.widgets.table import Column, DataTable, Index

_STRIPE = 4
_INDENT = 12
_PURPOSE_WIDTH = 150  # at least, with the scroll bar
_MOST_LINES = 300  # a function may have an epilogue at each of very many exits


class Row(NamedTuple):
    text: str
    purpose: str = ""
    role: Role | None = None
    offset: int | None = None  # None unless it is an instruction
    is_heading: bool = False
    faulty: bool = False


class Listing(DataTable[Row]):
    def __init__(self, name: str, compact: bool = False) -> None:
        """A `compact` one leaves the purposes to its tooltips."""
        columns: list[Column[Row]] = [
            Column("Instruction", lambda row: row.text, code=True, background=_background, tooltip=_tooltip),
            Column(
                "Purpose", lambda row: row.purpose, stretch=True, background=_background, tooltip=_tooltip
            ),
        ]
        super().__init__(name, columns[:1] if compact else columns)
        self._is_compact, self._wanted_width = compact, 0
        self.view.setSortingEnabled(False)  # the order is the meaning
        self.view.setAlternatingRowColors(False)
        self.view.setItemDelegateForColumn(0, _InstructionDelegate(self))

    def show_rows(self, rows: list[Row]) -> None:
        self.set_rows(rows)
        longest = max((len(row.text) for row in rows), default=0)
        width = QFontMetricsF(theme.code_font()).horizontalAdvance("0") * min(longest, 36)
        self._wanted_width = int(width) + 2 * _INDENT
        self._share_width()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._share_width()

    def _share_width(self) -> None:
        """A long instruction gives way to its purpose, and is whole in the tooltip."""
        room = max(self.width() - _PURPOSE_WIDTH, self.width() // 2)
        self.view.setColumnWidth(0, self._wanted_width if self._is_compact else min(self._wanted_width, room))


def prologue_rows(function: Prologue, faulty: bool = False) -> list[Row]:
    """With a heading wherever the mcount sequence, the prologue or an epilogue begins."""
    rows = list(_rows(function.prologue, "Prologue", 0, faulty))
    if not rows:
        rows = [Row("No prologue", "This function needs no frame and saves nothing", is_heading=True)]
    return [*rows, *_rows(function.epilogue, "Epilogue", None, False)]


def _rows(lines: list[Line], title: str, end: int | None, faulty: bool) -> Iterator[Row]:
    section = ""
    for line in lines[:_MOST_LINES]:
        if end is not None and line.offset > end:
            yield Row("\N{VERTICAL ELLIPSIS}", f"{line.offset - end:,} bytes of other code")
        if section != (heading := "mcount sequence" if line.role.is_mcount else title):
            yield Row(section := heading, is_heading=True, role=line.role if line.role.is_mcount else None)
        is_faulty = faulty and line.role.is_instrumentation
        yield Row(line.text, line.explanation, line.role, line.offset, faulty=is_faulty)
        end = line.offset + line.size
    if len(lines) > _MOST_LINES:
        yield Row("\N{VERTICAL ELLIPSIS}", f"{len(lines) - _MOST_LINES:,} more instructions")


def _background(row: Row) -> QColor | None:
    colours = theme.colours()
    if row.faulty:
        return colours.faulty
    if row.role and row.role.is_instrumentation:
        return colours.inserted
    return colours.window if row.is_heading else None


def _tooltip(row: Row) -> str:
    place = "" if row.offset is None else f"+{row.offset}: "
    return "\n".join(filter(None, (place + row.text, row.role, row.purpose)))


class _InstructionDelegate(QStyledItemDelegate):
    def __init__(self, listing: Listing) -> None:
        super().__init__(listing)
        self._model = listing.model

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.text = ""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        row, area, colours = self._model.shown[index.row()], option.rect, theme.colours()
        painter.save()
        painter.setClipRect(area)
        if row.role:
            painter.fillRect(QRect(area.left(), area.top(), _STRIPE, area.height()), role_colour(row.role))
        is_code, font = row.offset is not None, theme.heading_font() if row.is_heading else theme.code_font()
        layout = Document(row.text, assembly_lexer(S390X_TRIPLE) if is_code else None, font).layout(1)
        top = area.center().y() + 1 - QFontMetricsF(font).height() / 2
        painter.setPen(colours.text if is_code or row.is_heading else colours.muted)
        layout.draw(painter, QPointF(area.left() + _INDENT, top))
        painter.restore()
