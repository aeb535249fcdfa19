"""The window's questions."""

import shlex
from importlib.metadata import version
from operator import itemgetter
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import stacked

Answer = QMessageBox.StandardButton

_OPENABLE = (
    "All files (*)",
    "Source (*.c *.cc *.cpp *.cxx *.f *.f90 *.F90 compile_commands.json)",
    "LLVM IR (*.ll *.bc)",
    "Assembly and binaries (*.s *.S *.o *.a *.so *.su)",
    "Traces and profiles (*.irtrace *.json *.gz *.log *.txt *.otf2 *.fdata *.out)",
)
TIME_KEYS = (
    ("Zoom in, zoom out", "W, S, or the wheel"),
    ("Pan", "A, D, or Shift and drag"),
    ("Fit the selected range, or all", "F"),
    ("Mark the selected range or the cursor", "M"),
    ("Move the cursor", "Click, Left, Right, Home, End"),
    ("Select a range, and clear it", "Drag or Shift with those keys, Esc"),
    ("Previous and next arrival at a barrier", "[ and ] in the timeline"),
    ("Previous and next event of the thread", ", and . in the timeline"),
)


def ask_files(parent: QWidget, title: str, folder: str) -> list[str]:
    return QFileDialog.getOpenFileNames(parent, title, folder, ";;".join(_OPENABLE))[0]


def ask_folder(parent: QWidget, title: str, folder: str) -> str:
    return QFileDialog.getExistingDirectory(parent, title, folder)


def ask_destination(parent: QWidget, title: str, suggestion: Path) -> Path | None:
    """A name with no suffix gets that of `suggestion`."""
    chosen = QFileDialog.getSaveFileName(
        parent, title, str(suggestion), f"*{suggestion.suffix};;All files (*)"
    )[0]
    if not chosen or Path(chosen).suffix:
        return Path(chosen) if chosen else None
    path = Path(chosen + suggestion.suffix)
    # The dialog asks about replacing only the name that was typed.
    return ask_destination(parent, title, path) if path.exists() else path


def ask_to_save(parent: QWidget, question: str) -> Answer:
    buttons = Answer.Save | Answer.Discard | Answer.Cancel
    box = QMessageBox(QMessageBox.Icon.Question, "IR Inspector", "", buttons, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setDefaultButton(Answer.Save)
    answer = Answer(box.exec())
    box.deleteLater()
    return answer


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About IR Inspector",
        f"<h3>IR Inspector {version('ir-inspector')}</h3>"
        "<p>Instruments C, C++ and LLVM IR, runs it on a simulated OpenMP runtime, "
        "and shows what happened.</p>"
        "<p>It uses Qt through PySide6 under the LGPL, and Unicorn under the GPL.</p>",
    )


def show_keys(parent: QWidget, shortcuts: list[tuple[str, str]]) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keys")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    columns: list[Column[tuple[str, str]]] = [Column("Action", itemgetter(0)), Column("Keys", itemgetter(1))]
    table = DataTable("Keys", columns, filterable=True)
    table.set_rows([*TIME_KEYS, *shortcuts])
    stacked(table, into=dialog)
    dialog.resize(560, 600)
    dialog.show()


class RecordDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Record")
        self.setMinimumWidth(560)
        self.command = QLineEdit(placeholderText="./program arguments, or: env OMP_NUM_THREADS=4 ./program")
        self.folder = QLineEdit(str(Path.cwd()))
        self.output = QLineEdit("recording.irtrace")
        self._complaint = plain_label(wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Record", QDialogButtonBox.ButtonRole.AcceptRole)
        form = QFormLayout(self)
        form.addRow(plain_label("Runs an unmodified program on the real OpenMP runtime.", muted=True))
        form.addRow("&Command", self.command)
        form.addRow("In &folder", self.folder)
        form.addRow("&Save as", self.output)
        form.addRow(self._complaint)
        form.addRow(buttons)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        for line in (self.command, self.folder, self.output):
            line.textChanged.connect(self._review)

    @property
    def words(self) -> list[str]:
        return shlex.split(self.command.text())

    @property
    def folder_path(self) -> Path:
        return Path(self.folder.text()).expanduser().absolute()

    @property
    def output_path(self) -> Path:
        return self.folder_path / Path(self.output.text()).expanduser()

    def exec(self) -> int:
        """Suggests a name that no earlier recording has."""
        number = 1
        while self.output_path.is_file():
            number += 1
            self.output.setText(f"recording-{number}.irtrace")
        self._review()
        return super().exec()

    def _review(self) -> None:
        try:
            complaint = self._find_fault()
            ready = bool(self.words) and not complaint
        except (ValueError, RuntimeError, OSError) as error:
            complaint, ready = f"{error}.", False
        self._complaint.setText(complaint)
        self.start.setEnabled(ready)

    def _find_fault(self) -> str:
        if not self.folder_path.is_dir():
            return "There is no such folder."
        if self.output_path.exists():
            return f"{self.output_path.name} exists already. Choose another name."
        return ""
