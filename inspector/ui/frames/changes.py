"""A short table of frames and worst cases in two builds."""

from collections.abc import Callable

from PySide6.QtGui import QColor

from inspector.analysis.frames.report import Change, FunctionStack
from inspector.ir.names import short_name
from inspector.ui import theme
from inspector.ui.widgets.table import Column, DataTable

_ROWS_SHOWN = 4


def _columns(title: str, size: Callable[[FunctionStack], int]) -> list[Column[Change]]:
    def colour(change: Change) -> QColor | None:
        growth = size(change.after) - size(change.before) if change.before and change.after else 0
        return None if not growth else theme.colours().good if growth < 0 else theme.colours().error

    return [
        Column(f"{title} before", lambda change: change.before and size(change.before), numeric=True),
        Column("after", lambda change: change.after and size(change.after), numeric=True, colour=colour),
    ]


class ChangeTable(DataTable[Change]):
    def __init__(self, name: str) -> None:
        columns: list[Column[Change]] = [
            Column("Function", lambda change: short_name(change.name), stretch=True),
            *_columns("Frame", lambda function: function.frame_bytes),
            *_columns("Stack", lambda function: function.at_least),
        ]
        super().__init__(name, columns)

    def show_changes(self, changes: list[Change]) -> None:
        self.set_rows(changes)
        row_height = self.view.verticalHeader().defaultSectionSize()
        self.setFixedHeight(row_height * (min(len(changes), _ROWS_SHOWN) + 1) + theme.MARGIN)
