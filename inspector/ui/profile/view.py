"""Where a run's time goes, how it would scale, and why."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QPushButton

from inspector.analysis.profile.costs import Cost
from inspector.analysis.profile.critical_path import PathStep, critical_path
from inspector.analysis.profile.result import Profile, profile_of
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.location import Location
from inspector.trace.files import atomic_write
from inspector.trace.times import format_time
from inspector.trace.trace import Trace
from inspector.ui.profile.curve import SpeedupPlot
from inspector.ui.profile.flame import FlameGraph
from inspector.ui.tabs import Page
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets import dialogs
from inspector.ui.widgets.controls import described, narrow_box
from inspector.ui.widgets.panel import Panel
from inspector.ui.widgets.range_note import RangeNote
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label, unquoted
from inspector.ui.widgets.view import control_bar, scrolled, splitter, stacked, tabbed
from inspector.ui.workspace import Range, Workspace

_TIMES = {
    "Total": "total",
    "Own": "own",
    "Work": "work",
    "Barrier": "barrier_wait",
    "Lock": "lock_wait",
    "Runtime": "overhead",
}
_ROUGH = "A plain run has rough ticks, and shows no false sharing: press Profile."


def _profile(trace: Trace, span: Range | None) -> Profile | str:
    """The times are those of the range, and the curve is the whole run's."""
    try:
        whole = profile_of(trace)
        part = profile_of(trace, span) if span else whole
    except InputError as error:
        return error.message
    return replace(whole, constructs=part.constructs, functions=part.functions, stacks=part.stacks)


