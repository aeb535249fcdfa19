"""Each pass that changed the selected function, and what it changed."""

from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox

from inspector.analysis.pipeline.result import FunctionHistory, Inlining, PassStage
from inspector.ir.names import short_name
from inspector.jobs.passes import history_of
from inspector.model.errors import InputError
from inspector.model.location import Location
from inspector.model.outlined import is_outlined, outlined_noun
from inspector.ui import theme
from inspector.ui.code.search import CodeSearch
from inspector.ui.code.source_files import SourceFiles
from inspector.ui.passes.diff import PassDiff
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.controls import described, flat_button
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import ElidingLabel, plain_label
from inspector.ui.widgets.view import View, control_bar, splitter, stacked
from inspector.ui.workspace import Workspace
from inspector.wording import first_few

_ADVICE = "Select an instruction to see which pass brought it in"


class Step(NamedTuple):
    """A row of the list: a pass, or under it a call whose inlining made the frame grow."""

    number: int  # of the stage, from 1
    stage: PassStage
    inlining: Inlining | None = None

    @property
    def title(self) -> str:
        if not (call := self.inlining):
            return self.stage.title
        parts = [
            f"the {outlined_noun(call.callee)}'s body"
            if is_outlined(call.callee)
            else short_name(call.callee)
        ]
        parts += [f"line {call.location.line}"] * bool(call.location.line)
        parts += [f"brings {first_few(call.variables, 2, str)}"] * bool(call.variables)
        return f"    {', '.join(parts)}"

    @property
    def growth(self) -> int:
        return self.inlining.frame_bytes if self.inlining else self.stage.frame_change

    @property
    def lines_text(self) -> str:
        return "" if self.inlining else f"+{self.stage.added:,} -{self.stage.removed:,}"

    @property
    def frame_text(self) -> str:
        if self.inlining:
            return f"({self.growth:+,})"
        if self.growth:
            return f"{self.stage.frame_text} ({self.growth:+,})"
        return "" if self.stage.before else self.stage.frame_text


_COLUMNS: list[Column[Step]] = [
    Column(
        "#", lambda step: step.number, lambda step: "" if step.inlining else str(step.number), numeric=True
    ),
    Column("Pass", lambda step: step.title, stretch=True, tooltip=lambda s: str(s.inlining or s.title)),
    Column("Lines", lambda s: s.stage.added + s.stage.removed, lambda step: step.lines_text, numeric=True),
    Column(
        "Frame",
        lambda step: step.growth,
        lambda step: step.frame_text,
        numeric=True,
        colour=lambda step: theme.colours().warning if step.growth > 0 else None,
        tooltip=lambda _: "Bytes of variables and spills; from prologue insertion on, of the whole frame",
    ),
]


