"""Explore: checks one build under many schedules and team sizes."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event
from time import monotonic
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.findings import trace_findings
from inspector.jobs.build import build, with_assembly
from inspector.jobs.campaign import Campaign, Schedule, Trial, plan
from inspector.jobs.run import Run
from inspector.model.build import Build, Language
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.location import Location
from inspector.model.options import DEFAULT_TEAM_SIZE, BuildOptions, RunOptions
from inspector.model.progress import Progress, no_progress
from inspector.toolchain.archives import undefined_symbols
from inspector.trace.records import Ending

DEFAULT_SCHEDULES = 24
DEFAULT_SECONDS = 20  # a default campaign begins no more once each worker has run the program this long
LEAST_PATIENCE = 30  # seconds

_PATIENCE_FACTOR = 100
_OVERDUE = Finding(
    FindingKind.TRUNCATED_TRACE,
    Severity.WARNING,
    f"A schedule was stopped after {_PATIENCE_FACTOR} times as long as any other took. It may never end.",
)
_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 10
_READS_INPUT = re.compile(r"\b(?:stdin|\w*scanf|getchar\w*|read|_ZSt3cin|_ZNSt3__13cinE|_gfortran_st_read)\b")
_NO_BUILD_OPTIONS = BuildOptions()
_NO_RUN_OPTIONS = RunOptions()


class Workers(NamedTuple):
    executor: Executor  # its workers need this package, and any object files at the same paths
    size: int  # how many schedules to give it at once


class _Watch:
    """One trial's `Progress`. It stops a schedule that seems never to end, though the others did."""

    def __init__(self, campaign: Campaign, stopping: Event) -> None:
        self._campaign, self._stopping = campaign, stopping
        self._started = monotonic()
        self._is_overdue = False

    def __call__(self, activity: str, fraction: float | None = None) -> None:
        if activity != "Running":
            self._started = monotonic()
        elif (seconds := monotonic() - self._started) > LEAST_PATIENCE:
            ended = [t.engine_seconds for t in self._campaign.trials if t.ending is Ending.EXITED]
            self._is_overdue = bool(ended) and seconds > _PATIENCE_FACTOR * max(ended)
        if self._is_overdue or self._stopping.is_set():
            raise Cancelled

    def judged(self, trial: Trial) -> Trial:
        overdue = self._is_overdue and trial.ending is Ending.STOPPED
        return replace(trial, findings=[*trial.findings, _OVERDUE]) if overdue else trial


def build_for_exploring(
    paths: Sequence[str | Path], options: BuildOptions = _NO_BUILD_OPTIONS, progress: Progress = no_progress
) -> Build:
    """A Check's build, without the IR and the sources, which no worker needs."""
    program = with_assembly(build(paths, replace(options, race_probes=True), progress), progress)
    return replace(program, units=[replace(unit, stages=[]) for unit in program.units], sources={})


def explore(
    program: Build,
    run_options: RunOptions = _NO_RUN_OPTIONS,
    schedules: int | None = None,
    team_sizes: Sequence[int] = (),
    workers: Workers | None = None,
    on_trial: Callable[[Trial], object] = lambda trial: None,
    progress: Progress = no_progress,
) -> Campaign:
    """Runs on all cores unless `workers` are given. Cancelling gives the campaign so far, if any."""
    text = _standard_input(program, run_options.stdin)
    options = _portable(run_options)
    total = schedules or DEFAULT_SCHEDULES
    upcoming = islice(plan(Schedule(options.seed, _team_size(options)), team_sizes), total)
    campaign, stopping = Campaign(), Event()
    running: dict[Future[Trial], _Watch] = {}

    def stop() -> None:
        stopping.set()
        for future in running:
            future.cancel()

    with ExitStack() as stack:
        is_local = workers is None  # another process cannot share a watch
        if workers is None:
            cores = len(os.sched_getaffinity(0))
            workers = Workers(stack.enter_context(ThreadPoolExecutor(cores)), cores)
        stack.callback(stop)
        stack.enter_context(suppress(Cancelled, KeyboardInterrupt))
        seconds = 0.0
        while True:
            if schedules or seconds < DEFAULT_SECONDS * workers.size:
                for schedule in islice(upcoming, workers.size - len(running)):
                    watch = _Watch(campaign, stopping)
                    work = program, options, schedule, text, watch if is_local else no_progress
                    running[workers.executor.submit(run_trial, *work)] = watch
            if not running:
                break
            progress(f"Checked {len(campaign.trials):,} of {total:,} schedules", len(campaign.trials) / total)
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                trial = running.pop(future).judged(future.result())
                campaign.add(trial)
                seconds += trial.engine_seconds
                on_trial(trial)
    if not campaign.trials:
        raise Cancelled
    return campaign


def run_trial(
    program: Build, options: RunOptions, schedule: Schedule, text: bytes, progress: Progress
) -> Trial:
    with NamedTemporaryFile(prefix="inspector-input-") as file:
        file.write(text)
        file.flush()
        trace = Run(
            program, replace(schedule.applied_to(options), stdin=file.name), interactive=False
        ).execute(progress)
    assert trace.outcome
    findings = trace_findings(trace)
    ending, exit_code, seconds = trace.outcome.ending, trace.outcome.exit_code, trace.outcome.engine_seconds
    return Trial(schedule, findings, ending, exit_code, trace.text_of(1), len(trace.events), seconds or 0.0)


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask: pip install 'ir-inspector[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        count = sum(client.nthreads().values())
        if not count:
            raise InputError(f"the Dask scheduler at {address} has no workers")
        yield Workers(client.get_executor(pure=False), 2 * count)  # one waits while one runs


def _portable(options: RunOptions) -> RunOptions:
    """What this process's surroundings say about the run, for a worker that has others."""
    settings = {
        name: value for name, value in os.environ.items() if name.startswith(("OMP_", "KMP_", "GOMP_"))
    }
    folder = options.folder and str(Path(options.folder).absolute())
    return replace(options, environment=settings | options.environment, folder=folder)


def _team_size(options: RunOptions) -> int:
    setting = options.environment.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return options.threads or (setting.isdecimal() and int(setting)) or DEFAULT_TEAM_SIZE


def _standard_input(program: Build, name: str | None) -> bytes:
    """Every schedule reads the same. A pipe may never end, so it is read only for a program that can."""
    if name == "-":
        binaries = [Path(unit.path) for unit in program.units if unit.language is Language.BINARY]
        texts = [*(unit.assembly or "" for unit in program.units), *undefined_symbols(binaries)]
        wanted = sys.stdin is not None and any(map(_READS_INPUT.search, texts))
        return sys.stdin.buffer.read() if wanted else b""
    try:
        return Path(name).read_bytes() if name else b""
    except OSError as error:
        raise InputError(f"cannot read the program's input: {error.strerror}", Location(name or "")) from None
