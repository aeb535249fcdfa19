"""Runs a campaign of schedules, lists what it finds, and replays any of it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QModelIndex, Signal
from PySide6.QtWidgets import QPushButton, QSpinBox

from inspector.analysis.campaign import Campaign, Schedule, Sighting, Trial, identity
from inspector.jobs.explore import DEFAULT_SCHEDULES, build_for_exploring, explore
from inspector.model.build import Build
from inspector.model.finding import Severity, rank
from inspector.ui import theme
from inspector.ui.summary.findings import go_to_finding, headline, kind_column
from inspector.ui.summary.report import Report
from inspector.ui.summary.verdict import VerdictBar
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.table import Column, DataTable
from inspector.ui.widgets.text import plain_label
from inspector.ui.widgets.view import View, control_bar, splitter, stacked, tabbed
from inspector.ui.workspace import Workspace

MOST_SCHEDULES = 10_000
_REPLAY = "Replay"
_PURPOSE = (
    "Checks the program under many seeds and team sizes, on all cores. It finds the races and hangs "
    "that only some schedules show, and output that varies."
)


def _gravest(trial: Trial) -> Severity | None:
    return min((finding.severity for finding in trial.findings), key=rank, default=None)


def _subject_of(workspace: Workspace) -> tuple[object, Build | None]:
    """A project's build follows each of its runs, even the replay of a schedule."""
    return (workspace.paths, workspace.project), None if workspace.project else workspace.build


def _result(trial: Trial) -> str:
    kinds = dict.fromkeys(f.kind.value for f in trial.findings if f.severity is not Severity.NOTE)
    return ", ".join(kinds) or trial.verdict


_FINDING_COLUMNS: list[Column[Sighting]] = [
    kind_column(lambda s: s.finding),
    Column("Message", lambda s: headline(s.finding), stretch=True),
    Column("Schedules", lambda s: s.schedules, numeric=True),
    Column(
        _REPLAY,
        lambda s: s.schedule,
        lambda s: (
            f"seed {s.schedule.seed}, {s.schedule.team_size} threads"
            + f", limited to {s.schedule.thread_limit}" * bool(s.schedule.thread_limit)
        ),
        tooltip=lambda s: "Click to open this run",
        colour=lambda s: theme.colours().accent,
    ),
]
_SCHEDULE_COLUMNS: list[Column[Trial]] = [
    Column("Seed", lambda trial: trial.schedule.seed, numeric=True),
    Column("Threads", lambda trial: trial.schedule.thread_limit or trial.schedule.team_size, numeric=True),
    Column(
        "Result",
        _result,
        tooltip=lambda trial: "Double-click to open this run",
        colour=lambda trial: theme.severity_colour(worst) if (worst := _gravest(trial)) else None,
    ),
]


