"""The code that the back end makes of a unit's last stage."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from inspector.analysis.code_maps import Listing, compile_listing, is_listed_by_function, list_assembly
from inspector.ir.triples import architecture
from inspector.model.build import Stage, Unit
from inspector.model.errors import InputError
from inspector.model.options import BuildOptions
from inspector.ui.code.lexers import assembly_lexer
from inspector.ui.code.mapped_pane import MappedPane
from inspector.ui.tasks import Arguments, JobSlot
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import View, stacked, title_bar
from inspector.ui.workspace import Workspace


class AssemblyPanel(QWidget):
    mapped = Signal()

    def __init__(self, workspace: Workspace, spell_file: Callable[[str], str]) -> None:
        super().__init__()
        self.pane = MappedPane("Assembly")
        self.content = View(workspace)
        self.directives = described(QCheckBox("Directives"), "Show the assembly's directives")
        self._target = plain_label(muted=True)
        self._job = JobSlot(workspace.jobs, "Generating code")
        self._spell_file = spell_file
        self._is_on = True
        self._unit: Unit | None = None
        self._options: BuildOptions | None = None
        self._function: str | None = None
        stacked(self.pane, into=self.content.body)
        self.content.hint.layout().setContentsMargins(8, 0, 8, 0)  # type: ignore[union-attr]
        stacked(title_bar("Assembly", self._target, None, self.directives), self.content, into=self)
        self.directives.toggled.connect(self._refresh)

    def set_unit(self, unit: Unit | None, options: BuildOptions | None) -> None:
        """Without `options` nothing is compiled: a saved trace must not choose a compiler or its flags."""
        self._unit, self._options = unit, options
        self._target.setText(architecture(unit.triple) if unit else "")
        self._refresh()

    def turn_on(self, on: bool) -> None:
        """While it is off, nothing is compiled."""
        self._is_on = on
        self._refresh()

    def set_function(self, function: str | None) -> None:
        """It must be one that the unit defines."""
        if function != self._function:
            self._function = function
            if self._by_function:
                self._refresh()

    @property
    def _by_function(self) -> bool:
        return bool(self._unit and is_listed_by_function(self._unit))

    def _refresh(self) -> None:
        unit, directives = self._unit, self.directives.isChecked()
        self._job.cancel()
        if not self._is_on:
            return
        if unit and unit.assembly is not None:
            self._start(list_assembly, unit.assembly, directives)
        elif not unit or not unit.stages or not self._options:
            self.content.show_hint("No assembly", "This build holds none.")
        elif self._by_function and self._function is None:
            self.content.show_hint(
                "Select a function", "This module is large, so one function is compiled at a time."
            )
        else:
            bare = replace(unit, stages=[Stage("last", unit.stages[-1].ir)])
            function = self._function if self._by_function else None
            self._start(compile_listing, bare, self._options, function, directives)

    def _start(self, job: Callable[[*Arguments], Listing], *arguments: *Arguments) -> None:
        self.content.show_hint("", "Generating code…")
        self._job.in_process(job, *arguments, done=self._show, failed=self._show_failure)

    def _show(self, listing: Listing) -> None:
        assert self._unit
        self.pane.set_text(listing.text, assembly_lexer(self._unit.triple))
        self.pane.set_map(listing.map, self._spell_file)
        self.pane.is_inserted = listing.hook_lines.__contains__
        self.content.show_body()
        self.mapped.emit()

    def _show_failure(self, error: InputError) -> None:
        self.content.show_hint("The back end refuses this IR", error.message)
