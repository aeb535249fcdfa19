"""Steps through a function, forward and back, beside its registers and its frame."""

from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

from inspector.algorithms.integers import signed
from inspector.jobs.prologue import Comparison
from inspector.model.errors import InputError
from inspector.systemz import abi
from inspector.ui import theme
from inspector.ui.prologue.diagram import FrameDiagram
from inspector.ui.prologue.listing import Listing, Row
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import control_bar, splitter, stacked
from inspector.ui.workspace import Workspace

if TYPE_CHECKING:
    import inspector.systemz.stepper
    from inspector.systemz.stepper import Walk
else:
    from inspector.late import package as inspector


class Register(NamedTuple):
    name: str
    value: int
    meaning: str
    changed: bool


class StepperPane(QWidget):
    moved = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.listing = Listing("Executed instructions", compact=True)
        self.registers = _register_table()
        self.diagram = FrameDiagram("The frame at this step")
        self.back = described(QPushButton("Previous"), "Previous instruction", "Previous instruction")
        self.forward = described(QPushButton("Next"), "Next instruction", "Next instruction")
        self.variant = described(QComboBox(), "The code to step through", "The code to step through")
        self.variant.addItems(["Instrumented", "Plain"])
        self.arguments = described(QLineEdit(), "The arguments in %r2 to %r6", "The arguments in %r2 to %r6")
        self.arguments.setText(", ".join(map(str, abi.SAMPLE_ARGUMENTS)))
        self.arguments.setFixedWidth(130)
        self.note = plain_label(wrap=True)
        self.position = 0
        self._comparison: Comparison | None = None
        self._walk: Walk | None = None
        self._job = JobSlot(workspace.jobs)
        bar = control_bar(self.back, self.forward, None, self.variant, self.arguments)
        self.note.setFixedHeight(2 * self.note.fontMetrics().lineSpacing() + 2)
        code = splitter("prologue-executed", (self.listing, 1), (self.diagram.in_scroll_area(), 1))
        parts = splitter("prologue-stepper", (code, 7), (self.registers, 4), least_width=950)
        stacked(bar, control_bar(self.note), parts, into=self)
        self.back.clicked.connect(lambda: self.go_to(self.position - 1))
        self.forward.clicked.connect(lambda: self.go_to(self.position + 1))
        self.variant.currentIndexChanged.connect(self._execute)
        self.arguments.editingFinished.connect(self._execute)
        self.listing.row_selected.connect(lambda: self.go_to(self.listing.view.currentIndex().row()))

    def show_function(self, comparison: Comparison) -> None:
        if comparison is not self._comparison:
            self._comparison = comparison
            self.variant.setVisible(comparison.plain_code is not None)
            self._execute()

    def _execute(self) -> None:
        if (comparison := self._comparison) is None:
            return None
        try:
            arguments = [int(word, 0) for word in self.arguments.text().replace(",", " ").split()]
        except ValueError:
            return self.note.setText("Write the arguments as whole numbers, such as 42, 0x10")
        code = (self.variant.currentIndex() and comparison.plain_code) or comparison.code
        # The emulator may abort on code that it does not know, so it runs in another process.
        work = (code, comparison.prologue.name, arguments)
        return self._job.in_process(
            inspector.systemz.stepper.walk_named, *work, done=self._show_walk, failed=self._show_failure
        )

    def _show_failure(self, error: InputError) -> None:
        self._walk = None
        self.listing.show_rows([])
        self.registers.set_rows([])
        self.diagram.show_frame([], 0, False)
        self.note.setText(str(error))

    def _show_walk(self, walk: "Walk") -> None:
        self._walk = walk
        self.listing.show_rows(
            [Row(step.text, step.note, step.role, step.offset, faulty=step.faulty) for step in walk.steps]
        )
        self.diagram.show_frame(walk.slots, 0, bool(self._comparison and self._comparison.prologue.dynamic))
        self.go_to(0)

    def go_to(self, position: int) -> None:
        walk = self._walk
        if walk is None or not 0 <= position < len(walk.steps):
            return
        self.position, step, before = position, walk.steps[position], walk.steps[max(position - 1, 0)]
        row = self.listing.rows[position]
        self.listing.select_where(lambda other: other is row)
        self.back.setEnabled(position > 0)
        self.forward.setEnabled(position < len(walk.steps) - 1)
        self.note.setText(step.note or "An instruction of the body")
        self.registers.set_rows(
            [
                Register(name, value, walk.meanings.get(value, ""), value != before.registers[name])
                for name, value in step.registers.items()
            ]
        )
        values = {slot: walk.meanings.get(value) or f"{value:#x}" for slot, value in step.stack.items()}
        marked = set(step.written)
        if step.read is not None:
            values[step.read] = f"mcount reads: {values.get(step.read, '')}"
            marked.add(step.read)
        self.diagram.show_state(step.stack_pointer, values, marked)
        self.moved.emit(position)


def _register_table() -> DataTable[Register]:
    def background(register: Register) -> QColor | None:
        return theme.colours().match if register.changed else None

    def meaning(register: Register) -> str:
        number = signed(register.value)
        return register.meaning or (f"{number:,}" if abs(number) < 1 << 32 else "")

    columns: list[Column[Register]] = [
        Column("", lambda register: f"%{register.name}", code=True, background=background),
        Column("Value", lambda register: f"{register.value:016x}", code=True, background=background),
        Column("Meaning", meaning, stretch=True, background=background),
    ]
    table = DataTable("Registers", columns)
    table.view.setSortingEnabled(False)
    table.view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return table