class ExploreView(View):
    _trial_ended = Signal(object, object)  # from the job's thread: the campaign that it belongs to, and it
    _changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._campaign = Campaign()
        self._subject = _subject_of(workspace)
        self._run_options = workspace.run_options
        self._awaited: object = None  # the identity of the finding that a replay is to show
        self._job = JobSlot(workspace.jobs, "Exploring")

        self.count = QSpinBox(minimum=1, maximum=MOST_SCHEDULES, value=DEFAULT_SCHEDULES, suffix=" schedules")
        self.count.setAccessibleName("Number of schedules")
        self.start = QPushButton("Explore")
        self.status = plain_label(muted=True)
        self.details = Report(workspace, of_this_run=False)
        self.verdict = VerdictBar(self.details)
        self.findings = DataTable("Explored findings", _FINDING_COLUMNS)
        self.schedules = DataTable("Schedules", _SCHEDULE_COLUMNS)
        lists = tabbed("Explored", {"Findings": self.findings, "Schedules": self.schedules})
        panes = splitter("explore", (lists, 2), (self.details, 3), vertical=True)
        stacked(control_bar(self.start, self.count, self.status, None), self.verdict, panes, into=self.body)

        self.start.clicked.connect(self._start_or_stop)
        self._trial_ended.connect(self._add)
        self._job.busy_changed.connect(self._changed)
        self.findings.row_selected.connect(self._explain)
        self.findings.row_activated.connect(self._replay_finding)
        self.findings.view.clicked.connect(self._note_finding_click)
        self.schedules.row_activated.connect(lambda trial: self._replay(trial.schedule))
        workspace.build_changed.connect(self._drop_if_stale)
        workspace.findings_changed.connect(self._show_awaited)
        self.refresh_on(self._refresh, self._changed, workspace.build_changed, theme.notifier().changed)

    def _start_or_stop(self) -> None:
        if self._job.busy:
            self._job.cancel()
            return
        workspace = self.workspace
        self._campaign, self._run_options = Campaign(self.count.value()), workspace.run_options
        if workspace.project:
            job = partial(explore, on_trial=self._adder(), command=workspace.command)
            self._job.in_thread(job, (), workspace.command_options, self.count.value())
        else:
            self._job.in_process(
                build_for_exploring, workspace.paths, workspace.build_options, done=self._explore
            )

    def _explore(self, program: Build) -> None:
        job = partial(explore, on_trial=self._adder())
        self._job.in_thread(job, program, self._run_options, self.count.value())

    def _adder(self) -> Callable[[Trial], object]:
        return partial(self._trial_ended.emit, self._campaign)

    def _add(self, campaign: Campaign, trial: Trial) -> None:
        campaign.add(trial)
        self._changed.emit()

    def _drop_if_stale(self) -> None:
        """The first build of the same files changes nothing."""
        (opened, version), self._subject = self._subject, _subject_of(self.workspace)
        if opened != self._subject[0] or (version is not None and version is not self._subject[1]):
            self._job.cancel()
            self._campaign, self._awaited = Campaign(), None

    def _refresh(self) -> None:
        trials, sightings = self._campaign.trials, self._campaign.sightings()
        if not self.workspace.can_run:
            self.show_hint(
                "Explore needs a program", "Open source, IR or objects. A trace cannot be run again."
            )
        elif not trials and not self._job.busy:
            self.show_hint("Try many schedules", _PURPOSE)
            self.hint.button.offer("Explore", self._start_or_stop)
        else:
            self.show_body()
        self.start.setText("Stop" if self._job.busy else "Explore")
        self.count.setEnabled(not self._job.busy)
        failing = sum(_gravest(trial) is Severity.ERROR for trial in trials)
        self.status.setText(f"{len(trials):,} checked, {failing:,} with errors")
        self._campaign.was_cancelled = len(trials) < self._campaign.planned
        self.verdict.show_assessment(self._campaign.assessment() if trials and not self._job.busy else None)
        selected = self.findings.current_row
        self.findings.set_rows(sightings)
        self.schedules.set_rows(sorted(trials, key=lambda trial: trial.schedule))
        if selected:
            wanted = identity(selected.finding)
            self.findings.select_where(lambda sighting: identity(sighting.finding) == wanted)
        self._explain(self.findings.current_row or next(iter(sightings), None))

    def _explain(self, sighting: Sighting | None) -> None:
        nothing = "Nothing found so far." if self._job.busy else "Nothing found."
        coverage = () if self.verdict.isHidden() else self._campaign.assessment().coverage
        self.details.tell(sighting.finding if sighting else nothing, coverage)

    def _note_finding_click(self, index: QModelIndex) -> None:
        if self.findings.model.columns[index.column()].title == _REPLAY:
            self._replay_finding(self.findings.rows[index.row()])

    def _replay_finding(self, sighting: Sighting) -> None:
        self._replay(sighting.schedule)
        self._awaited = identity(sighting.finding)

    def _replay(self, schedule: Schedule) -> None:
        self._awaited = None
        self.workspace.set_options(run=schedule.applied_to(self._run_options))
        self.workspace.run_requested.emit(True)

    def _show_awaited(self) -> None:
        trace = self.workspace.trace
        if self._awaited and trace and trace.run_options == self.workspace.run_options:
            for finding in self.workspace.findings:
                if identity(finding) == self._awaited:
                    self._awaited = None
                    go_to_finding(self.workspace, finding)