class ProfileView(Panel[Profile | str]):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.selected_range_changed)
        self.profile: Profile | None = None
        self._whole_time, self._saving = 1, JobSlot(workspace.jobs, "Saving", must_finish=True)
        self.plot, self.flame, self.range_note = SpeedupPlot(), FlameGraph(), RangeNote()
        self.note = plain_label(muted=True, wrap=True)
        self.part = narrow_box("Part of the program", 16)
        cause_columns: list[Column[Finding]] = [
            Column("Gain", lambda each: each.gain, spell="{:.0%}".format, numeric=True),
            Column("Cause", lambda each: each.message, spell=unquoted, stretch=True),
        ]
        self.causes = DataTable("Causes of lost speed-up", cause_columns)
        self.constructs, self.functions = self._cost_table("Construct"), self._cost_table("Function")
        self._start = described(QPushButton("Profile"), "Profile", "Run with fine ticks and samples")
        save = described(
            QPushButton("Save Stacks…"), "Save stacks", "As folded stacks, for other flame graphs"
        )
        self._path = described(QPushButton("Critical Path"), "Critical path", "Draw it on the timeline")
        self._path.clicked.connect(self._show_critical_path)
        self._following = JobSlot(workspace.jobs)
        workspace.trace_changed.connect(self._following.cancel)
        curve = stacked(control_bar(self.part, self._path, stretch=self.part), self.plot)
        self._scaling = splitter("profile", (curve, 3), (self.causes, 2), vertical=True)
        self.tabs = tabbed(
            "Parts of the profile",
            {
                "Scaling": self._scaling,
                "Constructs": self.constructs,
                "Functions": self.functions,
                "Flame graph": scrolled(self.flame),
            },
        )
        bar = control_bar(self.note, self._start, save, stretch=self.note)
        stacked(bar, self.range_note, self.tabs, into=self.body)
        self._start.clicked.connect(self._request_profile)
        save.clicked.connect(self._save_stacks)
        self.part.currentIndexChanged.connect(self._show_part)
        self.part.activated.connect(self._go_to_part)
        self.tabs.currentChanged.connect(self._explain_range)
        self.causes.row_selected.connect(lambda each: workspace.show_source(next(iter(each.locations), None)))
        self.flame.chosen.connect(self._go_to_function)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._scaling.setOrientation(Qt.Orientation.Horizontal if self.is_low else Qt.Orientation.Vertical)

    def _cost_table(self, title: str) -> DataTable[Cost]:
        def column(heading: str, field: str) -> Column[Cost]:
            return Column(
                heading,
                lambda cost: getattr(cost, field),
                spell=lambda time: f"{time / self._whole_time:.1%}",
                numeric=True,
                tooltip=lambda cost: (
                    format_time(self.profile.clock, getattr(cost, field)) if self.profile else ""
                ),
            )

        name: Column[Cost] = Column(title, lambda cost: cost.name, stretch=True)
        table = DataTable(f"{title}s by time", [name, *(column(*each) for each in _TIMES.items())])
        table.row_selected.connect(self._go_to)
        return table

    def ask(self) -> None:
        if self.workspace.trace and not self.workspace.live:
            return super().ask()
        self.profile = None
        if self.workspace.live:
            return self.show_hint("Running", "The profile comes when the run ends, or when you stop it.")
        return self._offer("No profile yet", "Profile the program, or open a trace.")

    def question(self, trace: Trace) -> Callable[[], Profile | str]:
        return partial(_profile, trace, self.workspace.selected_range)

    def show_answer(self, trace: Trace, answer: Profile | str) -> None:
        if isinstance(answer, str):
            self.profile = None
            return self._offer("No profile", f"{answer[0].upper()}{answer[1:]}.")
        self.profile = answer
        self._whole_time = max(sum(cost.own for cost in answer.functions), 1)
        self.constructs.set_rows(answer.constructs, refit=True)
        self.functions.set_rows(answer.functions, refit=True)
        self.causes.set_rows([each for each in answer.findings if each.gain], refit=True)
        self.flame.show_stacks(answer.stacks)
        self.part.clear()
        self.part.addItem("The whole program")
        for region in answer.regions:
            notes = [f"{region.share:.0%}", *["may hit memory bandwidth"] * region.may_hit_bandwidth]
            if region.span:
                notes.append(f"work / span = {region.work / region.span:,.1f}")
            self.part.addItem(f"{region.name} ({', '.join(notes)})")
        notes = ["Incomplete: the program did not run to its end."] * answer.incomplete
        notes.append("The curve is an upper bound: memory bandwidth is not modelled.")
        notes += [_ROUGH] * (self.workspace.can_run and not trace.measures)
        self.note.setText(" ".join(notes))
        self._path.setVisible(any(region.span for region in answer.regions))
        self._start.setVisible(self.workspace.can_run)
        self.tabs.setTabEnabled(0, bool(answer.speedup))
        self._explain_range()
        return self.show_body()

    def _offer(self, title: str, advice: str) -> None:
        self.show_hint(title, advice)
        self.hint.button.offer("Profile" if self.workspace.can_run else "", self._request_profile)

    def _request_profile(self) -> None:
        if self.workspace.confirm_options():
            self.workspace.profile_requested.emit()

    def _show_critical_path(self) -> None:
        def show(steps: list[PathStep]) -> None:
            self.workspace.show_critical_path(steps)
            self.workspace.view_requested.emit(Page.THREADS)

        if trace := self.workspace.trace:
            self._following.in_thread(critical_path, trace, done=show)

    def _explain_range(self) -> None:
        self.range_note.explain(bool(self.workspace.selected_range and self.tabs.currentIndex()), False)

    def _show_part(self, index: int) -> None:
        if self.profile and index >= 0:
            self.plot.show_curve((self.profile.regions[index - 1] if index else self.profile).speedup)

    def _go_to_part(self, index: int) -> None:
        if self.profile and index > 0 and (region := self.profile.regions[index - 1]).line:
            self.workspace.show_source(Location(region.file, region.line))

    def _go_to_function(self, name: str) -> None:
        if cost := next((each for each in self.functions.rows if each.name == name), None):
            self._go_to(cost)

    def _go_to(self, cost: Cost) -> None:
        self.workspace.show_source(Location(cost.file, cost.line) if cost.line else None)

    def _save_stacks(self) -> None:
        if self.profile and (path := dialogs.ask_destination(self, "Save Stacks", Path("profile.folded"))):
            self._saving.in_thread(_write, path, self.profile.folded)


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode(errors="replace"))
