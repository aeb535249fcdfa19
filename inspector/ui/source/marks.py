"""What the source's gutter shows. Each kind of mark is a class here, listed in `KINDS`."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain

from PySide6.QtCore import QObject, Signal, SignalInstance
from PySide6.QtWidgets import QWidget

from inspector.analysis.teams.labels import STATE_NAMES
from inspector.analysis.teams.moment import ThreadState
from inspector.analysis.teams.outline import describe_thread
from inspector.analysis.teams.processes import name_own_threads
from inspector.analysis.whereabouts import threads_by_place, work_shares
from inspector.model.finding import Finding, Severity
from inspector.model.location import Location
from inspector.trace.events import State
from inspector.trace.trace import Trace
from inspector.ui import theme
from inspector.ui.code.gutter import LineStyle, count_style, heat
from inspector.ui.code.source_files import SourceFiles
from inspector.ui.tabs import Page
from inspector.ui.tasks import JobSlot
from inspector.ui.widgets.icons import severity_icon
from inspector.ui.widgets.text import unquoted
from inspector.ui.widgets.view import Refresher
from inspector.ui.workspace import Workspace
from inspector.wording import first_few

LEAST_SHARE = 0.005
_ACTIONS_SHOWN = 2
Marked = Iterator[tuple[Location, LineStyle]]


class Marks(QObject):
    """`find` runs after each burst of `signals`, and gives its result to `show`, at once or from `job`."""

    changed = Signal()

    def __init__(self, workspace: Workspace, files: SourceFiles, owner: QWidget) -> None:
        super().__init__(owner)
        self.workspace, self.files, self.job = workspace, files, JobSlot(workspace.jobs)
        self.styles: dict[tuple[str, int], LineStyle] = {}  # by file and line
        Refresher(owner, self.find, (workspace.build_changed, theme.notifier().changed, *self.signals()))
        workspace.cleared.connect(self.clear)

    def signals(self) -> tuple[SignalInstance, ...]:
        raise NotImplementedError

    def find(self) -> None:
        raise NotImplementedError

    def show(self, marked: Marked) -> None:
        """Of several on one line, the first leads."""
        self.styles = {}
        for location, style in marked:
            place = self.files.spell(location.file), location.line
            self.styles[place] = self.styles[place].over(style) if place in self.styles else style
        self.changed.emit()

    def clear(self) -> None:
        self.job.cancel()
        self.show(iter(()))

    def has_moved(self, location: Location) -> bool:
        """Whether its file has changed since the run, so that the run's lines are no longer its lines."""
        trace, file = self.workspace.trace, self.files.spell(location.file)
        return bool(trace and trace.build and trace.build.sources.get(file) != self.files.texts.get(file))


class FindingMarks(Marks):
    def signals(self) -> tuple[SignalInstance, ...]:
        workspace = self.workspace
        return workspace.findings_changed, workspace.finding_changed, workspace.selected_range_changed

    def find(self) -> None:
        self.show(self._marked())

    def _marked(self) -> Marked:
        workspace = self.workspace
        for finding in sorted(workspace.findings_in_range, key=lambda each: each != workspace.finding):
            is_selected = finding == workspace.finding and finding.severity is not Severity.NOTE
            style = LineStyle(
                background=theme.colours().faulty if is_selected else None,
                icon=severity_icon(finding.severity),
                label=finding.kind,
                tick=theme.severity_colour(finding.severity),
                tooltip=unquoted(finding.message),
                action=partial(self._open, finding),
            )
            of_build = workspace.build and finding in workspace.build.findings
            for place in {Location(each.file, each.line) for each in finding.locations}:
                if of_build or not self.has_moved(place):
                    yield place, style

    def _open(self, finding: Finding) -> None:
        clicked = self.workspace.location
        self.workspace.select_finding(finding)
        self.workspace.select_location(clicked)
        self.workspace.view_requested.emit(Page.SUMMARY)


class StopMarks(Marks):
    """The line whose variables are shown."""

    def signals(self) -> tuple[SignalInstance, ...]:
        return (self.workspace.stop_changed,)

    def find(self) -> None:
        self.show(self._marked())

    def _marked(self) -> Marked:
        if (stop := self.workspace.stop) and not self.has_moved(stop[1]):
            label = (
                f"Thread {stop[0].thread} {'has just written here' if stop[0].follows_write else 'is here'}"
            )
            yield (
                stop[1],
                LineStyle(background=theme.colours().match, pointer=theme.colours().accent, label=label),
            )


