"""The Compare tab: what differs between two builds or runs, or any view of both side by side."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QPushButton, QStackedWidget

from inspector.jobs.build import build
from inspector.model.build import Build
from inspector.trace.trace import Trace
from inspector.ui.compare.differences import DifferencesView
from inspector.ui.compare.side import SIDE_VIEWS, Side
from inspector.ui.session.names import baseline_of, name_of_files, name_of_result
from inspector.ui.session.session import read_trace
from inspector.ui.tabs import Tab
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets import dialogs
from inspector.ui.widgets.controls import described
from inspector.ui.widgets.view import View, control_bar, splitter, stacked
from inspector.ui.workspace import Baseline, Workspace, binaries_of

DIFFERENCES = "Differences"
_ADVICE = (
    "Change an option or the source, or run again: the earlier build or run then appears here.\n"
    "Or open a second file or trace."
)


class CompareView(View):
    """Until the user chooses, the older of the two is on the left and the present on the right."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.left, self.right = Side(workspace, "Left side"), Side(workspace, "Right side")
        self.mode = described(QComboBox(), "What to compare")
        self.mode.addItems([DIFFERENCES, *SIDE_VIEWS])
        self.mode.setMaxVisibleItems(self.mode.count())
        self.open = described(QPushButton("Open…"), "Open", "Compare with another file or trace")
        self.differences = DifferencesView(workspace, self.left, self.right)
        self._pair = splitter("", (self.left, 1), (self.right, 1))
        self._modes = QStackedWidget()
        self._modes.addWidget(self.differences)
        self._modes.addWidget(self._pair)
        self._chosen_by_user = False
        self._present_name = ""  # while it has one of its own, the present is on the left
        self._job = JobSlot(workspace.jobs, "Opening")
        halves = control_bar(self.mode, self.left.chooser), control_bar(self.right.chooser, self.open)
        stacked(stacked(*halves, across=True), self._modes, into=self.body)

        self.mode.currentTextChanged.connect(self._show_mode)
        self.differences.view_wanted.connect(self.mode.setCurrentText)
        self.open.clicked.connect(self._choose_file)
        for side, other in ((self.left, self.right), (self.right, self.left)):
            side.chooser.activated.connect(self._note_choice)
            side.page_turned.connect(other.turn_page)
            side.page_lost.connect(other.announce_pages, Qt.ConnectionType.QueuedConnection)
        workspace.baseline_changed.connect(self._note_baseline)
        workspace.earlier_changed.connect(self._release)
        self.refresh_on(
            self._offer,
            workspace.baseline_changed,
            workspace.earlier_changed,
            workspace.build_changed,
            workspace.trace_changed,
        )

    def show_beside_baseline(self, tab: Tab, present_name: str) -> None:
        """Puts the present on the left under another name, until the baseline is dropped."""
        self._present_name, self._chosen_by_user = present_name, False
        self.mode.setCurrentText(tab)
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
        if title != DIFFERENCES:
            for side in (self.left, self.right):
                side.show_view(Tab(title))
        self._modes.setCurrentWidget(self.differences if title == DIFFERENCES else self._pair)
