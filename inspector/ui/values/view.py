"""What the variables held: a thread, a frame, and the ways to move from there."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QLineEdit, QPushButton

from inspector.jobs.replay import Replay
from inspector.jobs.snapshots import tape_of
from inspector.model.errors import InputError
from inspector.model.finding import FindingKind, Severity
from inspector.model.location import Location
from inspector.model.values import STOPPING_KINDS, Moment, Role
from inspector.ui import theme
from inspector.ui.session.names import was_checked
from inspector.ui.tasks import InternalError
from inspector.ui.values.debugger import Debugger, Move, Sight
from inspector.ui.values.lists import ThreadValues, Visits, Writes
from inspector.ui.values.plot import ArrayPlot
from inspector.ui.values.tree import VariableTree
from inspector.ui.widgets.banner import Banner
from inspector.ui.widgets.controls import described, narrow_box
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import View, control_bar, splitter, stacked, tabbed
from inspector.ui.workspace import Workspace
from inspector.wording import sentence

_OFFER = (
    "Values come from running the program again, which opening a trace never does. Replay it only if you "
    "trust the trace. It repeats no output and writes no file."
)


class VariablesView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.debugger = debugger = Debugger(workspace, self)
        self.threads, self.frames = narrow_box("Thread", 9), narrow_box("Frame", 12)
        self.previous = described(QPushButton("Previous Line"), "Previous Line", "Of this thread (Shift+F11)")
        self.next = described(QPushButton("Next Line"), "Next Line", "Of this thread (F11)")
        self.into = described(QCheckBox("Into calls"), "Into calls", "Stop in called functions too")
        self.other_access = described(QPushButton("Other Access"), "Other Access", "Of the selected race")
        self.who = described(
            QPushButton("Who wrote this?"), "Who wrote this?", "Go to the last write, and list all"
        )
        self.expression = described(
            QLineEdit(placeholderText="Add an expression, such as a[i] or p[0:n]"), "Add an expression"
        )
        self.notice, self.optimised = plain_label(wrap=True), Banner(Severity.NOTE)
        self.tree = VariableTree(debugger)
        self.across, self.plot = ThreadValues(workspace, debugger), ArrayPlot(debugger)
        self.writes, self.visits = Writes(workspace, debugger), Visits(workspace, debugger)
        self._details: dict[str, ThreadValues | ArrayPlot | Writes | Visits] = {
            "All threads": self.across,
            "Plot": self.plot,
            "Writes": self.writes,
            "Visits": self.visits,
        }
        self.details = tabbed("About the variable", {**self._details})
        self._notice_bar = control_bar(self.notice, stretch=self.notice)
        upper = stacked(
            self.tree, control_bar(self.expression, self.who, stretch=self.expression), stretch=self.tree
        )
        stacked(
            control_bar(self.threads, self.frames, stretch=self.frames),
            control_bar(self.previous, self.next, self.into, None, self.other_access),
            self.optimised,
            self._notice_bar,
            splitter("variables", (upper, 5), (self.details, 4), vertical=True),
            into=self.body,
        )
        self.into.setChecked(True)
        self._is_leading = False  # it is this page that changes the workspace
        self._wanted: Move | None = None  # or else the cursor's moment
        self._is_wanted = True
        self._after_rebuild: Move | None = None  # for the next run
        self._resumed: Move | None = None  # for this one
        self._connect()
        finding = workspace.finding
        if finding and workspace.time in (
            finding.time or workspace.time,
            *(each.time for each in finding.evidence),
        ):
            self._want_finding()

    def _connect(self) -> None:
        workspace, debugger = self.workspace, self.debugger
        self.threads.activated.connect(workspace.select_thread)
        self.frames.activated.connect(debugger.choose_frame)
        self.previous.clicked.connect(partial(self.step, False))
        self.next.clicked.connect(partial(self.step, True))
        self.other_access.clicked.connect(
            lambda: workspace.select_finding(workspace.finding, int(not workspace.evidence))
        )
        self.who.clicked.connect(self.find_writer)
        self.tree.addAction(action := QAction("Who wrote this?", self))
        action.triggered.connect(self.find_writer)
        self.expression.returnPressed.connect(self._add_expression)
        for signal in (self.tree.chosen, self.visits.changed):
            signal.connect(self._show_detail)
        self.details.currentChanged.connect(self._turn_detail)
        debugger.seen.connect(self._show)
        debugger.stuck.connect(workspace.status_requested)
        debugger.failed.connect(self._fail)
        workspace.trace_changed.connect(self._end)
        workspace.cleared.connect(self._forget_program)
        workspace.line_clicked.connect(self._list_visits)
        workspace.finding_changed.connect(self._want_finding)
        for signal in (workspace.time_changed, workspace.thread_changed):
            signal.connect(self._want_cursor)
        moves = workspace.time_changed, workspace.thread_changed, workspace.finding_changed
        self.refresh_on(self._refresh, workspace.trace_changed, workspace.trace_grew, *moves)
        self.refresh_on(lambda: self._show(False) if debugger.sight else None, theme.notifier().changed)

    def step(self, forward: bool) -> None:
        self._refresh()
        go, over = Replay.step if forward else Replay.step_back, not self.into.isChecked()
        obstacle = f"This thread runs no {'later' if forward else 'earlier'} line"
        if self.debugger.has_started:
            self._wanted = None
            self.debugger.move(lambda replay, moment: go(replay, moment, over), obstacle)

    def find_writer(self) -> None:
        sight, variable = self.debugger.sight, self.tree.current
        if not (sight and variable):
            return

        def last_write(replay: Replay, moment: Moment) -> Moment | None:
            write = replay.last_write(sight.moment, variable.expression, sight.frame)
            return write.moment if write else None

        self.debugger.jump(last_write, f"Nothing has written {variable.expression} before this moment")
        self._wanted = None
        self.writes.follow(sight, variable)
        self.details.setCurrentWidget(self.writes)
        self._show_detail()

    def _end(self) -> None:
        self.debugger.end()
        self.workspace.set_stop(None)
        self.writes.reset()
        self.visits.from_now.setChecked(False)
        for detail in self._details.values():
            detail.forget()
        self._wanted, self._is_wanted = None, True
        self._resumed, self._after_rebuild = self._after_rebuild, None

    def _forget_program(self) -> None:
        self.debugger.typed, self.debugger.expanded, self._resumed = [], {}, None
        self.visits.choose_line(None)

    def _want_cursor(self) -> None:
        if not self._is_leading:
            self._wanted, self._is_wanted = None, True
            self.workspace.set_stop(None)

    def _want_finding(self) -> None:
        finding, evidence = self.workspace.finding, self.workspace.evidence
        if finding and finding.kind in STOPPING_KINDS:
            self._wanted, self._is_wanted = lambda replay, _: replay.moment_of(finding, evidence), True

    def _refresh(self) -> None:
        workspace, trace, debugger = self.workspace, self.workspace.trace, self.debugger
        if trace is None:
            self.show_hint(
                "No run yet", "Run the program, to see its variables at any moment.", offer_run=True
            )
        elif workspace.live:
            self.show_hint(
                "The program is still running", "Its values can be seen once it has ended or been stopped."
            )
        elif not debugger.has_started:
            try:
                tape_of(trace)
            except InputError as error:
                self.show_hint("No values for this run", sentence(error.message))
                return
            self.show_hint("Replay this run to see its values", _OFFER)
            self.hint.button.offer("Replay", self._start)
            if workspace.paths or workspace.project:
                self._start()
        elif self._is_wanted:
            wanted, self._resumed, self._is_wanted = self._resumed or self._wanted, None, False
            if wanted:
                debugger.jump(wanted, "That moment is not in this run")
            else:
                debugger.seek(workspace.time, workspace.thread_id or 0)

    def _start(self) -> None:
        trace = self.workspace.trace
        assert trace
        self.debugger.start(trace)
        self.threads.clear()
        self.threads.addItems([thread.name for thread in trace.threads])
        self.show_hint("Replaying…", "The program runs again up to the cursor. Later moves are quick.")
        self._is_wanted = True
        self._refresh()

    def _fail(self, error: InputError, was_move: bool) -> None:
        if isinstance(error, InternalError):
            self.workspace.jobs.failed.emit(error)
        message = sentence(error.message) + (f"\n{error.location.file}" if error.location else "")
        if self.debugger.sight and was_move:
            self.workspace.status_requested.emit(message)
        else:
            self.workspace.set_stop(None)
            self.show_hint("No values at this moment", message)
            self.hint.button.offer("Replay", self._start)

    def _show(self, has_moved: bool) -> None:
        sight, workspace = self.debugger.sight, self.workspace
        assert sight
        self.show_body()
        if has_moved:
            self._is_leading = True
            workspace.reveal_time(sight.moment.time)
            workspace.select_thread(sight.moment.thread)
            self._is_leading = False
        if workspace.stop != (stop := (sight.moment, sight.place) if sight.place else None):
            workspace.set_stop(stop)
            workspace.show_source(sight.place)
        with QSignalBlocker(self.frames):
            self.threads.setCurrentIndex(sight.moment.thread)
            self.frames.clear()
            self.frames.addItems([*map(_name_frame, sight.frames)])
            self.frames.setCurrentIndex(sight.frame)
        self.frames.setEnabled(bool(sight.frames))
        self.other_access.setVisible(
            bool(workspace.finding and workspace.finding.kind is FindingKind.DATA_RACE)
        )
        self._explain(sight)
        self.tree.fill()
        self._show_detail()

    def _explain(self, sight: Sight) -> None:
        workspace, trace = self.workspace, self.workspace.trace
        has_ended = sight.moment.time > workspace.end_time
        where = (
            "The run has ended." if has_ended else "This thread is in none of the program's functions now."
        )
        self.notice.setText(f"{where} Move the cursor, choose another thread, or click a line of the source.")
        self._notice_bar.setVisible(not sight.frames)
        is_plain = trace and trace.build and trace.build.options.optimisation == 0 and not was_checked(trace)
        is_lost = not is_plain and any(each.is_optimised_out for each in (*sight.typed, *sight.variables))
        self.optimised.button.offer("Rebuild Without Optimisation" if workspace.paths else "", self._rebuild)
        if (text := "Some values were optimised out." if is_lost else "") != self.optimised.text:
            self.optimised.set_text(text)

    def _rebuild(self) -> None:
        """The new run has other times. So it is searched for the same line, with the same whole numbers."""
        workspace, sight = self.workspace, self.debugger.sight
        if not (sight and workspace.confirm_options()):
            return
        finding, evidence = workspace.finding, workspace.evidence
        known = {
            each.name: each.value
            for each in sight.variables
            if each.role is not Role.GLOBAL and type(each.value) is int
        }

        def same_place(replay: Replay, _: Moment) -> Moment | None:
            with suppress(InputError):
                if finding and finding.kind in STOPPING_KINDS and (is_at_finding or not sight.place):
                    return replay.moment_of(finding, evidence)
                if sight.place and (found := replay.find(sight.place, known, sight.moment.thread)):
                    return found
            return replay.seek(0)

        is_at_finding = self._wanted is not None
        workspace.set_option("optimisation", 0)
        workspace.run_requested.emit(False)
        self._after_rebuild = same_place

    def _add_expression(self) -> None:
        if text := self.expression.text().strip():
            self.debugger.typed = [*dict.fromkeys([*self.debugger.typed, text])]
            self.tree.want(text)
            self.expression.clear()
            self.debugger.look_again()

    def _list_visits(self, place: Location) -> None:
        self.visits.choose_line(place)
        self.details.setCurrentWidget(self.visits)

    def _turn_detail(self) -> None:
        for detail in self._details.values():
            detail.forget()  # its list may have been cut short
        self._show_detail()

    def _show_detail(self) -> None:
        variable = self.tree.current
        self.who.setEnabled(bool(variable and variable.is_in_memory))
        if self.debugger.sight and self.isVisible():
            [*self._details.values()][self.details.currentIndex()].show_variable(
                self.debugger.sight, variable
            )


def _name_frame(place: Location) -> str:
    return f"{place.function}, {f'line {place.line}' if ' at ' in place.function else place}"
