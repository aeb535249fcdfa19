"""Values at any moment of a run, by replaying it."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from copy import copy as shallow_copy
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from inspector.engine.debugger.messages import Stride, Target, Write
from inspector.engine.process import EngineProcess
from inspector.jobs.snapshots import REPLAYING, Copy, Snapshots
from inspector.model.errors import InputError
from inspector.model.finding import Evidence, Finding, FindingKind, Value
from inspector.model.location import Location
from inspector.model.progress import Progress, no_progress
from inspector.model.values import Moment, Variable, Visit
from inspector.trace.trace import Trace

_FIRST_REACH = 1000  # in ticks, of a look back
_GROWTH = 16
_PAGE = 1000
_AT_THE_END = (FindingKind.CRASH, FindingKind.DEADLOCK)


class JournalEnded(InputError):
    """A list has come to the point past which the run cannot be replayed."""


class Replay:
    """It runs the program again, and repeats none of its output or file writes. One thread uses it at a time.

    A frame is an index into `frames`. `progress` is called during every wait, and may raise `Cancelled`.
    """

    def __init__(
        self,
        trace: Trace,
        progress: Progress = no_progress,
        memory: int | None = None,
        seeks: bool = True,
        engine: EngineProcess | None = None,
    ) -> None:
        """`memory` bounds the snapshots, in bytes. One that `seeks` little takes none."""
        self.trace, self.progress = trace.only_process or trace, progress
        self.snapshots = Snapshots(self.trace, seeks, memory, engine, progress)
        self._copies: dict[Moment, Copy] = {}  # that stands at a moment; there is at most one
        self.close = weakref.finalize(self, _close, self.snapshots, self._copies)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def twin(self) -> "Replay":
        """For a second thread. It shares the snapshots, and so lasts no longer than this one."""
        other = shallow_copy(self)
        other._copies = {}
        other.close = weakref.finalize(other, _close, None, other._copies)
        return other

    def seek(self, time: int, thread: int = 0) -> Moment:
        """Where the thread begins its next line from that time on, or where it waits."""
        if not 0 <= thread < len(self.trace.threads):
            raise InputError(f"there is no thread {thread}; the run has {len(self.trace.threads)}")
        end = self.trace.end_time
        return self._go(Moment(thread, max(int(time), 0) if time < end else end + 1))[0]

    def moment_of(self, finding: Finding, evidence: int = 0) -> Moment:
        """Of one of a race's accesses, a crash, or a thread's wait in a deadlock.

        The finding may be of another build's run. Then a race is found by its line and its iteration.
        """
        item = (
            finding.evidence[evidence]
            if evidence < len(finding.evidence)
            else Evidence("", time=finding.time)
        )
        thread = next(iter(finding.threads), 0) if item.thread is None else item.thread
        if finding.kind in _AT_THE_END:
            return self.seek(self.trace.end_time, thread)
        places = [each for each in item.stack if each.line and each.file in self.trace.sources]
        is_own = item.time is not None and any(item in each.evidence for each in self.trace.reported)
        if finding.kind is FindingKind.DATA_RACE and places:
            starts = (item.time or 0, self._last_event(thread, item.time or 0)) if is_own else (0,)
            if found := self.find(places[0], item.iteration, thread, starts, is_sure=is_own):
                return found
        if (time := finding.time if item.time is None else item.time) is None:
            raise InputError("this finding has no moment in this run")
        return self.seek(time, thread)

    def find(
        self,
        place: Location | str,
        values: Mapping[str, Value],
        thread: int,
        starts: Sequence[int] = (0,),
        is_sure: bool = False,
    ) -> Moment | None:
        """A visit of the line at which loop variables have these values, or failing that a near one.

        It looks for some seconds from each time in `starts`: in that thread, and unless it `is_sure`, in all.
        """
        near, attempts = (
            None,
            [(thread, since) for since in dict.fromkeys(starts) if thread < len(self.trace.threads)],
        )
        for who, since in [*attempts, *[(None, 0)] * (not is_sure)]:
            with closing(self._copy(since)) as copy:
                moment, is_final = copy.ask(
                    self.progress, "find_visit", parse_place(place), values, who, since
                )
            near = moment if is_final else near or moment
            if is_final:
                break
        return near

    def frames(self, moment: Moment) -> list[Location]:
        """Innermost first, without those of libraries. None if the thread is idle, unborn or ended."""
        return self._ask(moment, "frames")  # type: ignore[no-any-return]

    def variables(self, moment: Moment, frame: int = 0) -> list[Variable]:
        return self._ask(moment, "variables", frame)  # type: ignore[no-any-return]

    def evaluate(self, moment: Moment, expression: str, frame: int = 0) -> Variable:
        """If it has no value, `error` says why."""
        return self._ask(moment, "evaluate", expression, frame)  # type: ignore[no-any-return]

    def expand(
        self, moment: Moment, expression: str, frame: int = 0, start: int = 0, count: int = 100
    ) -> list[Variable]:
        """Its members or elements, or what it points to."""
        return self._ask(moment, "parts", expression, frame, start, count)  # type: ignore[no-any-return]

    def array(self, moment: Moment, expression: str, frame: int = 0) -> NDArray[Any]:
        """With its dimensions in the source's order, and indices from 0."""
        return self._ask(moment, "array", expression, frame)  # type: ignore[no-any-return]

    def across_threads(self, moment: Moment, expression: str, frame: int = 0) -> list[Visit]:
        """What each thread sees at that time: in the same function, or else in any frame that has it."""
        own, found = self.frames(moment)[frame : frame + 1], []
        for thread in range(len(self.trace.threads)):
            theirs = moment if thread == moment.thread else self.seek(moment.time, thread)
            places = [*enumerate(self.frames(theirs))]
            same = [each for each in places if own and each[1].function == own[0].function]
            candidates = [places[frame]] if theirs is moment and places else same[:1] or places
            values = ((place, self.evaluate(theirs, expression, index)) for index, place in candidates)
            first = next(values, None)
            if first:
                place, value = (
                    next((each for each in values if not each[1].error), first) if first[1].error else first
                )
                found.append(Visit(theirs, place, (value,)))
        return found

    def step(self, moment: Moment, over: bool = False) -> Moment | None:
        """The start of the thread's next line, or None if it has none. `over` passes over calls."""
        moment, copy = self._go(moment)
        stride = copy.ask(self.progress, "stride", over, False)
        del self._copies[moment]
        if reached := copy.ask(self.progress, "step", stride):
            self._copies[reached] = copy
        else:
            copy.close()
        return reached  # type: ignore[no-any-return]

    def step_back(self, moment: Moment, over: bool = False) -> Moment | None:
        found = self._latest(self._ask(moment, "stride", over, True), moment)
        return found and found.moment

    def last_write(self, moment: Moment, expression: str, frame: int = 0) -> Visit | None:
        """Who wrote this? Its moment lies just after the write. None if nothing has since it came to be."""
        target = self._ask(moment, "target", expression, frame)
        birth = self._birth(target, moment)
        found = self._latest(target, moment, birth.time if birth else 0)
        if not found or (
            birth and found.moment.time == birth.time and not self._follows(birth, target, found)
        ):
            return None
        return self._ask(moment, "as_written", expression, frame, [found])[0]  # type: ignore[no-any-return]

    def writes(self, moment: Moment, expression: str, frame: int = 0) -> Iterator[Visit]:
        """Every write to the memory that it stands for at this moment, earlier or later, in their order."""
        return chain.from_iterable(self.write_pages(moment, expression, frame))

    def write_pages(self, moment: Moment, expression: str, frame: int = 0) -> Iterator[list[Visit]]:
        """A page comes every tenth of a second, and may be empty."""
        target = self._ask(moment, "target", expression, frame)
        for page in self._write_pages(self._birth(target, moment), target):
            yield self._ask(moment, "as_written", expression, frame, page) if page else []

    def visits(
        self, place: Location | str, expressions: Sequence[str] = (), since: Moment | None = None
    ) -> Iterator[Visit]:
        """Of a line, given as `FILE:LINE`, in the order in which they were simulated."""
        return chain.from_iterable(self.visit_pages(place, expressions, since))

    def visit_pages(
        self, place: Location | str, expressions: Sequence[str] = (), since: Moment | None = None
    ) -> Iterator[list[Visit]]:
        with closing(self._copy(since.time if since else 0)) as copy:
            if since:
                copy.ask(self.progress, "seek", since)
            copy.ask(self.progress, "list_visits", parse_place(place), [*expressions])
            yield from self._pages(copy)

    def follow(self, expression: str, place: Location | str | None = None) -> Iterator[Visit]:
        """The writes to whatever it stands for as the run goes on. `place` is a line that has it in scope."""
        with closing(self._copy(0)) as copy:
            copy.ask(self.progress, "follow_writes", expression, place and parse_place(place))
            for page in self._pages(copy):
                yield from page

    def _write_pages(self, birth: Moment | None, target: Target) -> Iterator[list[Write]]:
        with closing(self._copy(birth.time if birth else 0)) as copy:
            if birth:
                copy.ask(self.progress, "seek", birth)
            copy.ask(self.progress, "list_writes", target)
            yield from self._pages(copy)

    def _pages(self, copy: Copy) -> Iterator[list[Any]]:
        has_ended = False
        while not has_ended:
            page, time, has_ended, ending = copy.ask(self.progress, "next_page", _PAGE)
            self.progress(REPLAYING, min(time / max(self.trace.end_time, 1), 1))
            yield page
            if ending and time < self.trace.end_time:
                raise JournalEnded(self.snapshots.explain(ending))

    def _follows(self, birth: Moment, target: Target, write: Write) -> bool:
        """For a write in the very tick in which its frame began."""
        for page in self._write_pages(birth, target):
            if any(each.moment == write.moment for each in page):
                return True
            if page and page[-1].moment.time > birth.time:
                break
        return False

    def _birth(self, target: Target, moment: Moment) -> Moment | None:
        """Before it, the memory held something else."""
        if target.is_thread_local:
            return self.step(self.seek(0, target.thread))
        if not target.entry:
            return None
        if target.is_new:
            return moment
        end = moment if moment.thread == target.thread else Moment(target.thread, moment.time)
        found = self._latest(target.entry, end)
        return found and found.moment

    def _latest(self, wanted: Stride | Target, end: Moment, floor: int = 0) -> Write | None:
        """Looks ever further back. Where stops are too many to pass, it halves the distance."""
        reach, crowded = _FIRST_REACH, None
        while True:
            since = max(end.time - reach, floor) if crowded is None else (crowded + end.time + 1) // 2
            is_thorough = crowded is not None and end.time - crowded < _FIRST_REACH
            since = crowded if is_thorough and crowded is not None else since
            with closing(self._copy(since)) as copy:
                found, is_whole = copy.ask(self.progress, "look_back", wanted, since, end, is_thorough)
            if not is_whole:
                crowded = since
            elif found or since <= floor or is_thorough:
                return found  # type: ignore[no-any-return]
            else:
                end, reach = Moment(end.thread, since - 1), reach * _GROWTH

    def _last_event(self, thread: int, time: int) -> int:
        times = self.trace.events["time"][self.trace.tracks[thread].events["row"]]
        index = int(np.searchsorted(times, time, "right"))
        return int(times[index - 1]) if index else 0

    def _ask(self, moment: Moment, name: str, *arguments: object) -> Any:
        return self._go(moment)[1].ask(self.progress, name, *arguments)

    def _go(self, moment: Moment) -> tuple[Moment, Copy]:
        if moment not in self._copies or self._copies[moment].connection.closed:
            _close(None, self._copies)
            copy = self._copies[moment] = self._copy(moment.time)
            try:
                reached = copy.ask(self.progress, "seek", moment)
            except InputError:
                copy.close()
                raise
            self._copies[reached] = self._copies.pop(moment)
            moment = reached
        return moment, self._copies[moment]

    def _copy(self, time: int) -> Copy:
        return self.snapshots.copy_before(time, self.progress)


def _close(snapshots: Snapshots | None, copies: dict[Moment, Copy]) -> None:
    while copies:
        copies.popitem()[1].close()
    if snapshots is not None:
        snapshots.close()


def parse_place(place: Location | str) -> Location:
    if isinstance(place, Location):
        return place
    file, _, line = str(place).rpartition(":")
    if not (file and line.isascii() and line.isdecimal() and 0 < len(line) < 10 and int(line)):
        raise InputError(f"{place!r} is no place; write FILE:LINE, as in solver.c:42")
    return Location(file, int(line))


def replay(trace: Trace, progress: Progress = no_progress, memory: int | None = None) -> Replay:
    """Runs the trace's program again from start to end, and leaves snapshots from which any seek is quick."""
    result = Replay(trace, progress, memory)
    try:
        result.snapshots.wait_for(0, progress)
        while not result.snapshots.is_complete:
            progress(REPLAYING, result.snapshots.reached / max(trace.end_time, 1))
            result.snapshots.hear(0.02)
    except BaseException:
        result.close()
        raise
    return result
