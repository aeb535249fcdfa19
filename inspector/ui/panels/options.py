"""Every build and run option. The toolbar repeats the commonest."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFormLayout, QWidget

from inspector.model.options import Fault
from inspector.ui import theme
from inspector.ui.panels.option_controls import OptionControls
from inspector.ui.panels.rules import RulesPanel
from inspector.ui.widgets.controls import flat_button
from inspector.ui.widgets.icons import ThemedIcon
from inspector.ui.widgets.text import heading, plain_label
from inspector.ui.widgets.view import control_bar, scrolled, stacked
from inspector.ui.workspace import Workspace

FAULTS = {
    Fault.MCOUNT_AFTER_PROLOGUE: "s390x calls mcount as an ordinary function",
    Fault.INSTRUMENT_NAKED: "TSan puts calls into a naked function",
    Fault.INLINE_DIAGNOSTICS: "The counter runtime's 32 KiB buffer lands in its callers' frames",
    Fault.GOMP_RETURN_ADDRESS: "GOMP loop and sections entries do not store the return address again",
    Fault.STALE_BARRIER_COUNTERS: "A thread that joins a reused team keeps its old arrival count",
}


class OptionsPanel(QWidget):
    close_wanted = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.controls = controls = OptionControls(workspace, self)
        page = QWidget()
        form = QFormLayout(page)
        form.setContentsMargins(*[theme.MARGIN] * 4)
        form.setVerticalSpacing(theme.MARGIN // 2)

        def add(*fields: QWidget) -> None:
            for field in fields:
                form.addRow(field.accessibleName(), field)

        form.addRow(heading("Build"))
        add(
            controls.text("compiler", "Compiler", "embedded Clang"),
            controls.words("include_folders", "Include (-I)", "folders"),
            controls.words("defines", "Define (-D)", "NAME=VALUE ..."),
            controls.words("libraries", "Link (-l)", "libraries"),
            controls.words("library_folders", "Search (-L)", "folders"),
            controls.words("compiler_flags", "Flags", "-std=c++20 ..."),
            controls.words("tsan_options", "TSan options", "distinguish-volatile=1"),
            controls.words("passes", "Only these passes", "tsan counters ..."),
            controls.words("noinline", "Never inline", "functions"),
        )
        form.addRow(heading("Run"))
        add(
            controls.number("seed", "Seed"),
            controls.text("delay", "Delay", "THREAD:FROM:UNTIL"),
            controls.size("stack_size", "Stack size", "OMP_STACKSIZE"),
            controls.words("arguments", "Arguments", ""),
            controls.path("stdin", "Input file", "empty input", folder=False),
            controls.path("folder", "Folder", "the present one", folder=True),
            controls.environment("environment", "Environment", "NAME=VALUE ..."),
            controls.path("baseline", "Baseline", "known findings, as SARIF", folder=False),
            controls.words("suppressions", "Suppressions", "files in TSan's format"),
        )
        self.rules = RulesPanel(workspace)
        form.addRow(self.rules)
        form.addRow(heading("Faults"))
        form.addRow(plain_label("Each brings back a defect that upstream has cured.", muted=True, wrap=True))
        for fault, meaning in FAULTS.items():
            form.addRow(controls.fault(fault, meaning))
        area, close = scrolled(page), flat_button("Close the options", "Back to the pages (Ctrl+,)")
        for widget in (area, close):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        ThemedIcon(close, "close")
        close.clicked.connect(self.close_wanted)
        stacked(control_bar(heading("Options", 1.15), None, close), area, into=self)
