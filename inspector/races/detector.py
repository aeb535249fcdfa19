"""The race detector, as the engine sees it."""

from collections import Counter
from collections.abc import Sequence
from signal import SIGABRT

from inspector.machine.guest import Entry, Host
from inspector.model.directive import Directive
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.known import KnownFindings
from inspector.model.progress import Progress
from inspector.model.verdict import Gap
from inspector.races.acceptance import Acceptor
from inspector.races.call_stacks import CallStacks
from inspector.races.coverage import unlisted_calls
from inspector.races.faults import FaultReporter
from inspector.races.findings import RaceReporter
from inspector.races.handovers import HandOvers
from inspector.races.initialisers import Initialisers
from inspector.races.journal import Journal
from inspector.races.limits import passed_limits
from inspector.races.logical_threads import OrderedThread
from inspector.races.ordering import Ordering
from inspector.races.records import ANCHOR
from inspector.races.region_states import RegionStates
from inspector.races.scene import Scene
from inspector.races.witness import Witness

_SPARE_ITERATIONS = 1 << 20  # seed 0 is the quick look, and any other tells this many more apart
# Waiting for the kernel costs a little time, and most races show as soon as their region runs.
_JOINS_WATCHED = 2
_GUEST_TABLES = "race_log", "filter", "guesses"


class Detector:
    def __init__(
        self, host: Host, directives: Sequence[Directive], known: KnownFindings | None, progress: Progress
    ) -> None:
        self._host = host
        self._journal = Journal(self._report, progress)
        self.witness = Witness(host, self._journal, directives)
        acceptor = Acceptor(host, self._journal.arena, known.suppressions if known else ())
        self._reporter = RaceReporter(host, self._journal.arena, directives, acceptor)
        self._faults = FaultReporter(host, self._journal.arena, directives)
        self._joins = Counter[int]()  # by the place of the fork
        self.ordering = Ordering(host, self._journal, self._after_outermost_join)
        self._initialisers = Initialisers(host, directives)
        self._states: RegionStates | None = None
        self.ordering.before_outermost_fork = self._before_outermost_fork
        self.ordering.watches_forks = bool(self._initialisers.reductions)
        self._stacks = CallStacks(host, self._journal.arena, directives)
        self.filter = self._journal.filter
        self.handovers = HandOvers(host, self._journal.arena)
        self.entries = acceptor.entries | {
            "__inspector_endless": Entry("", self._end_endless_run),
            "__inspector_abort": Entry("", lambda thread: host.die(SIGABRT)),
        }

    def start(self, seed: int) -> None:
        """Once the guest is loaded, and before the runtime starts."""
        log, state, guesses = (self._host.address_of(f"__inspector_{name}") or 0 for name in _GUEST_TABLES)
        self.filter.open(self._host.memory, state, guesses)
        self.ordering.anchor = self._host.address_of(ANCHOR) or 0
        self._journal.open(self._host.memory, log)
        if seed and (spare := self._host.address_of("__inspector_spare_iterations")):
            self._host.memory.write(spare, _SPARE_ITERATIONS)

    def look_away(self) -> None:
        """For a replay that is only to take the first run's course."""
        self._journal.is_discarding = True

    def keep_region_states(self) -> None:
        self._states, self.ordering.watches_forks = RegionStates(self._host, self._stacks), True

    def poll(self) -> None:
        """Empties the guest's log, and reports the races known by now. The run is not changed."""
        self._journal.poll()

    def catch_up(self) -> None:
        """Reports every race so far, as a paused run should."""
        self._journal.catch_up()

    def enter_child(self) -> None:
        self._journal.start_kernel()

    def finish(self) -> list[Gap]:
        self._journal.close()
        if self._states:
            self._states.finish()
        return [*passed_limits(self._host, self._journal.arena), *unlisted_calls(self._host)]

    def _scene(self, thread: OrderedThread, call: int) -> Scene:
        self._journal.catch_up()
        return Scene(self._host, self._journal.arena, thread.id, call)

    def _before_outermost_fork(self, thread: OrderedThread) -> None:
        scene = self._scene(thread, thread.return_address)
        stack = range(thread.stack_pointer(), self._host.stack_bounds(thread)[1])
        self._initialisers.before_region(scene, stack)
        if self._states and self._states.is_watching:
            self._states.before_region(scene, stack, thread.clock)

    def _after_outermost_join(self, thread: OrderedThread, call: int) -> bool:
        """The variables around the region are still there, and tell more of its races."""
        self._joins[call] += 1
        if self._joins[call] <= _JOINS_WATCHED:
            self._journal.catch_up()
            self._reporter.look_around(thread, call)
            self._faults.look_around(thread, call)
        self._initialisers.after_region()
        if self._states and self._states.is_watching:
            self._states.after_region(self._scene(thread, call), call, thread.clock)
            return True
        return self._joins[call] < _JOINS_WATCHED

    def _report(self, races: int) -> None:
        self._reporter.report_up_to(races)
        self._faults.report()

    def _end_endless_run(self, thread: OrderedThread) -> None:
        """A program may end without one of its own threads, but not without `main` or a member of a team."""
        if thread.id == 0 or self.ordering.is_in_team(thread):
            place = self._host.locate(thread.return_address)
            message = f"The loop at {place} has no way out, so the check stopped after many laps of it."
            self._host.report(
                Finding(FindingKind.TRUNCATED_TRACE, Severity.WARNING, message, (place,), (thread.id,))
            )
            self._host.stop()
