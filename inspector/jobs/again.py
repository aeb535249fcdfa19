"""Running again: a replay gets the first run's input from its journal, and changes nothing outside itself."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from time import monotonic

from msgspec.structs import replace

from inspector.elf.archives import elf_files
from inspector.engine.messages import Command, Growth, Journals, Refusal, Request, for_engine
from inspector.engine.process import EngineProcess
from inspector.machine.journal import EXHAUSTED
from inspector.model.build import Build, Language
from inspector.model.errors import InputError
from inspector.model.finding import Finding
from inspector.model.options import RunOptions
from inspector.model.progress import Progress
from inspector.toolchain.libraries import is_system_library, user_libraries

LEAST_SECONDS = 10.0  # that a replay may take
_SLOWDOWN = 3  # and beyond that, as a multiple of the first run's time
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 1.0


@dataclass
class Replay:
    findings: list[Finding] = field(default_factory=list)
    obstacle: str = ""  # why it ended early, if it did


class FirstRun:
    """Holds a run's journals, in files that have no name and so cannot be left behind."""

    def __init__(self, build: Build, options: RunOptions, settings: Mapping[str, str] | None) -> None:
        self.build, self._options, self._settings = build, options, settings
        self._files = ExitStack()
        self.journals = Journals(self._new_file(), self._new_file())
        self.seconds = 0.0
        self.journal_ending = ""

    def close(self) -> None:
        self._files.close()

    def require_repeatable(self) -> None:
        """A shared library's constructors run as it is loaded, before any journal can serve them."""
        build = self.build
        files = [Path(unit.path) for unit in build.units if unit.language is Language.BINARY]
        for path in (*files, *user_libraries(build.options, build.units[0].triple)):
            if not is_system_library(path) and not all(elf.is_object for elf in elf_files(path)):
                raise InputError(f"running again would repeat whatever {path.name} does as it is loaded")

    def run_again(
        self, build: Build, is_enough: Callable[[Sequence[Finding]], bool], activity: str, progress: Progress
    ) -> Replay:
        """With the first run's turns, and so with its schedule, though `build` may be another."""
        self.require_repeatable()
        options = replace(self._options, stdin=None, folder=None, breakpoints=())
        journals = replace(self.journals, replays_system_calls=True, follows_turns=True)
        replay, limit = Replay(), LEAST_SECONDS + _SLOWDOWN * self.seconds
        deadline = None
        with closing(EngineProcess(options, self._settings)) as engine:
            engine.send(Request(for_engine(build), options, False, journals))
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
                    replay.findings = report.batch.applied_to(replay.findings)
                    if ending := report.journal_ending:
                        ending = (ending == EXHAUSTED and self.journal_ending) or ending
                        replay.obstacle = f"the program cannot be run again past the point where {ending}"
                    if report.batch.outcome or (report.batch.has_findings and is_enough(replay.findings)):
                        break
                if deadline and monotonic() > deadline and not replay.obstacle:
                    replay.obstacle = "running again took too long"
                    engine.send(Command.STOP)
        return replay

    def _new_file(self) -> str:
        return f"/proc/{os.getpid()}/fd/{self._files.enter_context(TemporaryFile()).fileno()}"
