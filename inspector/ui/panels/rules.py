"""Editors for the next run's breakpoints and thread-count overrides."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeySequence, QPalette
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QPushButton, QWidget

from inspector.model.errors import InputError
from inspector.openmp.debugger import parse_breakpoint, parse_override
from inspector.ui import theme
from inspector.ui.widgets.controls import described, on_key
from inspector.ui.widgets.table import prepare_item_view
from inspector.ui.widgets.text import heading, plain_label
from inspector.ui.widgets.view import View, control_bar, stacked
from inspector.ui.workspace import Workspace


class RuleList(QWidget):
    """Rows of text, each of which `parse` accepts. They are edited in place."""

    edited = Signal(object)  # the rows

    def __init__(self, title: str, example: str, explanation: str, parse: Callable[[str], object]) -> None:
        super().__init__()
        self._parse, self._explanation = parse, explanation
        self._rows: tuple[str, ...] = ()
        self.entry = described(QLineEdit(placeholderText=example), f"New row of {title.lower()}")
        self.add, self.up, self.remove = (QPushButton(text) for text in ("Add", "Up", "Remove"))
        self.note = plain_label(explanation, muted=True, wrap=True)
        self.list = QListWidget()
        prepare_item_view(self.list, title)
        self.list.setFont(theme.code_font())
        top = control_bar(heading(title), None, self.up, self.remove)
        stacked(top, control_bar(self.entry, self.add), control_bar(self.note), self.list, into=self)
        self.entry.returnPressed.connect(self._add)
        self.add.clicked.connect(self._add)
        self.up.clicked.connect(self._move_up)
        self.remove.clicked.connect(self._remove)
        self.list.itemChanged.connect(self._note_edit)
        on_key(self.list, QKeySequence.StandardKey.Delete, self._remove)

    def set_rows(self, rows: tuple[str, ...]) -> None:
        self._rows = rows
        with QSignalBlocker(self.list):
            while self.list.count() > len(rows):
                self.list.takeItem(len(rows))
            for number, row in enumerate(rows):
                item = self.list.item(number) or QListWidgetItem(self.list)
                item.setText(row)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self.list.setVisible(bool(rows))
        self.list.setFixedHeight((len(rows) + 1) * (self.list.fontMetrics().height() + 2))
        self.up.setEnabled(len(rows) > 1)
        self.remove.setEnabled(bool(rows))

    def _add(self) -> None:
        if self.entry.text().strip() and self._offer([*self._rows, self.entry.text()]):
            self.entry.clear()

    def _move_up(self) -> None:
        rows, number = list(self._rows), self.list.currentRow()
        if number > 0:
            rows.insert(number - 1, rows.pop(number))
            self._offer(rows)
            self.list.setCurrentRow(number - 1)

    def _remove(self) -> None:
        self._offer([row for number, row in enumerate(self._rows) if not self.list.item(number).isSelected()])

    def _note_edit(self) -> None:
        if not self._offer([self.list.item(number).text() for number in range(self.list.count())]):
            self.set_rows(self._rows)

    def _offer(self, texts: list[str]) -> bool:
        try:
            rows = tuple(str(self._parse(text)) for text in texts if text.strip())
        except InputError as error:
            palette = QPalette()
            palette.setColor(self.note.foregroundRole(), theme.colours().error)
            self.note.setPalette(palette)
            self.note.setText(str(error))
            return False
        self.note.setPalette(QPalette())
        self.note.setText(self._explanation)
        self.set_rows(rows)
        self.edited.emit(rows)
        return True


class RulesPanel(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.breakpoints = RuleList(
            "Breakpoints",
            "barrier solve.c:12",
            "The next run pauses there: region, barrier or call, then any part of FILE:FIRST-LAST@FUNCTION.",
            parse_breakpoint,
        )
        self.overrides = RuleList(
            "Thread-count overrides",
            "solve.c:10-40@relax=4",
            "FILE:FIRST-LAST@FUNCTION=THREADS, for the next run. The last match wins, and 0 is no change.",
            parse_override,
        )
        stacked(self.breakpoints, self.overrides, into=self.body)
        self.breakpoints.edited.connect(partial(workspace.set_option, "breakpoints"))
        self.overrides.edited.connect(partial(workspace.set_option, "team_overrides"))
        self.refresh_on(self._refresh, workspace.options_changed)

    def _refresh(self) -> None:
        self.breakpoints.set_rows(self.workspace.run_options.breakpoints)
        self.overrides.set_rows(self.workspace.run_options.team_overrides)
