"""Explore: checks one build under many schedules and team sizes."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from time import monotonic
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from inspector.analysis.campaign import THREAD_LIMIT, Campaign, Schedule, Trial, plan
from inspector.building.program import with_assembly
from inspector.engine.process import own_settings
from inspector.jobs.build import Program, build, options_of
from inspector.jobs.paths import Paths, command_of
from inspector.jobs.run import RUNNING
from inspector.jobs.trials import run_command_trial, run_trial, standard_input
from inspector.known.files import with_known
from inspector.model.build import Build
from inspector.model.errors import Cancelled, InputError
from inspector.model.finding import Finding, FindingKind, Severity
from inspector.model.options import BuildOptions, RunOptions, for_a_run, team_size
from inspector.model.progress import Progress, no_progress
from inspector.passes.pipeline import RACE_PROBES
from inspector.processes.parallel import usable_cores
from inspector.toolchain.processor import assumed_extensions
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
_REMOTE_POLL_SECONDS = 0.5
_GRACE_SECONDS = 5  # for stopped schedules to hand in what they found
_CONNECT_SECONDS = 10
# Besides OpenMP's, what a command needs of this process's environment on another machine.
_SEARCH_SETTINGS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "VIRTUAL_ENV", "OMPI_", "HYDRA_", "MPIR_")


class Workers(NamedTuple):
    executor: Executor  # its workers need this package, and any object files at the same paths
    size: int  # how many schedules to give it at once
    new_flag: Callable[[], "Flag"] | None = None  # one that its workers can see, so that they can be stopped


class Flag(Protocol):
    def set(self) -> object: ...

    def is_set(self) -> bool: ...


class _RemoteWatch:
    """A trial's `Progress` in another process. Each look at the flag is a message, so it looks seldom."""

    def __init__(self, stopping: Flag) -> None:
        self._stopping, self._looked = stopping, 0.0

    def __call__(self, activity: str, fraction: float | None = None) -> None:
        if monotonic() > self._looked + _REMOTE_POLL_SECONDS:
            self._looked = monotonic()
            if self._stopping.is_set():
                raise Cancelled


class _Watch:
    """One trial's `Progress`. It stops a schedule that seems never to end, though the others did."""

    def __init__(self, campaign: Campaign, stopping: Flag) -> None:
        self._campaign, self._stopping = campaign, stopping
        self._started = monotonic()
        self._is_overdue = False

    def __call__(self, activity: str, fraction: float | None = None) -> None:
        if activity != RUNNING:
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
    paths: Program, options: BuildOptions | None = None, progress: Progress = no_progress, **keywords: object
) -> Build:
    """A Check's build, with only the IR that a second look starts from."""
    program = with_assembly(build(paths, options, progress, **keywords, race_probes=True), progress)
    units = [
        replace(unit, stages=[stage for stage in unit.stages if stage.name != RACE_PROBES][-1:])
        for unit in program.units
    ]
    return replace(program, units=units)


