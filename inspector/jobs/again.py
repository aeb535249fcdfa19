"""Running again: a replay gets the first run's input from its journal, and changes nothing outside itself."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic

from msgspec.structs import replace

from inspector.elf.archives import elf_files
from inspector.engine.messages import Command, Growth, Journals, Refusal, Request, for_engine
from inspector.engine.process import EngineProcess
from inspector.machine.journal import EXHAUSTED, USES_MPI
from inspector.model.build import Build, Language
from inspector.model.doubts import Doubts, Skipping
from inspector.model.errors import InputError
from inspector.model.finding import Finding, FindingKind
from inspector.model.options import Delay, RunOptions
from inspector.model.progress import Progress
from inspector.toolchain.libraries import is_system_library, user_libraries

LEAST_SECONDS = 10.0  # that a replay may take
_SLOWDOWN = 10  # and beyond that, as a multiple of the first run's time
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 5.0


@dataclass
class Replay:
    findings: list[Finding] = field(default_factory=list)
    time: int = 0  # how far it has come
    obstacle: str = ""  # why it ended early, if it did
    doubts: Doubts | None = None


def is_race(finding: Finding) -> bool:
    return finding.kind is FindingKind.DATA_RACE


def lines_of(finding: Finding) -> set[tuple[str, object]]:
    return {(place.file, place.line or place.function) for place in finding.locations}


class FirstRun:
    """Holds a run's journals, in files that have no name and so cannot be left behind."""

    def __init__(self, build: Build, options: RunOptions, settings: Mapping[str, str] | None) -> None:
        self.build, self._options, self.settings = build, options, settings
        self._files = ExitStack()
        self._spare: list[EngineProcess] = []  # which its variants share
        self._files.callback(lambda: [engine.close() for engine in self._spare])
        skipping = None if self._repeated_library() else Skipping()
        self.journals = Journals(self._new_file(), self._new_file(), skipping=skipping)
        self.seconds = 0.0
        self.last_news = 0  # the tick by which its races were as it left them
        self.journal_ending = ""

    def close(self) -> None:
        self._files.close()

    def expect_replay(self) -> None:
        """Lets its engine start while this run goes on."""
        if not self._spare:
            self._spare.append(EngineProcess(self._replay_options(), self.settings))

    def _replay_options(self) -> RunOptions:
        return replace(self._options, stdin=None, folder=None, breakpoints=())

    def variant(
        self,
        delay: Delay | None = None,
        skipping: Skipping | None = None,
        intervals: tuple[int, ...] | None = None,
    ) -> "FirstRun":
        """A run with the same input and turns of its own. `run_again` with no build makes it."""
        other = copy(self)
        other._files = ExitStack()
        other._options = replace(self._options, delay=str(delay)) if delay else self._options
        other.journals = replace(
            self.journals, turns=other._new_file(), skipping=skipping, intervals=intervals
        )
        return other

    def require_repeatable(self) -> None:
        if self.journal_ending == USES_MPI:
            raise InputError(USES_MPI)
        if self.build.is_hosted:
            raise InputError("the program that loaded the library cannot be run again")
        if path := self._repeated_library():
            raise InputError(f"running again would repeat whatever {path.name} does as it is loaded")

    def _repeated_library(self) -> Path | None:
        """A shared library's constructors run as it is loaded, before any journal can serve them."""
        build = self.build
        files = [Path(unit.path) for unit in build.units if unit.language is Language.BINARY]
        for path in (*files, *user_libraries(build.options, build.units[0].triple)):
            if not is_system_library(path) and not all(elf.is_object for elf in elf_files(path)):
                return path
        return None

    def run_again(
        self,
        build: Build | None,
        is_enough: Callable[[Replay], bool],
        activity: str,
        progress: Progress,
        slowdown: int = _SLOWDOWN,
        is_followed: bool = False,
    ) -> Replay:
        """Another `build` follows this run's turns, and so has its schedule. None writes them.

        It checks only its samples. A replay that `is_followed` by another starts that one's engine.
        """
        self.require_repeatable()
        options = self._replay_options()
        journals = replace(self.journals, replays_system_calls=True, follows_turns=build is not None)
        if build:
            journals.skipping, journals.intervals = None, ()
        replay, limit = Replay(), LEAST_SECONDS + slowdown * self.seconds
        deadline, is_stopping = None, False
        self.expect_replay()
        with closing(self._spare.pop()) as engine:
            if is_followed:
                self.expect_replay()
            engine.send(Request(for_engine(build or self.build), options, False, journals))
            while deadline is None or monotonic() < deadline + _GRACE_SECONDS:
                progress(activity, None)
                try:
                    report = engine.receive(_POLL_SECONDS)
                except EOFError:
                    report = Refusal("the program died when it was run again", None)
                if isinstance(report, Refusal):
                    replay.obstacle = report.message
                    break
                if isinstance(report, Growth):
                    deadline = deadline or monotonic() + limit
                    replay.findings, replay.time = report.batch.applied_to(replay.findings), report.batch.time
                    if (ending := report.journal_ending) and not is_stopping:
                        ending = (ending == EXHAUSTED and self.journal_ending) or ending
                        replay.obstacle = f"the program cannot be run again past the point where {ending}"
                    if report.batch.outcome:
                        replay.doubts = report.doubts
                        break
                if (
                    deadline
                    and not is_stopping
                    and ((has_enough := is_enough(replay)) or monotonic() > deadline)
                ):
                    replay.obstacle = "" if has_enough else "running again took too long"
                    deadline, is_stopping = monotonic(), True
                    engine.send(Command.STOP)  # the detector then catches up
        return replay

    def _new_file(self) -> str:
        return f"/proc/{os.getpid()}/fd/{self._files.enter_context(TemporaryFile()).fileno()}"
