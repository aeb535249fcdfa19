"""One schedule of a campaign, in this process or on another machine."""

import fcntl
import os
import re
import sys
import time
from collections.abc import Iterator, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from stat import S_ISREG
from tempfile import NamedTemporaryFile

import msgspec
from msgspec.structs import replace

from inspector.analysis.campaign import Schedule, Trial, identity
from inspector.analysis.findings import assess
from inspector.elf.archives import undefined_symbols
from inspector.engine.process import EngineProcess
from inspector.jobs.command import CommandRun
from inspector.jobs.run import Run
from inspector.jobs.scratch import inside, scratch_copy
from inspector.model.build import Build, Language
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Acceptance
from inspector.model.location import Location
from inspector.model.options import FIXED_TEAMS, BuildOptions, RunOptions
from inspector.model.progress import Progress
from inspector.model.region_state import FACT, RegionState
from inspector.projects.section import is_our_program
from inspector.projects.tests import build_folder_of
from inspector.toolchain.processor import require_extensions
from inspector.trace.records import Ending
from inspector.trace.trace import Trace

_POLL_SECONDS = 0.05
_READS_INPUT = re.compile(r"\b(?:stdin|\w*scanf|getchar\w*|read|_ZSt3cin|_ZNSt3__13cinE|_gfortran_st_read)\b")
_CHANGES_FILES = re.compile(  # parts of names, so that it errs towards a copy
    r"open(?!mp|_?MP)|creat(?!e)|mk[a-z]*temp|mkdir|mkfifo|rmdir|remove|rename|link|truncate|system|spawn|syscall"
    r"|exec|fstream|filebuf|_gfortran_"
)


def run_trial(
    program: Build,
    extensions: Set[str],
    options: RunOptions,
    schedule: Schedule,
    text: bytes,
    known: Set[object],
    progress: Progress,
) -> Trial:
    """Earlier schedules have shown the `known` findings, so those need no second look."""
    require_extensions(extensions)
    with surroundings(schedule.applied_to(options), text, writes_files(program)) as (options, root):
        run = Run(program, options, interactive=False, keeps_events=False)
        _spare_replays(run, known)
        return _trial(run.execute(progress, EngineProcess(options, settings={})), schedule, root)


def run_command_trial(
    command: Sequence[str],
    build_options: BuildOptions,
    options: RunOptions,
    schedule: Schedule,
    text: bytes,
    known: Set[object],
    progress: Progress,
) -> Trial:
    """CTest and Meson go to their build folder by its full path, so their schedules take turns in it."""
    folder = Path(options.folder or ".")
    places = [folder, *(folder / word.rpartition("=")[2] for word in command[1:] if len(word) < 256)]
    works_in_place = not is_our_program(str(folder / command[0])) and (
        bool(re.search(r"\b(ctest|meson)\b", " ".join(command))) or any(map(build_folder_of, places))
    )
    with ExitStack() as stack:
        try:
            if works_in_place:
                stack.enter_context(_alone_in(folder, progress))
        except Cancelled:
            return Trial(schedule, [], Ending.STOPPED, None, "", 0, 0.0)
        options, root = stack.enter_context(
            surroundings(schedule.applied_to(options), text, not works_in_place)
        )
        run = CommandRun(command, build_options, options, keeps_events=False)
        _spare_replays(run, known)
        trial = _trial(run.execute(progress), schedule, root)
    files = {place.file for finding in trial.findings for place in finding.locations}
    sources = {path: text for path, text in run.trace.sources.items() if path in files}
    return replace(trial, sources=sources, is_output_repeatable=run.is_program)


def writes_files(program: Build) -> bool:
    return bool(program.options.libraries) or _names_any(program, _CHANGES_FILES)


def standard_input(program: Build | Path, name: str | None) -> bytes:
    """Every schedule reads the same. A pipe may never end, so it is read only for a program that can.

    A path is a command's first word.
    """
    if name != "-":
        try:
            return Path(name).read_bytes() if name else b""
        except OSError as error:
            raise InputError(
                f"cannot read the program's input: {error.strerror}", Location(name or "")
            ) from None
    if sys.stdin is None:
        return b""
    if isinstance(program, Build):
        is_wanted = _names_any(program, _READS_INPUT)
    elif is_our_program(str(program)):
        is_wanted = any(map(_READS_INPUT.search, undefined_symbols([program])))
    else:
        is_wanted = S_ISREG(os.fstat(0).st_mode)
    return sys.stdin.buffer.read() if is_wanted else b""


@contextmanager
def surroundings(
    options: RunOptions, text: bytes, needs_copy: bool
) -> Iterator[tuple[RunOptions, Path | None]]:
    """Also gives the root of the working folder's copy."""
    folder, root = Path(options.folder or ".").resolve(), None
    with NamedTemporaryFile(prefix="inspector-input-") as file, ExitStack() as scratch:
        if needs_copy and folder.is_dir():
            root = scratch.enter_context(scratch_copy(folder))
            options = replace(options, folder=str(inside(root, folder)))
        file.write(text)
        file.flush()
        yield replace(options, stdin=file.name), root


@contextmanager
def _alone_in(folder: Path, progress: Progress) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # the run names a missing folder, and some file systems have no locks
            stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            while True:
                with suppress(BlockingIOError):
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                progress("Waiting for another schedule", None)
                time.sleep(_POLL_SECONDS)
        yield


def _spare_replays(run: Run | CommandRun, known: Set[object]) -> None:
    run.reverses_locks = False  # other schedules do that
    run.wants_detail = lambda race: identity(race) not in known


def _trial(trace: Trace, schedule: Schedule, root: Path | None) -> Trial:
    assert trace.outcome
    result, events = assess(trace), trace.digest.events if trace.digest else len(trace.events)
    return Trial(
        schedule,
        result.findings + result.accepted,
        trace.outcome.ending,
        trace.outcome.exit_code,
        trace.text_of(1).replace(str(root), "") if root else trace.text_of(1),
        events,
        trace.outcome.engine_seconds or 0.0,
        result.coverage,
        [_at_home(entry, root) for entry in result.stale],
        forbids_smaller_teams=FIXED_TEAMS in trace.facts,
        regions=_region_states(trace),
    )


def _region_states(trace: Trace) -> list[RegionState]:
    def printed_by(time: int) -> int:
        return sum(len(part.data) for part in trace.output if part.stream == 1 and part.time <= time)

    states = msgspec.json.decode(trace.facts.get(FACT, "[]"), type=list[RegionState])
    return [replace(each, printed=(printed_by(each.times[0]), printed_by(each.times[1]))) for each in states]


def _at_home(entry: Acceptance, root: Path | None) -> Acceptance:
    """A test's own suppressions were read in the copy."""
    place = entry.location
    return replace(entry, location=replace(place, file=place.file.removeprefix(str(root)))) if root else entry


def _names_any(program: Build, functions: re.Pattern[str]) -> bool:
    binaries = [Path(unit.path) for unit in program.units if unit.language is Language.BINARY]
    texts = [*(unit.assembly or "" for unit in program.units), *undefined_symbols(binaries)]
    return any(map(functions.search, texts))
