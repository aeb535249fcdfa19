"""What differs between two builds or runs, or any view of both side by side."""

from pathlib import Path

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QBoxLayout, QComboBox, QPushButton

from inspector.jobs.build import build
from inspector.model.build import Build
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.compare.differences import DifferencesView
from inspector.ui.compare.mirror import Mirror
from inspector.ui.compare.side import SIDE_VIEWS, Side
from inspector.ui.session.names import baseline_of, name_of_files, name_of_result
from inspector.ui.session.session import read_trace
from inspector.ui.tabs import Page
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets import dialogs
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.text import heading
from inspector.ui.widgets.view import ANY_SIZE, View, control_bar, splitter, stacked
from inspector.ui.workspace import Baseline, Workspace, binaries_of

DIFFERENCES = "Differences"
_ADVICE = (
    "Change an option or the source, or run again: the earlier build or run then appears here.\n"
    "Or open a second file or trace."
)


class CompareView(View):
    """Until the user chooses, the older of the two comes first, and the present second."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.left, self.right = Side(workspace, "First side"), Side(workspace, "Second side")
        self.mode = described(QComboBox(), "What to compare")
        self.mode.addItems([DIFFERENCES, *SIDE_VIEWS])
        self.mode.setMaxVisibleItems(self.mode.count())
        self.open = described(QPushButton("Open…"), "Open", "Compare with another file or trace")
        self.differences = DifferencesView(workspace, self.left, self.right)
        self._mirrored: set[frozenset[View]] = set()
        titles = {self.left: heading("First"), self.right: heading("Second")}
        titles[self.left].setMinimumWidth(titles[self.right].sizeHint().width())
        halves = ((stacked(control_bar(title, side.chooser), side), 1) for side, title in titles.items())
        self._pair = splitter("", *halves, least_width=1000)
        self._chosen_by_user = False
        self._present_name = ""  # while it has one of its own, the present comes first
        self._job = JobSlot(workspace.jobs, "Opening")
        stacked(control_bar(self.mode, None, self.open), self._pair, self.differences, into=self.body)
        self._show_mode(DIFFERENCES)

        self.mode.currentTextChanged.connect(self._show_mode)
        self.differences.view_wanted.connect(self.mode.setCurrentText)
        self.open.clicked.connect(self._choose_file)
        for side in (self.left, self.right):
            side.chooser.activated.connect(self._note_choice)
            side.page_wanted.connect(self.mode.setCurrentText)
            side.changed.connect(self._align)
        workspace.baseline_changed.connect(self._note_baseline)
        workspace.earlier_changed.connect(self._release)
        self.refresh_on(
            self._offer,
            workspace.baseline_changed,
            workspace.earlier_changed,
            workspace.build_changed,
            workspace.trace_changed,
        )

    def show_beside_baseline(self, page: Page, present_name: str) -> None:
        """Puts the present first, under another name, until the baseline is dropped."""
        self._present_name, self._chosen_by_user = present_name, False
        self.mode.setCurrentText(page)
        self._offer()

    def compare_with(self, paths: list[str]) -> None:
        """Source is built with the present options."""
        title, workspace = name_of_files(paths), self.workspace

        def take_trace(trace: Trace | None) -> None:
            if trace:
                workspace.set_baseline(baseline_of(title, trace.build, trace))
            elif workspace.confirm_options():
                self._job.in_process(build, paths, workspace.build_options, done=take_build)

        def take_build(built: Build) -> None:
            workspace.set_baseline(baseline_of(title, built, None, *binaries_of(built)))

        self._job.in_thread(read_trace, paths, done=take_trace)

    def _choose_file(self) -> None:
        folder = Path(self.workspace.paths[0]).parent if self.workspace.paths else Path.cwd()
        if paths := dialogs.ask_files(self, "Compare With", str(folder)):
            self.compare_with(paths)

    def _note_choice(self) -> None:
        self._chosen_by_user = True

    def _note_baseline(self) -> None:
        self._chosen_by_user = False
        if self.workspace.baseline is None:
            self._present_name = ""
        self._release()

    def _others(self) -> list[Baseline]:
        return [*filter(None, [self.workspace.baseline]), *self.workspace.earlier]

    def _release(self) -> None:
        """Even while hidden, so that no side keeps a dropped trace in memory."""
        if any(side.chosen and side.chosen not in self._others() for side in (self.left, self.right)):
            self._chosen_by_user = False
            for side in (self.left, self.right):
                side.forget()

    def _offer(self) -> None:
        workspace, others = self.workspace, self._others()
        if not others:
            self._explain_emptiness()
            return
        if self._chosen_by_user:
            pair = (self.left.chosen, self.right.chosen)
        else:
            pair = (None, others[0]) if self._present_name else (others[0], None)
        name = name_of_result(self._present_name or "Now", workspace.build, workspace.trace)
        for side, chosen in zip((self.left, self.right), pair, strict=True):
            side.offer(name, others, chosen)
        self.show_body()

    def _explain_emptiness(self) -> None:
        if self._present_name:
            self.show_hint("Building…")
        else:
            self.show_hint("Nothing to compare with yet", _ADVICE)
            self.hint.button.offer("Open…", self._choose_file)

    def _show_mode(self, title: str) -> None:
        is_table = title == DIFFERENCES
        for side in (self.left, self.right):
            if not is_table:
                side.show_view(Page(title))
            side.setVisible(not is_table)
        self.differences.setVisible(is_table)
        layout = self.body.layout()
        assert isinstance(layout, QBoxLayout)
        layout.setStretchFactor(self._pair, int(not is_table))
        self._pair.setMaximumHeight(
            2 * self.open.sizeHint().height() + 2 * theme.MARGIN + 1 if is_table else ANY_SIZE
        )
        self._align()

    def showEvent(self, event: QShowEvent) -> None:
        self._align()

    def hideEvent(self, event: QHideEvent) -> None:
        self.workspace.stretch_axis(0)

    def _align(self) -> None:
        """Puts both runs on one time axis, and ties the views' controls together."""
        if not self.isVisible() or self.mode.currentText() == DIFFERENCES:
            return
        sides = sorted((self.left, self.right), key=lambda side: side.chosen is not None)  # the present leads
        end = max(side.workspace.end_time for side in sides) if all(side.shares_time for side in sides) else 0
        for workspace in (self.workspace, *(side.workspace for side in sides)):
            workspace.stretch_axis(end)
        if (views := frozenset(side.view for side in sides)) not in self._mirrored:
            self._mirrored.add(views)
            Mirror(sides[0].view, sides[1].view)
