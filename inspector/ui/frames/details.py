"""One function: what fills its frame, and the path to its worst case."""

from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QWidget

from inspector.analysis.frames.findings import (
    describe_assumption,
    describe_bound,
    describe_cause,
    describe_part,
)
from inspector.analysis.frames.layout import describe_total
from inspector.analysis.frames.report import FunctionStack, Link, Part, PartKind, StackReport
from inspector.ir.names import demangle
from inspector.model.location import Location
from inspector.ui import theme
from inspector.ui.frames.share_bar import Share, ShareBar
from inspector.ui.stack.labels import Namer
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import control_bar, scrolled, stacked, tabbed
from inspector.wording import sentence

_BOOKKEEPING = 7  # the grey of the series
_SERIES = {
    PartKind.VARIABLE: 0,
    PartKind.PRIVATE_COPY: 2,
    PartKind.REDUCTION_COPY: 2,
    PartKind.UNNAMED: 5,
    PartKind.SPILLS: 3,
    PartKind.ARGUMENTS: 6,
    PartKind.SAVED_REGISTERS: 1,
}
_INLINED = 4


class PathRow(NamedTuple):
    position: int
    link: Link
    total: int
    start: Location
    name: str


def start_of(function: FunctionStack) -> Location:
    return replace(function.location or Location(), function=function.name)


def _series(part: Part) -> int:
    return _INLINED if part.inlined_from else _SERIES.get(part.kind, _BOOKKEEPING)


def _label(part: Part) -> str:
    return part.name if part.name and part.kind is not PartKind.SAVE_AREA else part.kind


def _tint(series: int) -> QColor:
    return theme.wash(theme.series_colour(series))


def _link_text(row: PathRow) -> str:
    return row.name + (" (perhaps, by an indirect call)" if row.link.is_indirect else "")


_PART_COLUMNS: list[Column[Part]] = [
    Column("Bytes", lambda part: part.size, numeric=True, background=lambda part: _tint(_series(part))),
    Column("Holds", describe_part, stretch=True),
]
_PATH_COLUMNS: list[Column[PathRow]] = [
    Column("Adds", lambda row: row.link.size, numeric=True, background=lambda row: _tint(row.position)),
    Column("Depth", lambda row: row.total, numeric=True),
    Column("Function", _link_text, stretch=True, tooltip=lambda row: demangle(row.link.function)),
]


class Details(QWidget):
    function_chosen = Signal(object)  # where it begins

    def __init__(self, name_of: Namer) -> None:
        super().__init__()
        self._name_of = name_of
        self.parts = DataTable("Contents of the frame", _PART_COLUMNS)
        self.path = DataTable("Worst-case path", _PATH_COLUMNS)
        self._frame_bar, self._path_bar = ShareBar("The frame, to scale"), ShareBar("The path, to scale")
        self.frame_summary, self.bound_summary = plain_label(muted=True), plain_label(muted=True)
        self.causes, self.assumptions = plain_label(wrap=True), plain_label(wrap=True)
        frame = stacked(control_bar(self.frame_summary), self._frame_bar, self.parts)
        worst = stacked(control_bar(self.bound_summary), self._path_bar, self.path)
        for label in (self.causes, self.assumptions):
            label.setAlignment(Qt.AlignmentFlag.AlignTop)
            label.setMargin(theme.MARGIN)
        pages = {
            "Deepest path": worst,
            "Own frame": frame,
            "Assumes": scrolled(self.assumptions),
            "Why no bound": scrolled(self.causes),
        }
        self.pages = tabbed("Parts of the stack", pages)
        stacked(self.pages, into=self)
        self.path.row_activated.connect(lambda row: self.function_chosen.emit(row.start))

    def show_function(self, report: StackReport, function: FunctionStack) -> None:
        rows, total, by_name = [], 0, {each.name: each for each in report.functions}
        for position, link in enumerate(report.path_of(function)):
            total += link.size
            callee = by_name.get(link.function)
            start = start_of(callee) if callee else Location(function=link.function)
            rows.append(PathRow(position, link, total, start, self._name_of(start)))
        self.parts.set_rows(function.parts, refit=True)
        self.path.set_rows(rows, refit=True)
        self._frame_bar.set_shares(
            [Share(_label(part), part.size, _series(part)) for part in function.parts if not part.is_shared]
        )
        self._path_bar.set_shares([Share(row.name, row.link.size, row.position) for row in rows])
        more = ", and more at run time" if function.is_dynamic else ""
        self.frame_summary.setText(f"{describe_total(function)}{more}")
        self.bound_summary.setText(f"{describe_bound(function)} bytes")
        self.causes.setText("\n".join(sentence(describe_cause(cause)) for cause in function.causes))
        assumed = (sentence(describe_assumption(each)) for each in function.assumptions)
        self.assumptions.setText("\n".join(assumed))
        self.pages.setTabVisible(self.pages.count() - 2, bool(function.assumptions))
        self.pages.setTabVisible(self.pages.count() - 1, bool(function.causes))
