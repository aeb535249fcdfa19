"""Controls that each show and change one field of the workspace's options."""

import os
import platform
import shlex
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, QSignalBlocker, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QComboBox, QFileDialog, QLineEdit, QSpinBox, QWidget

from inspector.model.build import Language
from inspector.model.errors import InputError
from inspector.model.options import (
    DEFAULT_OPTIMISATION,
    HOST,
    LEVELS,
    S390X,
    BuildOptions,
    Fault,
    RunOptions,
    parse_size,
    team_size,
)
from inspector.ui import theme
from inspector.ui.widgets.controls import narrow_box
from inspector.ui.widgets.icons import ThemedIcon
from inspector.ui.workspace import Workspace

MOST_THREADS = 4096
AS_GIVEN = "as given"
_SOURCE = (Language.C, Language.CXX, Language.FORTRAN)


class OptionControls(QObject):
    """Makes controls, each named after its field. For a saved run they show its options, read-only."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace, self._set = workspace, workspace.set_option
        self._bound: list[tuple[QWidget, str, Callable[[Any], object]]] = []
        self._own_target = platform.machine()  # what the files are for, if none is chosen
        self._takers: dict[QWidget, Callable[[], None]] = {}
        self._unconfirmed = set[QWidget]()  # controls whose text is not their option's yet
        workspace.confirming_options.connect(self._confirm)
        workspace.cleared.connect(self._drop_unconfirmed)
        for signal in (workspace.options_changed, workspace.build_changed, workspace.trace_changed):
            signal.connect(self._show_all)

    def switch(self, field: str, label: str, purpose: str) -> QCheckBox:
        box = QCheckBox(label)
        box.setToolTip(purpose)
        box.toggled.connect(lambda on: self._set(field, on))
        self._bind(box, field, label, box.setChecked)
        return box

    def fault(self, fault: Fault, meaning: str) -> QCheckBox:
        def toggle() -> None:
            chosen = set(self._workspace.build_options.faults) ^ {fault}
            self._set("faults", tuple(each for each in Fault if each in chosen))

        box = QCheckBox(fault.value)
        box.setToolTip(meaning)
        box.toggled.connect(toggle)
        self._bind(box, "faults", fault.value, lambda faults: box.setChecked(fault in faults))
        box.setObjectName(fault.value)
        return box

    def target(self) -> QComboBox:
        def choose() -> None:
            text = box.currentText().strip()
            meanings = {platform.machine(): HOST, self._own_target: None, "": None}
            self._set("target", meanings.get(text, text))

        box = narrow_box("Target", 5)
        box.setEditable(True)
        box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        box.setToolTip("The machine to build for: one of these, or a triple")
        box.addItems(list(dict.fromkeys([platform.machine(), S390X, "aarch64-linux-gnu"])))
        box.view().setMinimumWidth(box.view().sizeHintForColumn(0) + 16)
        box.activated.connect(choose)
        self._take_typing(box, choose)
        self._bind(box, "target", "Target", box.setCurrentText)
        return box

    def optimisation(self) -> QComboBox:
        levels = [None, *LEVELS]
        box = QComboBox()
        box.setToolTip(
            f'Optimisation level. "{AS_GIVEN}" leaves IR as it is, and a compilation database its own.'
        )
        box.addItems([AS_GIVEN, *(f"-O{level}" for level in LEVELS)])
        box.currentIndexChanged.connect(lambda index: self._set("optimisation", levels[index]))
        self._bind(box, "optimisation", "Optimisation", lambda now: box.setCurrentIndex(levels.index(now)))
        return box

    def threads(self) -> QSpinBox:
        def check() -> None:
            if not box.hasAcceptableInput():
                raise InputError(f"give a number up to {MOST_THREADS}, or 0 for the default")

        box = QSpinBox(maximum=MOST_THREADS)
        self._take_typing(box, check)
        box.setToolTip("The size of a team. 0 goes back to OMP_NUM_THREADS, or else to 8.")
        box.valueChanged.connect(lambda count: self._set("threads", count or None))
        self._bind(box, "threads", "Threads", lambda count: box.setValue(min(count, MOST_THREADS)))
        return box

    def number(self, field: str, name: str) -> QLineEdit:
        return self._line(field, name, "", str, lambda text: int(text or 0))

    def text(self, field: str, name: str, example: str) -> QLineEdit:
        return self._line(field, name, example, lambda value: value or "", lambda text: text or None)

    def words(self, field: str, name: str, example: str) -> QLineEdit:
        return self._line(field, name, example, shlex.join, lambda text: tuple(shlex.split(text)))

    def size(self, field: str, name: str, example: str) -> QLineEdit:
        return self._line(field, name, example, _exact_size, lambda text: parse_size(text) if text else None)

    def environment(self, field: str, name: str, example: str) -> QLineEdit:
        def spell(variables: dict[str, str]) -> str:
            return shlex.join(f"{name}={value}" for name, value in variables.items())

        return self._line(field, name, example, spell, _variables)

    def path(self, field: str, name: str, example: str, *, folder: bool) -> QLineEdit:
        def browse() -> None:
            if folder:
                chosen = QFileDialog.getExistingDirectory(line, name)
            else:
                chosen = QFileDialog.getOpenFileName(line, name)[0]
            if chosen:
                self._set(field, chosen)

        line = self.text(field, name, example)
        action = QAction("Browse", line)
        ThemedIcon(action, "open")
        line.addAction(action, QLineEdit.ActionPosition.TrailingPosition)
        action.triggered.connect(browse)
        return line

    def _line(
        self, field: str, name: str, example: str, spell: Callable[[Any], str], parse: Callable[[str], Any]
    ) -> QLineEdit:
        line = QLineEdit(placeholderText=example)
        line.setMinimumWidth(150)
        self._take_typing(line, lambda: self._set(field, parse(line.text().strip())))
        self._bind(line, field, name, lambda value: line.setText(spell(value)))
        return line

    def _take_typing(self, control: QWidget, take: Callable[[], None]) -> None:
        """`take` sets the option from the control's text, or raises the reason why it cannot."""

        def finish() -> None:
            if complaint := self._take(control):
                self._workspace.jobs.failed.emit(InputError(complaint))

        def note_edit() -> None:
            self._unconfirmed.add(control)
            control.setStyleSheet("")

        editor = control if isinstance(control, QLineEdit) else control.findChild(QLineEdit)
        assert editor
        self._takers[control] = take
        editor.textChanged.connect(note_edit)
        editor.editingFinished.connect(finish)

    def _take(self, control: QWidget) -> str:
        """Gives the complaint, if there is one. The text stays red after its banner has gone."""
        try:
            if control in self._unconfirmed:
                self._takers[control]()
        except (InputError, ValueError) as error:
            control.setStyleSheet(f"QLineEdit {{ color: {theme.colours().error.name()} }}")
            return f"{control.accessibleName()} was not changed: {error}"
        self._settle(control)
        return ""

    def _settle(self, control: QWidget) -> None:
        self._unconfirmed.discard(control)
        control.setStyleSheet("")

    def _confirm(self, complaints: list[str]) -> None:
        complaints += filter(None, map(self._take, self._takers))

    def _drop_unconfirmed(self) -> None:
        """It was typed for other files."""
        for control in self._unconfirmed:
            control.setProperty("shown", None)
        self._show_all()

    def _bind(self, control: QWidget, field: str, name: str, show: Callable[[Any], object]) -> None:
        control.setObjectName(field)
        control.setAccessibleName(name)
        control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._bound.append((control, field, show))
        self._show_all()

    def _in_effect(self, options: BuildOptions, run: RunOptions, saved: bool) -> dict[str, object]:
        """The real values of the options that may be left unset."""
        build, paths = self._workspace.build, self._workspace.paths
        units = [unit for unit in build.units if unit.triple] if build else []
        if not (build and build.options.target):
            self._own_target = units[0].triple.partition("-")[0] if units else platform.machine()
        is_source = all(unit.language in _SOURCE for unit in units) and not any(
            path.endswith(".json") for path in paths
        )
        unset_level = DEFAULT_OPTIMISATION if is_source else None
        return {
            "target": platform.machine() if options.target == HOST else options.target or self._own_target,
            "optimisation": unset_level if options.optimisation is None else options.optimisation,
            "threads": team_size(
                run if saved else replace(run, environment={**os.environ, **run.environment})
            ),
        }

    def _show_all(self) -> None:
        workspace, trace = self._workspace, self._workspace.trace
        build, run = workspace.options
        if saved := trace is not None and not workspace.can_run:
            build = workspace.build.options if workspace.build else BuildOptions()
            run = (trace and trace.run_options) or RunOptions()
        in_effect = self._in_effect(build, run, saved)
        for control, field, show in self._bound:
            is_the_projects = field in (*BuildOptions.__struct_fields__, "arguments") and bool(
                workspace.project
            )
            control.setEnabled(not (saved or is_the_projects))
            chosen = getattr(build if field in BuildOptions.__struct_fields__ else run, field)
            value = in_effect.get(field, chosen)
            # Only on a change, so that a build which arrives does not wipe what is being typed.
            if control.property("shown") != repr((chosen, value)):
                control.setProperty("shown", repr((chosen, value)))
                with QSignalBlocker(control):
                    show(value)
                self._settle(control)


def _exact_size(size: int | None) -> str:
    if size is None:
        return ""
    return next(
        f"{size >> bits}{unit}" for bits, unit in ((20, "M"), (10, "K"), (0, "B")) if not size % (1 << bits)
    )


def _variables(text: str) -> dict[str, str]:
    settings = [word.partition("=") for word in shlex.split(text)]
    for name, equals, _ in settings:
        if not (name and equals):
            raise InputError(f"{name!r} is not of the form NAME=VALUE")
    return {name: value for name, _, value in settings}