class PassesView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.history: FunctionHistory | None = None
        self._step: Step | None = None
        self._files = SourceFiles()
        self._job = JobSlot(workspace.jobs, "Following the passes")
        self._published: Location | None = None
        self.title, self.origin = ElidingLabel(), ElidingLabel()
        self.title.setFont(theme.heading_font())
        self.notes = plain_label(muted=True, wrap=True)
        self.notes.setMargin(theme.MARGIN // 2)
        self.steps = DataTable("Passes", _COLUMNS, filterable=True, controls=[self.title])
        self.steps.view.horizontalHeader().setResizeContentsPrecision(-1)  # the widest figures come late
        self.diff = PassDiff(self._files.spell)
        self.whole = described(QCheckBox("Whole function"), "Show the unchanged lines too")
        self.search = CodeSearch("Find in this pass", [self.diff])
        self.go = flat_button("Go to that pass", text="Go to that pass")
        self._code_bar = control_bar(self.whole, None, self.search)
        code = stacked(
            self._code_bar,
            self.diff,
            control_bar(self.origin, self.go),
            stretch=self.diff,
        )
        stacked(self.notes, splitter("passes", (self.steps, 2), (code, 3), least_width=900), into=self.body)
        self.steps.row_selected.connect(self._choose)
        self.whole.toggled.connect(self._show_whole)
        self.diff.line_selected.connect(self._publish)
        self.go.clicked.connect(self._go_to_origin)
        self.refresh_on(self._refresh, workspace.build_changed, workspace.function_changed)
        self.refresh_on(self._follow_source, workspace.location_changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._code_bar.setVisible(not self.is_low)

    def _refresh(self) -> None:
        build, function = self.workspace.build, self.workspace.function
        if build is None:
            self._job.cancel()
            self.history = self._step = None
            self.show_hint("No code", "Open source or IR to see what each pass does to a function.")
            return
        if self.history is None or self.history.name != function:
            self.show_hint("Following the passes")
        if project := self.workspace.project:  # the build comes from its run, but is no stranger's
            build = replace(build, paths=(project,))
        self._job.in_process(history_of, build, function, done=self._show, failed=self._fail)

    def _fail(self, error: InputError) -> None:
        self.history = None
        self.show_hint("No passes to show", error.message)

    def _show(self, history: FunctionHistory) -> None:
        """Stays on a pass of the same name, so that an edit's effect on it can be seen."""
        self.history, build = history, self.workspace.build
        self._files.take(build.sources if build else {})
        self.title.setText(self.workspace.labels.get(history.name) or short_name(history.name))
        self.notes.setText("\n".join(history.notes))
        self.notes.setVisible(bool(history.notes))
        steps = [
            Step(number, stage, call)
            for number, stage in enumerate(history.stages, 1)
            for call in (None, *(each for each in stage.inlinings if each.frame_bytes))
        ]
        self.steps.set_rows(steps, refit=True)
        self.show_body()
        last = self._step or steps[0]
        alike = [step for step in steps if step.stage.pass_name == last.stage.pass_name] or steps[:1]
        self._turn_to(min(alike, key=lambda step: abs(step.number - last.number)).number)

    def _turn_to(self, number: int) -> None:
        assert self.history

        def is_wanted(step: Step) -> bool:
            return step.number == number and step.inlining is None

        if not any(map(is_wanted, self.steps.rows)):
            self.steps.filter.clear()
        self.steps.select_where(is_wanted)
        self._show_step(Step(number, self.history.stages[number - 1]))

    def _choose(self, step: Step) -> None:
        self._show_step(step)
        if call := step.inlining:
            self.origin.setText(call.reason)
            self._show_source(call.location.file, call.location.line)

    def _show_step(self, step: Step) -> None:
        assert self.history
        self._step = step
        self.diff.show_stage(self.history, step.stage, self.whole.isChecked())
        self._show_origin()

    def _show_whole(self) -> None:
        code = self.diff.code_at(self.diff.current_line)
        if self._step and self.history:
            self._show_step(self._step)
            self.diff.select_line(self.diff.line_where(lambda line: line.code is code))
            self._show_origin()

    def _show_origin(self) -> None:
        line = self.diff.current_line
        code, text = self.diff.code_at(line), self.diff.origin_text(line)
        self.origin.setText(text or _ADVICE)
        self.go.setEnabled(bool(text and self._step and code.origin + 1 != self._step.number))

    def _go_to_origin(self) -> None:
        code = self.diff.code_at(self.diff.current_line)
        self._turn_to(code.origin + 1)
        self.diff.select_line(self.diff.line_where(lambda line: code.descends_from(line.code)))
        self._show_origin()

    def _publish(self, line: int) -> None:
        code = self.diff.code_at(line)
        self._show_origin()
        self._show_source(code.file, code.line)

    def _show_source(self, file: str, line: int) -> None:
        """With the function's name, or an inlined line would select the function that it came from."""
        if self.history and line:
            self._published = Location(self._files.spell(file), line, self.history.name)
            self.workspace.show_source(self._published)

    def _follow_source(self) -> None:
        location = self.workspace.location
        place = (self._files.spell(location.file), location.line) if location else None
        self.diff.link(place)
        if place and location != self._published:
            self.diff.select_line(self.diff.line_where(lambda line: self.diff.place_of(line.code) == place))
            self._show_origin()
        self._published = None
