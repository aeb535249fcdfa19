"""The IR after each pass, the assembly and the passes' remarks, which follow the selected source line."""

from functools import partial
from pathlib import PurePath

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QComboBox

from inspector.analysis.code_maps import Place
from inspector.ir.module import parse
from inspector.model.build import Stage, Unit
from inspector.model.location import Location
from inspector.model.remark import Remark
from inspector.passes.history import follow
from inspector.ui.code.assembly_panel import AssemblyPanel
from inspector.ui.code.heat import Heat, counts_of
from inspector.ui.code.links import Links
from inspector.ui.code.mapped_pane import Selection
from inspector.ui.code.pass_bar import PassBar
from inspector.ui.code.remarks_panel import RemarksPanel
from inspector.ui.code.search import CodeSearch
from inspector.ui.code.source_files import SourceFiles
from inspector.ui.code.stage_pane import StagePane
from inspector.ui.code.tidying import Tidying
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.range_note import RangeNote
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import View, control_bar, splitter, stacked, title_bar
from inspector.ui.workspace import Workspace


class CodeView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._files = SourceFiles()
        self.before = StagePane("IR before the pass", workspace.jobs, self._files.spell)
        self.ir = StagePane("IR", workspace.jobs, self._files.spell)
        self.assembly = AssemblyPanel(workspace, self._files.spell)
        self.remarks = RemarksPanel()
        self.units = described(
            QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents), "Input file"
        )
        self.passes = PassBar()
        self.compare = described(QCheckBox("Before and after"), "Show the IR before and after the pass")
        self.show_ir, self.show_assembly = _switch("IR", on=True), _switch("Assembly", on=True)
        self.show_remarks = _switch("Remarks", "Why each pass did what it did")
        self.debug_info = _switch("Debug info", "Show the IR's debug records and other metadata")
        self.demangle = _switch("Demangle", "Spell symbols as the source does", on=True)
        self.counts_note = RangeNote()
        self.counts_note.setText("Line counts have no times, so they are of the whole run.")
        self.search = CodeSearch("Find in code", [self.ir, self.before, self.assembly.pane])
        self._before_title, self._ir_title = plain_label(muted=True), plain_label(muted=True)
        self._before_panel = stacked(title_bar("IR", self._before_title, None), self.before)
        self._ir_panel = stacked(title_bar("IR", self._ir_title, None, self.compare), self.ir)
        self._links = Links(self.before, self.ir, self.assembly)
        self._heat = Heat(self.ir, self.assembly.pane, self._files.spell)
        self._unit: Unit | None = None
        self._followed: tuple[str | None, Location | None] = (None, None)

        panels = (self._before_panel, 4), (self._ir_panel, 4), (self.assembly, 3)
        self._code = splitter("code", *panels, least_width=900)
        self._pass_bar = control_bar(self.units, self.passes, None)
        switches = self.show_ir, self.show_assembly, self.show_remarks, self.debug_info, self.demangle
        stacked(
            control_bar(*switches, None, self.search),
            self._pass_bar,
            self.counts_note,
            splitter("code and remarks", (self._code, 1), (self.remarks, 1), vertical=True),
            into=self.body,
        )
        self._tidy()
        self.show_assembly.toggled.connect(self.assembly.turn_on)
        for switch in switches[:3]:
            switch.toggled.connect(self._show_pass)
            switch.toggled.connect(partial(self._take_turns, switch))
        for switch in switches[3:]:
            switch.toggled.connect(self._tidy)
        self.units.activated.connect(self._choose_unit)
        self.passes.currentChanged.connect(self._show_pass)
        self.compare.toggled.connect(self._show_pass)
        self.remarks.remark_selected.connect(self._go_to_remark)
        self._links.selected.connect(self._publish)
        self.refresh_on(self._show_build, workspace.build_changed)
        self.refresh_on(self._list_remarks, workspace.llvm_remarks_changed)
        self.refresh_on(self._follow_workspace, workspace.function_changed, workspace.location_changed)
        self.refresh_on(
            self._show_counts, workspace.trace_changed, workspace.trace_grew, workspace.selected_range_changed
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._take_turns(self.show_assembly if self.show_ir.isHidden() else self.show_ir)

    def _take_turns(self, switch: QCheckBox, *_: object) -> None:
        """Where there is room for only one pane, turning one on turns the others off."""
        if self.is_low and switch.isChecked():
            for other in {self.show_ir, self.show_assembly, self.show_remarks} - {switch}:
                other.setChecked(False)

    @property
    def _stages(self) -> list[Stage]:
        return self._unit.stages if self._unit else []

    @property
    def _units(self) -> list[Unit]:
        build = self.workspace.build
        return [unit for unit in build.units if unit.stages or unit.assembly] if build else []

    def _show_build(self) -> None:
        build, paths = self.workspace.build, self.workspace.paths
        units = self._units
        self._files.take(build.sources if build else {})
        self.units.clear()
        for unit in units:
            self.units.addItem(PurePath(unit.path).name, unit.path)
        self.units.setVisible(len(units) > 1)
        shown = self._unit and self._unit.path
        self._show_unit(next((unit for unit in units if unit.path == shown), units[0] if units else None))
        if units:
            self.show_body()
        elif paths and not build:
            self.show_hint("Nothing is built yet", "The code appears here once the build succeeds.")
        else:
            advice = "Open source, IR, assembly or a saved run. Binaries and other tools' traces hold none."
            self.show_hint("No code to show", advice)
        self._follow_workspace(anew=True)

    def _choose_unit(self) -> None:
        unit = self._units[self.units.currentIndex()]
        self._links.selection = Selection()
        self._show_unit(unit)
        self.workspace.show_source(Location(unit.path))

    def _tidy(self) -> None:
        for pane in (self.before, self.ir):
            pane.set_tidying(Tidying(not self.debug_info.isChecked(), self.demangle.isChecked()))
        self.assembly.pane.set_tidying(Tidying(demangle=self.demangle.isChecked()))

    def _show_unit(self, unit: Unit | None) -> None:
        self._unit = unit
        build = self.workspace.build
        # By identity: a compilation database may build one file twice.
        places = (index for index, each in enumerate(self._units) if each is unit)
        self.units.setCurrentIndex(next(places, -1))
        self.passes.set_stages(self._stages)
        self._list_remarks()
        self.assembly.set_unit(unit, build.options if build and self.workspace.paths else None)
        for control in (self.passes, self.compare):
            control.setVisible(len(self._stages) > 1)
        for control in (self.show_ir, self.debug_info):
            control.setVisible(bool(self._stages))
        self._show_counts()
        self._show_pass()

    def _list_remarks(self) -> None:
        llvms = (self.workspace.llvm_remarks or {}).get(self._unit.path, []) if self._unit else []
        remarks = [*(remark for stage in self._stages for remark in stage.remarks), *llvms]
        self.remarks.set_remarks(remarks)
        self.show_remarks.setText(f"Remarks ({len(remarks):,})")
        self.show_remarks.setVisible(bool(remarks))
        self.remarks.setVisible(self.show_remarks.isChecked() and bool(remarks))

    def _show_pass(self) -> None:
        stages = self._stages[: self.passes.currentIndex() + 1]
        comparing = self.compare.isChecked() and len(stages) > 1
        has_ir = bool(stages) and self.show_ir.isChecked()
        has_assembly = self.show_assembly.isChecked() and not (comparing and has_ir)
        self._before_panel.setVisible(comparing and has_ir)
        self._ir_panel.setVisible(has_ir)
        self.assembly.setVisible(has_assembly)
        self._code.setVisible(has_ir or has_assembly)
        self._pass_bar.setVisible(len(self._units) > 1 or len(self._stages) > 1)
        self.remarks.setVisible(self.show_remarks.isChecked() and not self.show_remarks.isHidden())
        if stages:
            self._ir_title.setText(f"after {stages[-1].name}" if len(stages) > 1 else "as it came")
            self._before_title.setText(f"before {stages[-1].name}")
        self.before.show_stage(self._stages, len(stages) - 1 if comparing else 0)
        self.ir.show_stage(self._stages, len(stages))
        self._links.align_before()

    def _show_counts(self) -> None:
        trace, build = self.workspace.trace, self.workspace.build
        counts = counts_of(self._unit, trace) if self._unit and build else None
        self._heat.show(counts, self._stages)
        self.counts_note.setVisible(bool(counts and self.workspace.selected_range))

    def _publish(self, selection: Selection) -> None:
        place = selection.source_place
        if place is None and selection.function != self.workspace.function:
            place = self._links.start_of(selection.function)
        location = place and Location(*place, selection.function or "")
        self._followed = selection.function or self.workspace.function, location
        self.workspace.select_location(location)
        self.workspace.select_function(self._followed[0])
        self.remarks.set_function(self._followed[0])

    def _follow_workspace(self, anew: bool = False) -> None:
        function, location = self.workspace.function, self.workspace.location
        moved = location if anew or location != self._followed[1] else None
        if not moved and not anew and function == self._followed[0]:
            return
        place = (self._files.spell(moved.file), moved.line) if moved and moved.line else None
        if (
            moved
            and moved.function
            and not anew
            and any(_defines(unit, moved.function) for unit in self._units)
        ):
            function = moved.function
        if unit := self._unit_holding(function, place):
            self._show_unit(unit)
        function = self._links.reveal(Selection(function, place)).function or self.workspace.function
        self._followed = function, location
        self.workspace.select_function(function)
        self.remarks.set_function(function)

    def _unit_holding(self, function: str | None, place: Place | None) -> Unit | None:
        """The unit to turn to; None if the one shown will do."""
        units = self.workspace.build.units if self.workspace.build else []
        if len(units) < 2:
            return None
        by_file = [unit for unit in units if place and unit.path == place[0]]
        by_function = (
            unit for unit in (self._unit, *units) if unit and function and _defines(unit, function)
        )
        found = by_file[0] if by_file else next(by_function, None)
        return None if found is self._unit else found

    def _go_to_remark(self, remark: Remark) -> None:
        """Stays on the pass shown if the line can be followed there."""
        stages = self._stages
        holder = next((n for n, stage in enumerate(stages) if any(r is remark for r in stage.remarks)), None)
        if holder is None:  # LLVM's own, which knows only the source
            self.workspace.show_function(Location(remark.file, remark.line, remark.function))
            return
        line = holder <= self.passes.currentIndex() and follow(
            stages, remark.ir_line, holder, self.passes.currentIndex()
        )
        if not line:
            self.passes.setCurrentIndex(holder)
        self.ir.select_line(line or remark.ir_line)
        place = (self._files.spell(remark.file), remark.line) if remark.line else None
        own_place = self.ir.selection_at(self.ir.current_line).place
        self._links.choose(Selection(remark.function or None, place or own_place), self.ir)


def _switch(title: str, tooltip: str = "", on: bool = False) -> QCheckBox:
    box = described(QCheckBox(title), title, tooltip)
    box.setChecked(on)
    return box


def _defines(unit: Unit, function: str) -> bool:
    if not unit.stages:
        return f"\n{function}:" in (unit.assembly or "")
    return function in unit.stages[-1].ir and parse(unit.stages[-1].ir).defines(function)