def explore(
    program: Program = (),
    run_options: RunOptions | None = None,
    schedules: int | None = None,
    team_sizes: Sequence[int] = (),
    workers: Workers | None = None,
    on_trial: Callable[[Trial], object] = lambda trial: None,
    progress: Progress = no_progress,
    build_options: BuildOptions | None = None,
    command: Paths | None = None,
    **keywords: object,
) -> Campaign:
    """Runs on all cores unless `workers` are given. Cancelling gives the campaign so far."""
    run_options, keywords = for_a_run(run_options, keywords)
    run_options = with_known(run_options)
    if min(*team_sizes, 1, 1 if schedules is None else schedules) < 1:
        raise InputError("the number of schedules and each team size must be at least 1")
    options, total = _portable(run_options), schedules or DEFAULT_SCHEDULES
    if words := command_of(program, command, options.arguments):
        searches = {name: value for name, value in os.environ.items() if name.startswith(_SEARCH_SETTINGS)}
        folder = options.folder or str(Path.cwd())
        options = replace(options, environment=searches | options.environment, folder=folder)
        checked = replace(options_of((), build_options, keywords), race_probes=True)
        trial_of, campaign = partial(run_command_trial, words, checked), Campaign(total)
        text = standard_input(Path(folder, words[0]), options.stdin)
    else:
        built = build_for_exploring(program, build_options, progress, **keywords)
        trial_of, campaign = (
            partial(run_trial, built, assumed_extensions(built)),
            Campaign(total, built.sources),
        )
        text = standard_input(built, options.stdin)
    upcoming = islice(
        plan(Schedule(options.seed, team_size(options)), team_sizes, _may_limit(options)), total
    )
    is_local = workers is None  # another process cannot share a watch
    shared = workers.new_flag() if workers and workers.new_flag else None
    stopping = shared or Event()
    running: dict[Future[Trial], _Watch] = {}

    def collect(futures: Iterable[Future[Trial]]) -> None:
        for future in futures:
            trial = running.pop(future).judged(future.result())
            campaign.add(trial)
            on_trial(trial)

    def stop() -> None:
        if running:
            stopping.set()
        for future in running:
            future.cancel()

    with ExitStack() as stack:
        if workers is None:
            cores = usable_cores()
            workers = Workers(stack.enter_context(ThreadPoolExecutor(cores)), cores)
        stack.callback(stop)
        try:
            while True:
                if schedules or campaign.engine_seconds < DEFAULT_SECONDS * workers.size:
                    for schedule in islice(upcoming, workers.size - len(running)):
                        watch = _Watch(campaign, stopping)
                        remote = _RemoteWatch(shared) if shared else no_progress
                        work = options, schedule, text, campaign.identities(), watch if is_local else remote
                        running[workers.executor.submit(_as_allowed, trial_of, *work)] = watch
                if not running:
                    break
                done = len(campaign.trials)
                progress(f"Checked {done:,} of {total:,} schedules", done / total)
                collect(wait(running, _POLL_SECONDS, FIRST_COMPLETED).done)
            watch = _Watch(campaign, stopping)
            remote = _RemoteWatch(shared) if shared else no_progress
            rest = text, campaign.identities(), watch if is_local else remote
            traced = replace(options, keeps_region_states=True)
            again = [workers.executor.submit(trial_of, traced, each, *rest) for each in campaign.to_compare()]
            stack.callback(lambda: all(each.done() for each in again) or stopping.set())
            while wait(again, _POLL_SECONDS).not_done:
                progress("Looking for the region where the output begins to vary", None)
            campaign.compare([each.result() for each in again])
        except (Cancelled, KeyboardInterrupt):
            campaign.was_cancelled = True
            stopping.set()
            collect(wait(running, _GRACE_SECONDS if is_local or shared else 0).done)
    return campaign


def _may_limit(options: RunOptions) -> bool:
    """Unless the user has settled that."""
    is_fixed = options.environment.get("OMP_DYNAMIC", "").strip().lower().startswith(("f", "n", "0"))
    return not (is_fixed or options.environment.get(THREAD_LIMIT))


def _as_allowed(
    trial_of: Callable[..., Trial], options: RunOptions, schedule: Schedule, *rest: object
) -> Trial:
    """Only a run shows that the program forbids smaller teams."""
    trial = trial_of(options, schedule, *rest)
    if schedule.thread_limit and trial.forbids_smaller_teams:
        return trial_of(options, replace(schedule, thread_limit=0), *rest)
    return trial


@contextmanager
def dask_workers(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client
        from distributed import Event as DaskEvent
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
        yield Workers(
            client.get_executor(pure=False), 2 * count, lambda: DaskEvent(client=client)
        )  # one waits while one runs


def _portable(options: RunOptions) -> RunOptions:
    """What this process's surroundings say about the run, for a worker that has others."""
    folder = options.folder and str(Path(options.folder).absolute())
    return replace(options, environment=own_settings() | options.environment, folder=folder)
