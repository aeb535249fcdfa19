"""Every decision of the passes, and how often each reason occurs."""

from pathlib import PurePath

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from inspector.ir.names import short_name
from inspector.model.remark import Remark, count_by_rule
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.view import splitter, stacked

MOST_LISTED_AT_FIRST = 20_000  # with more, the list starts on the selected function

Rule = tuple[str, str, str]  # a pass, an action and a rule
Tally = tuple[Rule | None, int]


def describe(remarks: list[Remark]) -> str:
    return "\n".join(dict.fromkeys(f"{remark.action}: {remark.reason}" for remark in remarks))


class RemarksPanel(QWidget):
    remark_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.only_function = QCheckBox("Selected function only")
        self.only_function.setAccessibleName("List only the selected function's remarks")
        remark_columns: list[Column[Remark]] = [
            Column("Line", lambda r: r.line or None, spell=str, numeric=True, tooltip=_place),
            Column("Pass", lambda r: r.pass_name),
            Column("Decision", lambda r: r.action),
            Column("Reason", lambda r: r.reason, stretch=True),
            Column("Function", lambda r: short_name(r.function), stretch=True),
        ]
        reason_columns: list[Column[Tally]] = [
            Column("Count", lambda tally: tally[1], numeric=True),
            Column("Reason", lambda tally: f"{tally[0][1]}: {tally[0][2]}" if tally[0] else "all remarks"),
        ]
        self.remarks = DataTable("Remarks", remark_columns, filterable=True, controls=[self.only_function])
        self.reasons = DataTable("Remarks by reason", reason_columns)
        self._all: list[Remark] = []
        self._in_scope: list[Remark] = []
        self._function: str | None = None
        stacked(splitter("remarks", (self.remarks, 3), (self.reasons, 2), least_width=900), into=self)
        self.only_function.toggled.connect(self._narrow_to_function)
        self.reasons.row_selected.connect(self._narrow_to_rule)
        self.remarks.row_selected.connect(self.remark_selected)

    def set_remarks(self, remarks: list[Remark]) -> None:
        was_many, is_many = (len(some) > MOST_LISTED_AT_FIRST for some in (self._all, remarks))
        self._all = remarks
        if was_many != is_many:
            self.only_function.setChecked(is_many)
        self._narrow_to_function()

    def set_function(self, function: str | None) -> None:
        if function != self._function:
            self._function = function
            if self.only_function.isChecked():
                self._narrow_to_function()

    def _narrow_to_function(self) -> None:
        everywhere = not self.only_function.isChecked()
        self._in_scope = [remark for remark in self._all if everywhere or remark.function == self._function]
        self.reasons.set_rows([(None, len(self._in_scope)), *count_by_rule(self._in_scope)])
        self.remarks.set_rows(self._in_scope)

    def _narrow_to_rule(self, tally: Tally) -> None:
        rule = tally[0]
        self.remarks.set_rows([r for r in self._in_scope if rule in (None, (r.pass_name, r.action, r.rule))])


def _place(remark: Remark) -> str:
    return f"{PurePath(remark.file).name}:{remark.line}" if remark.line else ""
