"""A project's two commands. They are remembered for its folder."""

from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton, QWidget

from inspector.ui.session.session import Session
from inspector.ui.settings import ProjectSettings, Settings
from inspector.ui.widgets.controls import described, narrow_box
from inspector.ui.widgets.text import plain_label, plain_tooltip
from inspector.ui.widgets.view import control_bar, stacked


class ProjectBar(QWidget):
    def __init__(self, session: Session, settings: Settings) -> None:
        super().__init__()
        self._project, self._workspace, self._settings = session.project, session.workspace, settings
        self.build_line = described(
            QLineEdit(placeholderText="make, or any line for the shell"), "Build command"
        )
        self.build = described(QPushButton("Build"), "Build", "Run this with the compiler wrappers in front")
        self.command = narrow_box("Test or command", 20)
        self.command.setEditable(True)
        self.command.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.command.setCompleter(None)  # type: ignore[arg-type]
        line = self.command.lineEdit()
        assert line
        line.setPlaceholderText("mpirun -n 2 ./solver input.dat")
        halves = (
            control_bar(
                plain_label("Build with", muted=True), self.build_line, self.build, stretch=self.build_line
            ),
            control_bar(plain_label("Test or command", muted=True), self.command, stretch=self.command),
        )
        stacked(*halves, into=self, across=True)

        self.build_line.textEdited.connect(self._take_lines)
        self.command.editTextChanged.connect(self._take_lines)
        self.build_line.returnPressed.connect(lambda: self._project.build())
        self.build.clicked.connect(
            lambda: self._project.stop() if self._project.is_building else self._project.build()
        )
        line.returnPressed.connect(self._check)
        self._project.changed.connect(self._show)
        session.opened.connect(self._recall)
        self._workspace.options_changed.connect(self._remember)
        self._folder = ""  # whose settings have been recalled
        self._workspace.cleared.connect(self._forget_folder)
        self._show()

    def _check(self) -> None:
        if self._workspace.confirm_options():
            self._workspace.run_requested.emit(True)

    def _forget_folder(self) -> None:
        self._folder = ""

    def _recall(self) -> None:
        from inspector.projects.suggestions import build_command

        if folder := self._workspace.project:
            saved = self._settings.project(folder) or ProjectSettings(build_command(Path(folder)))
            self._workspace.set_options(run=saved.run)
            self._project.set_lines(saved.build, saved.choice)
            self._folder = folder
            self._remember()

    def _take_lines(self) -> None:
        self._project.set_lines(self.build_line.text(), self.command.currentText())
        self._remember()

    def _remember(self) -> None:
        if self._folder and self._folder == self._workspace.project:
            entry = ProjectSettings(
                self._project.build_line, self._project.choice, self._workspace.run_options
            )
            self._settings.set_project(self._folder, entry)

    def _show(self) -> None:
        project, box = self._project, self.command
        self.setVisible(bool(self._workspace.project))
        self.build.setText("Cancel" if project.is_building else "Build")
        if self.build_line.text() != project.build_line:
            self.build_line.setText(project.build_line)
        with QSignalBlocker(box):
            if [box.itemText(index) for index in range(box.count())] != [*project.commands]:
                box.clear()
                for index, (name, line) in enumerate(project.commands.items()):
                    box.addItem(name)
                    box.setItemData(index, plain_tooltip(line), Qt.ItemDataRole.ToolTipRole)
            if box.currentText() != project.choice:
                box.setEditText(project.choice)
        box.setToolTip(plain_tooltip(self._workspace.command))