class ThreadMarks(Marks):
    """The threads at the cursor."""

    moved = Signal(object)  # the user has moved in time, and this is the Location to look at

    def __init__(self, workspace: Workspace, files: SourceFiles, owner: QWidget) -> None:
        super().__init__(workspace, files, owner)
        self._leads = self._is_outdated = False
        self.job.busy_changed.connect(self._catch_up)
        for signal in (workspace.time_changed, workspace.thread_changed):
            signal.connect(self._lead)
        for signal in (workspace.location_changed, workspace.finding_changed, workspace.source_wanted):
            signal.connect(self._give_way)

    def signals(self) -> tuple[SignalInstance, ...]:
        workspace = self.workspace
        return (
            workspace.time_changed,
            workspace.thread_changed,
            workspace.trace_grew,
            workspace.finding_changed,
            workspace.stop_changed,
        )

    def find(self) -> None:
        """Lets an answer arrive before it asks again, so that the marks move during a run or a drag."""
        trace = self.workspace.trace
        self._is_outdated = self.job.busy
        if not (trace and len(trace.events)):
            self.clear()
        elif not self._is_outdated:
            has_source = SourceFiles(self.files.texts).has
            self.job.in_thread(
                threads_by_place, trace, self.workspace.time, has_source, done=partial(self._take, trace)
            )

    def _catch_up(self, busy: bool) -> None:
        if self._is_outdated and not busy:
            self.find()

    def _lead(self) -> None:
        self._leads = True

    def _give_way(self) -> None:
        self._leads = False

    def _evidence_at_cursor(self) -> dict[int | None, Location]:
        """By thread. A finding knows the very line, where the trace knows only the function."""
        finding, exact = self.workspace.finding, dict[int | None, Location]()
        for fact in finding.evidence if finding else ():
            place = next((each for each in fact.stack if each.line and self.files.has(each.file)), None)
            if place and fact.time == self.workspace.time:
                exact.setdefault(fact.thread, Location(place.file, place.line))
        return exact

    def _take(self, trace: Trace, known: dict[Location, list[ThreadState]]) -> None:
        workspace = self.workspace
        if trace is not workspace.trace:
            return
        exact, places = self._evidence_at_cursor(), dict[Location, list[ThreadState]]()
        for rough, threads in known.items():
            for thread in threads:
                if not self.has_moved(place := exact.get(thread.id, rough)):
                    places.setdefault(place, []).append(thread)
        if stop := workspace.stop:  # the replay knows better where that thread is
            others = (
                (place, [each for each in group if each.id != stop[0].thread])
                for place, group in places.items()
            )
            places, self._leads = {place: threads for place, threads in others if threads}, False
        self.show((place, _thread_style(trace, threads)) for place, threads in places.items())

        def interest(place: Location) -> tuple[bool, int]:
            return any(thread.id == workspace.thread_id for thread in places[place]), len(places[place])

        if places and self._leads and (workspace.paused or not workspace.live):
            is_in_run = workspace.live or workspace.time < trace.end_time or workspace.thread_id is not None
            if is_in_run:
                self.moved.emit(max(places, key=interest))
        self._leads &= self._is_outdated or workspace.live


def _thread_style(trace: Trace, threads: list[ThreadState]) -> LineStyle:
    by_state: dict[State, list[ThreadState]] = {}
    for thread in threads:
        by_state.setdefault(thread.state, []).append(thread)
    groups = [(name_own_threads(trace, (each.id for each in group)), group[0]) for group in by_state.values()]
    return LineStyle(
        pointer=theme.state_colour(threads[0].state),
        tick=theme.state_colour(threads[0].state),
        label="; ".join(f"{names} {STATE_NAMES[first.state].split()[0]}" for names, first in groups),
        tooltip="\n".join(f"{names}: {describe_thread(trace, first)}" for names, first in groups),
    )


class CostMarks(Marks):
    """Each line's count if the run has counters, or else each line's or function's share of the work."""

    def signals(self) -> tuple[SignalInstance, ...]:
        return self.workspace.trace_changed, self.workspace.trace_grew, self.workspace.selected_range_changed

    def find(self) -> None:
        trace = self.workspace.trace
        if trace is None or self.workspace.live:
            self.clear()
        elif trace.line_counts:
            self.job.cancel()
            self.show(self._counted(trace))
        elif trace.measures:
            from inspector.analysis.profile.result import line_shares

            done = partial(self._take, where="at this line, or in its basic block")
            self.job.in_thread(line_shares, trace, self.workspace.selected_range, done=done)
        else:
            self.job.in_thread(work_shares, trace, self.workspace.selected_range, done=self._take)

    def _counted(self, trace: Trace) -> Marked:
        counts = Counter[Location]()
        for file, line, count in (row for unit in trace.line_counts for row in unit.source):
            counts[Location(file, line)] += count
        most = max([1, *counts.values()])
        for place, count in counts.items():
            if not self.has_moved(place):
                yield place, count_style(count, most)._replace(tooltip="How often it ran in the whole run")

    def _take(
        self,
        functions: list[tuple[Location, float]],
        where: str = "in the function or construct that begins here",
    ) -> None:
        shares: dict[Location, float] = {}
        for function, share in functions:
            place = Location(function.file, function.line)
            shares[place] = shares.get(place, 0) + share
        most = max(shares.values(), default=1)
        self.show(
            (place, _share_style(share, most, where))
            for place, share in shares.items()
            if share >= LEAST_SHARE and not self.has_moved(place)
        )


def _share_style(share: float, most: float, where: str) -> LineStyle:
    tooltip = f"{share:.1%} of the threads' work is {where}"
    colour = heat(share / most)
    return LineStyle(note=f"{share:.0%}", note_background=colour, tick=colour, tooltip=tooltip)


class RemarkMarks(Marks):
    """What LLVM's passes and ours decided about each line."""

    def signals(self) -> tuple[SignalInstance, ...]:
        return (self.workspace.llvm_remarks_changed,)

    def find(self) -> None:
        self.show(self._marked())

    def _marked(self) -> Marked:
        build, llvms = self.workspace.build, self.workspace.llvm_remarks
        if build is None or llvms is None:
            return
        actions = defaultdict[tuple[str, int], dict[str, None]](dict)
        for remark in chain(*llvms.values(), build.remarks):
            actions[remark.file, remark.line][remark.action] = None
        for place, names in actions.items():
            yield Location(*place), LineStyle(mark="•", label=first_few([*names], _ACTIONS_SHOWN, str))


# Where two set the same field of a line, the earlier wins.
KINDS = (StopMarks, ThreadMarks, FindingMarks, CostMarks, RemarkMarks)
